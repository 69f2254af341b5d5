"""Counting resumes by itself, with totals kept and the stretch between marked as a gap."""

import errno
import signal

import pytest

from harness import machines
from harness.truth import (NeverFalls, assert_counts_from_now, column, counted, coverage, exactly, fresh, gap_seconds,
                           happened, named, seconds_lost, state)

PINNED = "[daemon]\nprofiles = none\n[group pin]\nevents = instructions, l3-misses, dtlb-walks\npinned = yes\n"


@pytest.fixture
def daemon(sim):
    return sim(machines.skylake(), "--interval", "100ms")


def test_a_cpu_that_goes_and_returns(daemon):
    daemon.advance(2.05)
    daemon.offline(2)
    daemon.advance(1)
    frozen = counted(daemon, "instructions")[2]
    assert not daemon.status()["cpus"][2]["online"] and state(daemon, "instructions") == "counting"
    daemon.advance(4)
    assert counted(daemon, "instructions")[2] == frozen
    daemon.online(2)
    daemon.advance(0.3)
    assert_counts_from_now(daemon, "instructions")
    assert 0 <= seconds_lost(daemon, "instructions", 2) <= 0.2
    assert gap_seconds(column(daemon, "instructions", cpu=2)) == {"offline": pytest.approx(5, abs=0.21)}
    assert counted(daemon, "page-faults")[1] == exactly(daemon.truth("page-faults", 1))


@pytest.mark.parametrize("events", ["instructions", "{instructions,cycles}", "instructions,topdown-retiring"])
@pytest.mark.parametrize("interval", [0.1, 10])
@pytest.mark.field_report("bpftrace/bpftrace/issues/3125", "An event stays dead when its CPU returns")
def test_a_cpu_that_goes_and_returns_between_two_ticks(sim, events, interval):
    """A group of one still reads whole afterwards. Only its times have stopped."""
    daemon = sim(machines.sapphire_rapids(), "--interval", f"{interval}s", "-e", events)
    daemon.advance(3.5 * interval)
    daemon.offline(1)
    daemon.online(1)
    daemon.advance(2 * interval)
    assert_counts_from_now(daemon, "instructions", seconds=interval)
    assert 0 < seconds_lost(daemon, "instructions", 1) <= 2 * interval
    assert daemon.scrape().value("pmud_reopens_total") >= 1
    values = [row["value"] for row in column(daemon, "instructions", cpu=1) if row["value"] is not None]
    assert values == pytest.approx([daemon.rate("instructions", 1)] * len(values), rel=1e-4)


def test_a_cpu_that_comes_online_later(sim):
    daemon = sim(machines.sapphire_rapids(offline=(2, 3, 6, 7)), "--interval", "100ms")
    daemon.advance(2)
    assert counted(daemon, "cycles").keys() == {0, 1, 4, 5}
    daemon.online(7, 2)
    daemon.advance(1.2)
    assert_counts_from_now(daemon, "cycles", cpus=[0, 1, 2, 4, 5, 7])
    assert daemon.scrape().value("pmu_cpu_info", cpu=7, socket=1, core=1) == 1
    assert column(daemon, "cycles", cpu=7)[0]["value"] is None
    assert gap_seconds(column(daemon, "cycles", cpu=4)) == {}


def test_a_suspend_is_neither_counted_nor_taken_for_a_low_rate(daemon):
    daemon.advance(2)
    daemon.suspend(3600)
    daemon.advance(1)
    assert_counts_from_now(daemon, "instructions")
    assert all(-1e-6 <= seconds_lost(daemon, "instructions", cpu) <= 0.3 for cpu in range(4))
    assert daemon.scrape().value("pmud_invalid_readings_total") == 0


def test_a_pinned_group_that_loses_its_counters(sim):
    daemon = sim(machines.neoverse(), "--interval", "100ms", config=PINNED)
    daemon.advance(1)
    # An earlier pinned group wins, and after hotplug the rival's is the earlier.
    daemon.offline(1)
    daemon.online(1)
    rival = daemon.rival(5, cpus=[1], pinned=True)
    daemon.advance(10)
    group = named(daemon.status()["groups"], "pin")
    assert (group["places"], group["counting_places"]) == (4, 3)
    rival.close()
    daemon.advance(1.2)
    assert_counts_from_now(daemon, "l3-misses")
    assert seconds_lost(daemon, "l3-misses", 1) == pytest.approx(10.5, abs=0.7)
    assert gap_seconds(column(daemon, "l3-misses", cpu=1))["starved"] == pytest.approx(10.5, abs=0.7)


def test_a_pinned_group_that_has_no_room_at_the_start(sim):
    daemon = sim(machines.neoverse(), "--interval", "100ms", "-e", "page-faults")
    rival = daemon.rival(5, pinned=True)
    daemon.reload(PINNED)
    daemon.advance(3)
    assert state(daemon, "l3-misses") == "starved" and counted(daemon, "l3-misses") == {}
    rival.close()
    daemon.advance(1.2)
    assert_counts_from_now(daemon, "l3-misses")


def test_a_starved_stretch_is_a_gap_and_is_never_estimated(daemon):
    never_falls = NeverFalls(daemon)
    daemon.advance(1)
    rival = daemon.rival(4, pinned=True)
    daemon.advance(10)
    metrics = never_falls()
    assert metrics.value("pmu_event_up", event="l3-misses") == 0
    assert metrics.value("pmu_event_info", event="l3-misses", state="starved") == 1
    assert named(daemon.status()["events"], "l3-misses")["reason"] and state(daemon, "page-faults") == "counting"
    rival.close()
    daemon.advance(1)
    assert_counts_from_now(daemon, "l3-misses")
    assert seconds_lost(daemon, "l3-misses", 0) == pytest.approx(10, abs=0.1)
    assert gap_seconds(column(daemon, "l3-misses", cpu=0)) == {"starved": pytest.approx(10, abs=0.11)}
    assert coverage(never_falls(fresh(daemon)), group="hardware") == pytest.approx(4 / 14, abs=0.01)


def test_a_starved_group_stops_holding_up_one_that_fits(sim):
    daemon = sim(machines.neoverse(), "--interval", "100ms", "-e", "{l3-misses,r3,r4,r5},{instructions}")
    rival = daemon.rival(4, pinned=True)
    daemon.advance(30)
    rows = column(daemon, "instructions", cpu=0, since_us=20 * 10**6)
    assert sum(row["coverage"] for row in rows) / len(rows) > 0.9
    rival.close()
    daemon.advance(11)
    assert_counts_from_now(daemon, "l3-misses")


def test_a_stopped_daemon_loses_nothing_and_shows_no_spike(daemon):
    daemon.advance(1.03)
    daemon.signal(signal.SIGSTOP)
    daemon.signal(signal.SIGCONT)
    daemon.stall(300.055)
    daemon.advance(2)
    assert counted(daemon, "instructions") == exactly(happened(daemon, "instructions"))
    rows = column(daemon, "instructions", cpu=0)
    assert [row["peak"] for row in rows] == pytest.approx([daemon.rate("instructions", 0)] * len(rows), rel=1e-4)
    assert daemon.scrape().value("pmud_missed_ticks_total") == pytest.approx(3000, abs=2)


@pytest.mark.parametrize("errnum", [errno.EMFILE, errno.ENOMEM, errno.EACCES, errno.EBUSY])
def test_a_reopen_that_fails_is_tried_again_and_logged_once(daemon, errnum):
    daemon.advance(1)
    daemon.control(["open_errno", errnum])
    daemon.offline(3)
    daemon.online(3)
    daemon.advance(10)
    lines = daemon.log.count("\n")
    daemon.advance(50)
    assert daemon.log.count("\n") == lines
    assert gap_seconds(column(daemon, "cycles", cpu=3, since_us=50 * 10**6)).keys() == {"failed"}
    daemon.control(["open_errno", 0])
    daemon.advance(11)
    assert_counts_from_now(daemon, "cycles")


def test_a_long_interval_does_not_delay_the_return_of_a_cpu(sim):
    daemon = sim(machines.skylake(), "--interval", "60s")
    daemon.advance(65)
    daemon.offline(2)
    daemon.advance(5)
    daemon.online(2)
    daemon.advance(40)
    assert seconds_lost(daemon, "instructions", 2) <= 1


def test_a_cpu_that_was_seen_before_its_caches_gets_its_l3_later(sim):
    """The kernel lists a CPU as online first, and describes its caches a few steps later."""
    daemon = sim(machines.zen4(offline=(3,)), "--interval", "100ms")
    first_cache = f"{machines.CPU_ROOT}/cpu3/cache/index0/level"
    daemon.online(3)
    daemon.control(["remove", first_cache])
    while len(daemon.status()["cpus"]) < 8:
        daemon.advance(0.1)
    daemon.control(["write", first_cache, "1\n"])
    daemon.advance(2)
    assert daemon.scrape().by("l3", "pmu_cpu_info", cpu="3") == {"1": 1}


def test_starved_time_is_exported_as_a_gap_and_multiplexed_time_is_not(sim):
    daemon = sim(machines.skylake(), "--interval", "100ms")
    for pinned, gap in (False, 0), (True, 10 / len(daemon.machine.ids)):
        rival = daemon.rival(4, cpus=[1], pinned=pinned)
        daemon.advance(10)
        rival.close()
        daemon.advance(1)
        gaps = daemon.scrape().by("event", "pmu_event_gap_seconds_total")
        assert gaps["l3-misses"] == pytest.approx(gap, rel=0.02) and gaps["page-faults"] == 0


def test_a_pinned_group_evicted_late_in_a_long_interval_keeps_what_it_had_counted(sim):
    daemon = sim(machines.neoverse(), "--interval", "60s", "--cpus", "0", "-e", "page-faults")
    rival = daemon.rival(5, cpus=[0], pinned=True)
    daemon.control(["disable", rival.descriptors[0]])
    daemon.reload(PINNED)
    daemon.advance(40)
    daemon.control(["enable", rival.descriptors[0]])
    rival.close()
    for _ in range(2):
        daemon.advance(1)
        metrics = daemon.scrape()
    assert metrics.value("pmud_invalid_readings_total") == 0
    assert metrics.value("pmu_events_total", event="l3-misses") == pytest.approx(41 * daemon.rate("l3-misses", 0))
