"""Multiplexed counts against the truth."""

import pytest

from harness import machines
from harness.truth import (NeverFalls, by_cpu, column, counted, coverage, exactly, fresh, gap_seconds, happened, named,
                           recent, seconds_lost, state)


def crowd(daemon, rivals, cpus=None):
    """Each rival takes all six counters, so that the daemon has one turn in `rivals` + 1."""
    return [daemon.rival(6, cpus) for _ in range(rivals)]


@pytest.fixture
def daemon(sim):
    return sim(machines.neoverse(), "--interval", "100ms")


@pytest.mark.field_report("ceems-dev/ceems/pull/209", "Multiplexed counts are exported unscaled")
def test_totals_are_scaled_and_raw_counts_are_not(daemon):
    crowd(daemon, 3)
    daemon.advance(8)
    metrics = fresh(daemon)
    assert by_cpu(metrics, "l3-misses") == pytest.approx(happened(daemon, "l3-misses"), rel=1e-5)
    assert metrics.sum("pmu_events_raw_total", event="l3-misses") == pytest.approx(daemon.truth("l3-misses") / 4, 1e-5)
    assert (coverage(metrics, group="hardware"), coverage(metrics, group="software")) == pytest.approx((0.25, 1))
    event = named(daemon.status()["events"], "l3-misses")
    assert (event["state"], event["coverage"]) == ("multiplexed", pytest.approx(0.25, abs=0.02))


@pytest.mark.field_report("hodgesds/perf-utils/issues/5", "One event's times scale another, and totals fall")
def test_each_cpu_and_group_has_its_own_times(daemon):
    crowd(daemon, 1, cpus=[1])
    crowd(daemon, 3, cpus=[2])
    daemon.advance(8)
    metrics = fresh(daemon)
    assert [coverage(metrics, group="hardware", cpu=cpu) for cpu in range(4)] == pytest.approx([1, 0.5, 0.25, 1])
    for event in ("instructions", "page-faults"):
        assert by_cpu(metrics, event) == pytest.approx(happened(daemon, event), rel=1e-5)


@pytest.mark.parametrize("phases", [[(3e9, 0), (1e6, 4)], [(1e6, 0), (3e9, 3)], [(3e9, 3), (1e6, 0)]],
                         ids=["busy-alone-then-idle", "idle-alone-then-busy", "busy-then-idle-alone"])
@pytest.mark.field_report("hodgesds/perf-utils/issues/5", "One event's times scale another, and totals fall")
def test_load_that_changes_with_the_competition(daemon, phases):
    """Scaling lifetime totals is some 60% off in each of these, and falls in the last."""
    never_falls = NeverFalls(daemon)
    for rate, rivals in phases:
        daemon.set_rate("instructions", rate)
        others = crowd(daemon, rivals)
        for _ in range(10):
            daemon.advance(0.112)
            never_falls(fresh(daemon))
        for rival in others:
            rival.close()
    assert counted(daemon, "instructions") == pytest.approx(happened(daemon, "instructions"), rel=1e-4)


@pytest.mark.field_report("google/cadvisor/issues/2629", "A running time of zero gives a huge spike")
def test_intervals_without_a_turn_are_carried_and_leave_neither_hole_nor_spike(sim):
    daemon = sim(machines.neoverse(), "--interval", "10ms")
    crowd(daemon, 9)
    daemon.advance(10)
    # The last 40 ms can be still to come.
    assert counted(daemon, "instructions") == pytest.approx(happened(daemon, "instructions"), rel=0.004)
    rows = column(daemon, "instructions", cpu=1)
    settled = rows[:-4]
    assert len(settled) > 990 and gap_seconds(settled) == {} and set(gap_seconds(rows)) <= {"pending"}
    assert [row["value"] for row in settled] == pytest.approx([daemon.rate("instructions", 1)] * len(settled), 1e-3)
    assert all(0 < row["coverage"] < 1 for row in settled[1:])


def test_a_wait_of_under_two_seconds_is_estimated(daemon):
    daemon.advance(1)
    rival = daemon.rival(6, pinned=True)
    daemon.advance(1.5)
    rival.close()
    daemon.advance(5)
    assert counted(daemon, "instructions") == pytest.approx(happened(daemon, "instructions"), rel=1e-5)
    assert gap_seconds(column(daemon, "instructions", cpu=0)) == {}


@pytest.mark.field_report("Atoptool/atop/pull/410", "IPC comes from two separate events")
def test_a_ratio_comes_from_one_group_even_when_its_parts_are_in_others(sim):
    """The load alternates at the pace of the rotation, so two groups see different work."""
    daemon = sim(machines.neoverse(), "--interval", "100ms", "-e", "{cycles,r3,r4,r5,r10},"
                 "{instructions,r17,r21,r22,r34},{instructions,cycles,r35,r36,r37}")
    for step in range(300):
        cycles = 3e9 if step % 3 == 0 else 1e8
        daemon.set_rate("cycles", cycles)
        daemon.set_rate("instructions", 2 * cycles)
        daemon.advance(0.004)
    assert recent(daemon, "ipc") == pytest.approx(dict.fromkeys("0123", 2), rel=1e-4)
    instructions, cycles = named(daemon.call("Totals")["metrics"], "ipc")["counts"]
    assert instructions / cycles == pytest.approx(2, rel=1e-4)


def test_an_event_in_two_groups_is_counted_once(sim):
    daemon = sim(machines.neoverse(), "-e", "{instructions,cycles},{instructions,l3-misses,page-faults},page-faults")
    daemon.advance(1)
    metrics = fresh(daemon)
    for event in ("instructions", "page-faults"):
        assert by_cpu(metrics, event) == exactly(happened(daemon, event))
        assert len(metrics.by("group", "pmu_events_raw_total", event=event)) == 2


def test_rare_events_are_not_rounded_away(daemon):
    daemon.set_rate("l3-misses", 13)
    crowd(daemon, 2)
    daemon.advance(600)
    assert counted(daemon, "l3-misses") == pytest.approx(happened(daemon, "l3-misses"), rel=0.02)


@pytest.mark.parametrize("glitch", [{"value": 10**18}, {"value": 10**18, "lasting": True}, {"value": -10**9},
                                    {"value": -10**10, "lasting": True}, {"running": 5}, {"enabled": -5},
                                    {"enabled": 5}, {"enabled": -0.5},
                                    {"enabled": 10**6, "lasting": True}], ids=str)
@pytest.mark.field_report("collectd/collectd/issues/3482", "Counts near 10^18 appear")
def test_an_impossible_reading_is_a_gap_and_is_counted(daemon, glitch):
    never_falls = NeverFalls(daemon)
    daemon.advance(1)
    never_falls()
    daemon.glitch(1, **glitch)
    for _ in range(10):
        daemon.advance(0.1)
        metrics = never_falls()
    assert 0 < seconds_lost(daemon, "instructions", 1) < 0.32
    assert metrics.value("pmud_invalid_readings_total") > 0 and state(daemon, "instructions") != "starved"
    assert set(gap_seconds(column(daemon, "instructions", cpu=1))) == {"invalid"}
    assert metrics.value("pmu_group_enabled_seconds_total", group="hardware", cpu=1) == pytest.approx(2, abs=0.7)
    true_rate = sum(daemon.rate("instructions", cpu) for cpu in range(4))
    assert metrics.value("pmu_event_peak_rate", event="instructions") < 1.001 * true_rate


def test_counters_that_pass_2_to_the_64(sim):
    daemon = sim(machines.neoverse(), "--interval", "100ms", before=[["first_count", -10**10]])
    daemon.advance(10)
    assert counted(daemon, "instructions") == exactly(happened(daemon, "instructions"))
