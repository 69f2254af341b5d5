"""Which CPUs are counted, and how their totals are exported."""

import os

import pytest

from harness import machines
from harness.truth import NeverFalls, counted, exactly, fresh, happened


@pytest.mark.parametrize("kind", ["isolated", "nohz_full"])
@pytest.mark.field_report("iopsystems/rezolus/issues/1055", "Reads interrupt isolated CPUs")
@pytest.mark.field_report("netdata/netdata/issues/6741", "A thread that moves to an isolated CPU hangs")
def test_cpus_that_are_set_aside_are_never_touched(sim, kind):
    daemon = sim(machines.skylake(**{kind: (0, 3)}), config="[cgroups]\nmatch = /*", cgroups={"/a": {}})
    daemon.offline(3)
    daemon.advance(2)
    daemon.online(3)
    daemon.reload()
    daemon.advance(2)
    assert counted(daemon, "page-faults") == exactly(happened(daemon, "page-faults", [1, 2]))
    assert (daemon.disturbances(0), daemon.disturbances(3)) == (0, 0)
    assert any("0,3" in notice for notice in daemon.status()["notices"])
    assert os.sched_getaffinity(daemon.pid) == os.sched_getaffinity(0)


def test_an_isolated_cpu_counts_when_it_is_named(sim):
    daemon = sim(machines.skylake(isolated=(2, 3)), "--cpus", "1-2")
    daemon.advance(1)
    assert counted(daemon, "cycles") == exactly(happened(daemon, "cycles", [1, 2]))


@pytest.mark.field_report("parca-dev/parca-agent/issues/2639", "An offline CPU is fatal")
def test_cpus_that_are_offline_for_good_are_no_error(sim):
    daemon = sim(machines.skylake(offline=(2, 3)))
    daemon.advance(1)
    assert counted(daemon, "cycles") == exactly(happened(daemon, "cycles", [0, 1]))
    assert {event["state"] for event in daemon.status()["events"]} == {"counting"}


@pytest.mark.parametrize("aggregate", ["socket", "machine"])
@pytest.mark.field_report("google/cadvisor/issues/2608", "Containers make scrapes huge and slow")
def test_aggregated_totals_are_true_and_never_fall(sim, aggregate):
    config = f"[export]\naggregate = {aggregate}\n[daemon]\ninterval = 100ms\n"
    daemon = sim(machines.sapphire_rapids(), config=config)
    never_falls = NeverFalls(daemon)
    daemon.advance(10)
    metrics = never_falls(fresh(daemon))
    series = {labels.get("socket"): value for labels, value in metrics.select("pmu_events_total", event="cycles")}
    parts = {"0": [0, 1, 4, 5], "1": [2, 3, 6, 7]} if aggregate == "socket" else {None: None}
    assert series == pytest.approx({key: daemon.truth("cycles", cpus=cpus) for key, cpus in parts.items()}, abs=8)

    for change in (lambda: daemon.offline(1), lambda: daemon.offline(2, 3, 6, 7), daemon.reload,
                   lambda: daemon.online(1, 7), lambda: daemon.reload(config + "cpus = 0"),
                   lambda: daemon.reload(config)):
        change()
        daemon.advance(1.5)
        assert len(never_falls().select("pmu_events_total", event="cycles")) == len(parts)


def test_raw_series_can_be_left_out(sim):
    daemon = sim(machines.skylake(), config="[export]\nraw = no")
    daemon.advance(1)
    metrics = daemon.scrape()
    assert "pmu_events_raw_total" not in metrics and "pmu_events_total" in metrics


def test_a_scrape_is_at_most_100_ms_old_and_many_add_ten_sweeps_a_second(sim):
    daemon = sim(machines.skylake(), "--interval", "60s")
    daemon.advance(1)
    sweeps = daemon.scrape().value("pmud_sweeps_total")
    for _ in range(100):
        daemon.advance(0.013)
        metrics = daemon.scrape()
        behind = daemon.truth("cycles", 0) - metrics.value("pmu_events_total", event="cycles", cpu=0)
        assert -1 <= behind <= 0.1 * daemon.rate("cycles", 0)
    assert metrics.value("pmud_sweeps_total") - sweeps <= 13


def test_a_level_that_is_no_longer_read_is_absent(sim):
    daemon = sim(machines.skylake(), "-e", "msr/cpu_thermal_margin/")
    daemon.advance(1)
    daemon.offline(1)
    daemon.advance(1)
    assert daemon.scrape().by("cpu", "pmu_event_value") == {"0": 40, "2": 40, "3": 40}
    daemon.call("Pause")
    daemon.advance(1)
    assert "pmu_event_value" not in daemon.scrape()
