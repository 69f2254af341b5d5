"""Known work on this kernel, as the distribution's Prometheus sees it."""

import os
import shutil
import sys
import time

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


def faults_by_cpu(server):
    """From a scrape whose totals, which may be 100 ms old, were read after this call began."""
    series = 'pmu_events_total{event="page-faults"}'
    fresh = server.wait_for(f"{series} and timestamp({series}) > {time.time() + 0.1}")
    return {int(labels["cpu"]): value for labels, value in fresh}


@pytest.mark.alone
@pytest.mark.once
def test_a_million_page_faults_on_one_cpu(pmud, prometheus, record_property):
    cpu = max(os.sched_getaffinity(0))
    server = prometheus(pmud())
    before = faults_by_cpu(server)
    run("taskset", "--cpu-list", cpu, sys.executable, "-S", "-c", TAKE_FAULTS)
    seen = {each: total - before[each] for each, total in faults_by_cpu(server).items()}
    record_property("faults", seen)
    assert seen.pop(cpu) == pytest.approx(FAULTS, rel=0.02)
    assert all(elsewhere < FAULTS / 2 for elsewhere in seen.values())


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
