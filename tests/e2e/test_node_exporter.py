"""node_perf_* beside a real node_exporter. tests/sim/test_node_exporter_names.py has the hardware events."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from harness import Metrics, run, wait_for
from harness.prometheus import OPENER

SOFTWARE = [f"node_perf_{name}_total"
            for name in ("page_faults", "minor_faults", "major_faults", "context_switches", "cpu_migrations")]
WORK = "import time; pages = bytes(1) * (8 << 20); [time.sleep(1e-4) for _ in range(100)]"


@pytest.fixture
def node_exporter(cleanup, tmp_path):
    """A function that scrapes it."""
    if not shutil.which("prometheus-node-exporter"):
        pytest.skip("prometheus-node-exporter is not installed")
    log = tmp_path / "log"
    process = cleanup.enter_context(subprocess.Popen(
        ["prometheus-node-exporter", "--web.listen-address=127.0.0.1:0", "--collector.disable-defaults",
         "--collector.perf"], stdin=subprocess.DEVNULL, stderr=cleanup.enter_context(log.open("w"))))
    cleanup.callback(process.kill)
    address = wait_for(lambda: re.search(r"address=(127\.0\.0\.1:\d+)", log.read_text()), log.read_text)[1]
    return lambda: Metrics(OPENER.open(f"http://{address}/metrics").read().decode())


def test_software_events_have_node_exporters_names_labels_and_counts(pmud, node_exporter):
    daemon = pmud(config="[daemon]\nprofiles = software\n[export]\nnode_exporter = yes\n")

    def ours_between_two_of_theirs():
        earlier = node_exporter()
        daemon.call("Totals")
        maybe_cached = daemon.scrape().text
        fresh = wait_for(lambda: (metrics := daemon.scrape()).text != maybe_cached and metrics)
        return earlier, fresh, node_exporter()

    cpu = max(os.sched_getaffinity(0))
    outer_start, start, inner_start = ours_between_two_of_theirs()
    run("taskset", "--cpu-list", cpu, sys.executable, "-S", "-c", WORK)
    inner_end, end, outer_end = ours_between_two_of_theirs()

    def growth(name, first, last):
        return last.value(name, cpu=cpu) - first.value(name, cpu=cpu)

    assert {name for name in end.types if name.startswith("node_")} == set(SOFTWARE)
    for name in SOFTWARE:
        assert end.types[name] == outer_end.types[name]
        assert end.samples[name].keys() == outer_end.samples[name].keys()
        assert growth(name, inner_start, inner_end) <= growth(name, start, end) <= growth(name, outer_start, outer_end)
    assert growth("node_perf_page_faults_total", start, end) > 100


def test_names_are_absent_unless_asked_for(pmud):
    daemon = pmud(config="[daemon]\nprofiles = software\n")
    daemon.call("Totals")
    metrics = daemon.scrape()
    assert "pmu_events_total" in metrics and "node_perf" not in metrics.text
