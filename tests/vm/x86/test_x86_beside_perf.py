"""What is left for others beside the default profile, and machines that have little to give."""

import json

import pytest

from harness.x86 import CYCLES, INSTRUCTIONS, on

DEFAULT = ["cycles", "instructions", "l3-misses", "dtlb-walks"]
AS_NOBODY = "start-stop-daemon -S -c nobody -n nothing -x /usr/bin/pmctl --"


def assert_whole_counts(run):
    events = {event["event"]: event for event in run["events"]}
    assert [events[name]["coverage"] for name in DEFAULT] == [1] * 4
    assert all(events[name]["count"] > 0 for name in DEFAULT)
    ipc, = (metric for metric in run["metrics"] if metric["metric"] == "ipc")
    assert ipc["value"] == pytest.approx(INSTRUCTIONS / CYCLES, rel=0.05) and not ipc["estimated"]


@on("skylake", "zen2")
def test_stat_task_has_all_its_counts_beside_the_daemon(guest):
    guest.start_daemon()
    [finding] = [each for each in guest.pmctl("doctor --json || true")["findings"] if each["check"] == "perf"]
    assert "1 general counter is free" in finding["finding"] and "pmctl pause" in finding["fix"]

    run = guest.pmctl("stat --task --json -- sleep 0.01")
    assert_whole_counts(run)
    assert "paused" in " ".join(run["notes"]) and not guest.pmctl("status --json")["paused"]

    guest.run("echo 2 >/proc/sys/kernel/perf_event_paranoid")
    run = json.loads(guest.run(f"{AS_NOBODY} stat --task --json -- sleep 0.01").stdout)
    assert_whole_counts(run)
    assert "pinned" in " ".join(run["notes"])
    assert guest.rates("instructions")["0"] == pytest.approx(INSTRUCTIONS, rel=0.001)


@on("guest-amd")
def test_ipc_has_a_value_with_two_counters(guest):
    guest.start_daemon()
    cell = guest.cells("machine", events="ipc")["ipc"]["all"]
    assert cell["value"] == pytest.approx(INSTRUCTIONS / CYCLES, rel=0.05) and cell["coverage"] < 0.5


@on("guest-filtered")
def test_a_filtered_event_is_down_within_10_s(guest):
    guest.start_daemon()
    guest.run("sleep 3")
    status = guest.pmctl("status --json")
    assert status["now_us"] - status["started_us"] < 10e6
    events = {event["name"]: event for event in status["events"] if event["scope"] == "cpu"}
    assert [events[name]["state"] for name in DEFAULT] == ["counting", "counting", "unsupported", "unsupported"]
    assert "hypervisor most likely filters it" in events["l3-misses"]["reason"]
    assert {metric["name"] for metric in status["metrics"] if metric["available"]} == {"ipc"}
    metrics = guest.scrape()
    assert {value for _, value in metrics.select("pmu_event_up", event="l3-misses")} == {0}
    assert not metrics.select("pmu_events_total", event="l3-misses")
    assert "hypervisor" in guest.run("pmctl history -e l3-mpki", status=1).stderr
