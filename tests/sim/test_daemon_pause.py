"""A pause frees the counters, ends by itself, and leaves a gap."""

import pytest

from harness import machines, wait_for
from harness.truth import NeverFalls, assert_counts_from_now, column, counted, coverage, fresh, gap_seconds, state

CONFIG = "[daemon]\nprofiles = default, power\n[cgroups]\nmatch = /*.service"


@pytest.fixture
def daemon(sim):
    daemon = sim(machines.sapphire_rapids(), "--interval", "100ms", config=CONFIG,
                 cgroups={"/a.service": {"cpus": [1], "share": 0.5}})
    daemon.advance(2.03)
    return daemon


def holds_counters(daemon):
    return any(daemon.groups(cpu) for cpu in daemon.machine.ids)


@pytest.mark.field_report("intel/PerfSpect/issues/363", "A profiler will not start while a counter is held")
def test_it_frees_every_counter_for_just_that_long(daemon):
    never_falls = NeverFalls(daemon)
    never_falls()
    daemon.call("Pause", duration_us=10 * 10**6)
    assert not holds_counters(daemon) and state(daemon, "cycles") == "paused"
    daemon.advance(9.9)
    metrics = never_falls()
    assert not holds_counters(daemon) and metrics.value("pmud_paused") == 1
    assert set(metrics.by("event", "pmu_event_up").values()) == {0}
    daemon.advance(0.3)
    assert_counts_from_now(daemon, "cycles")

    lost = (daemon.truth("cycles", 0) - counted(daemon, "cycles")[0]) / daemon.rate("cycles", 0)
    assert 10 - 1e-6 <= lost <= 10.1
    rows = column(daemon, "cycles", cpu=0)
    assert gap_seconds(rows) == {"paused": pytest.approx(10, abs=0.11)}
    values = [row["value"] for row in rows if row["value"] is not None]
    assert values == pytest.approx([daemon.rate("cycles", 0)] * len(values), rel=1e-4)
    assert coverage(never_falls(fresh(daemon)), group="hardware") == pytest.approx(1 - lost / 14.23, abs=0.001)


@pytest.mark.field_report("netdata/netdata/issues/6312", "A monitor competes with other tools for counters")
def test_it_ends_when_its_client_goes(daemon):
    with daemon.connect() as connection:
        connection.call("Pause", hold=True)
        daemon.advance(600)
        assert not holds_counters(daemon)
    wait_for(lambda: not daemon.status()["paused"])
    assert_counts_from_now(daemon, "cycles")


def test_the_longest_of_several_holds_and_a_clock_step_moves_none(daemon):
    for seconds in (20, 5):
        daemon.call("Pause", duration_us=seconds * 10**6)
    daemon.step_wall_clock(3600)
    daemon.advance(19)
    assert not holds_counters(daemon)
    daemon.step_wall_clock(-7200)
    daemon.advance(1.2)
    assert holds_counters(daemon)


def test_nothing_that_happens_meanwhile_opens_a_counter(daemon):
    daemon.offline(3)
    daemon.call("Pause")
    daemon.online(3)
    daemon.add_cgroup("/b.service", cpus=[2], share=0.5)
    daemon.reload(CONFIG.replace("power", "power, tlb"))
    daemon.advance(5)
    assert not holds_counters(daemon)
    assert daemon.call("Resume")["was_paused"]
    daemon.advance(2)
    assert_counts_from_now(daemon, "itlb-walks", rel=0.01)
    assert daemon.scrape().value("pmu_cgroup_events_total", cgroup="/b.service", event="page-faults") > 0


def test_a_pause_longer_than_the_window_leaves_no_peak(daemon):
    daemon.call("Pause")
    daemon.advance(70)
    assert "pmu_event_peak_rate" not in daemon.scrape()
