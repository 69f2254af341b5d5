"""Real counters of this kernel, against known work and against perf."""

import os
import re
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest

from harness import run, wait_for

CALLS = 200_000
# A system call that nothing else on a quiet or a busy machine makes.
TRACEPOINT = "syscalls:sys_enter_sched_rr_get_interval"
MAKE_CALLS = [sys.executable, "-S", "-c", f"import os\nfor _ in range({CALLS}): os.sched_rr_get_interval(0)"]
WITH_TRACEFS = ["unshare", "--mount", "sh", "-c",
                '[ -d /sys/kernel/tracing/events ] || mount -t tracefs tracefs /sys/kernel/tracing; exec "$@"', "sh"]
PMUS = Path("/sys/bus/event_source/devices")
HAS_PMU = (PMUS / "cpu").exists() or any(PMUS.glob("*/cpus"))

needs_perf = pytest.mark.skipif(not shutil.which("perf"), reason="perf is not installed")


def totals(daemon):
    return {total["event"]: total for total in daemon.call("Totals")["events"]}


def perf_stat(event, *command, wrapper=()):
    """The count on all CPUs, and the nanoseconds that it took on them together."""
    fields = run(*wrapper, "perf", "stat", "-a", "-x;", "-e", event, "--", *command).stderr.split(";")
    return float(fields[0]), float(fields[3])


@needs_perf
@pytest.mark.skipif(not (PMUS / "msr/events/tsc").exists(), reason="this kernel has no msr PMU")
def test_msr_tsc_agrees_with_perf_stat(pmud):
    daemon = pmud("-e", "msr/tsc/")
    count, nanoseconds = perf_stat("msr/tsc/", "sleep", "1")
    ours = totals(daemon)["msr/tsc/"]
    print(f"per second and CPU: pmud {ours['count'] / ours['enabled_us'] * 1e6}, perf {count / nanoseconds * 1e9}")
    assert ours["count"] / ours["enabled_us"] / 1000 == pytest.approx(count / nanoseconds, rel=0.01)


@needs_perf
def test_a_tracepoint_agrees_with_perf_stat_and_with_the_truth(pmud):
    if run(*WITH_TRACEFS, "test", "-d", "/sys/kernel/tracing/events/syscalls", status=None).returncode != 0:
        pytest.skip("tracefs cannot be mounted, or has no system call tracepoints")
    daemon = pmud("-e", TRACEPOINT, wrapper=WITH_TRACEFS)
    count, _ = perf_stat(TRACEPOINT, *MAKE_CALLS, wrapper=WITH_TRACEFS)
    assert totals(daemon)[TRACEPOINT]["count"] == count == CALLS


@needs_perf
@pytest.mark.alone
@pytest.mark.skipif(not HAS_PMU, reason="this machine has no hardware PMU")
def test_instructions_agree_with_perf_stat(pmud):
    daemon = pmud("-e", "instructions:u")
    before = totals(daemon)["instructions:u"]["count"]
    count, _ = perf_stat("instructions:u", sys.executable, "-S", "-c", "for _ in range(40_000_000): pass")
    assert totals(daemon)["instructions:u"]["count"] - before == pytest.approx(count, rel=0.1)


@pytest.mark.skipif(HAS_PMU, reason="this machine has a hardware PMU")
def test_without_a_pmu_it_counts_the_rest_and_says_why_once(pmud):
    daemon = pmud("-e", "{cycles,page-faults},l3-misses")
    daemon.reload()
    metrics = daemon.scrape()
    assert set(metrics.by("event", "pmu_events_total")) == {"page-faults"}
    assert metrics.by("event", "pmu_event_info", state="unsupported") == {"cycles": 1, "l3-misses": 1}
    assert len(re.findall("no hardware PMU", daemon.log)) == 1


def cpus_in(name):
    path = Path("/sys/devices/system/cpu", name)
    ranges = re.findall(r"(\d+)(?:-(\d+))?", path.read_text()) if path.exists() else []
    return {cpu for first, last in ranges for cpu in range(int(first), int(last or first) + 1)}


def test_it_counts_on_every_cpu_whatever_its_own_affinity(pmud):
    daemon = pmud("-e", "cpu-clock", wrapper=["taskset", "--cpu-list", min(os.sched_getaffinity(0))])
    counted = daemon.scrape().by("cpu", "pmu_events_total")
    assert set(map(int, counted)) == cpus_in("online") - cpus_in("isolated") - cpus_in("nohz_full")
    assert min(counted.values()) > 0


def test_a_stopped_and_continued_daemon_loses_nothing_and_shows_no_spike(pmud):
    """cpu-clock counts nanoseconds, so its true rate is known."""
    daemon = pmud("-e", "cpu-clock", "--interval", "50ms")
    daemon.signal(signal.SIGSTOP)
    time.sleep(1)
    daemon.signal(signal.SIGCONT)
    wait_for(lambda: daemon.status()["cost"]["missed_ticks"] >= 15, "the missed ticks to be counted")
    _, slices = daemon.history()
    longest = max(slices, key=lambda piece: piece["end_us"] - piece["start_us"])
    assert longest["end_us"] - longest["start_us"] >= 900_000 and "gaps" not in longest
    assert longest["values"] == pytest.approx([1e9] * len(longest["values"]), rel=0.02)
    total = totals(daemon)["cpu-clock"]
    assert total["count"] / 1000 == pytest.approx(total["enabled_us"], rel=0.02) and total["enabled_us"] > 1e6
