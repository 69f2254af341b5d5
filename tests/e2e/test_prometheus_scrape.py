"""Known work on this kernel, as the distribution's Prometheus sees it."""

import os
import re
import shutil
import sys
import time
from pathlib import Path

import pytest

from harness import run

FAULTS = 1_000_000
TAKE_FAULTS = f"""
import mmap
pages = 1000
memory = mmap.mmap(-1, pages * mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
memory.madvise(mmap.MADV_NOHUGEPAGE)
for _ in range({FAULTS} // pages):
    memory[::mmap.PAGESIZE] = bytes(pages)
    memory.madvise(mmap.MADV_DONTNEED)
"""


def faults_of_the_machine():
    return int(re.search(r"^pgfault (\d+)", Path("/proc/vmstat").read_text(), re.MULTILINE)[1])


def faults_by_cpu(server):
    """From a scrape whose totals, which may be 100 ms old, were read after this call began."""
    series = 'pmu_events_total{event="page-faults"}'
    fresh = server.wait_for(f"{series} and timestamp({series}) > {time.time() + 0.1}")
    return {int(labels["cpu"]): value for labels, value in fresh}


@pytest.mark.alone
@pytest.mark.once
def test_a_million_page_faults_on_one_cpu(pmud, prometheus):
    cpu = max(os.sched_getaffinity(0))
    server = prometheus(pmud())
    server.wait_for("pmu_events_total")
    kernels_before, before = faults_of_the_machine(), faults_by_cpu(server)
    run("taskset", "--cpu-list", cpu, sys.executable, "-S", "-c", TAKE_FAULTS)
    seen = {each: total - before[each] for each, total in faults_by_cpu(server).items()}
    # Next to none on a quiet machine. On a busy one, they are counted too, and rightly.
    of_others = faults_of_the_machine() - kernels_before - FAULTS
    print(f"seen by CPU: {seen}; faults of other processes: {of_others}")
    assert 0.98 * FAULTS <= seen[cpu] <= sum(seen.values()) <= 1.02 * FAULTS + of_others


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
@pytest.mark.parametrize("config", ["", "[export]\naggregate = machine\nraw = no\nnode_exporter = yes\n"],
                         ids=["default", "export options"])
def test_promtool_finds_nothing_to_criticize(pmud, config):
    daemon = pmud(config=config)
    with daemon.connect() as connection:
        next(reply for reply in connection.stream("Watch") if reply["slices"])
    metrics = daemon.scrape()
    assert "pmu_events_total" in metrics
    result = run("promtool", "check", "metrics", input=metrics.text)
    assert result.stdout + result.stderr == ""
