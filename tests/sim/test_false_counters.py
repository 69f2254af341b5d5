"""Counters that open and run but do not count are taken down, and true ones never are."""

import pytest

from harness import machines
from harness.truth import assert_counts_from_now, column, fresh, named, state


def filtered(*codes, **options):
    """A guest whose hypervisor leaves these codes unprogrammed."""
    machine = machines.sapphire_rapids(**{"guest": True, **options})
    for code in codes:
        del machine.core_pmu(0).codes[code]
    return machine


def test_a_filtered_event_is_down_and_has_no_zeros_in_any_view(sim):
    daemon = sim(filtered(0x20d1), config="[cgroups]\nmatch = /*.service",
                 cgroups={"/a.service": {"cpus": [1], "share": 0.5}})
    daemon.advance(3)
    status, metrics = daemon.status(), fresh(daemon)
    for event in (each for each in status["events"] if each["name"] == "l3-misses"):
        assert event["state"] == "unsupported" and "hypervisor most likely filters it" in event["reason"]
    assert not any(metric["available"] for metric in status["metrics"] if metric["name"] == "l3-mpki")
    assert {value for _, value in metrics.select("pmu_event_up", event="l3-misses")} == {0}
    assert not metrics.select("pmu_events_total", event="l3-misses")
    assert not metrics.select("pmu_cgroup_events_total", event="l3-misses")
    for name in ("l3-misses", "l3-mpki"):
        assert {row["value"] for row in column(daemon, name)} == {None}
    assert "not counting l3-misses: it opens and runs but reads 0" in daemon.log
    assert_counts_from_now(daemon, "dtlb-walks")


def test_a_reload_tries_it_again_and_an_addition_does_not(sim):
    daemon = sim(machines.sapphire_rapids(guest=True))
    daemon.set_rate("l3-misses", 0)
    daemon.advance(3)
    daemon.set_rate("l3-misses", 1e6)
    daemon.pmctl("add", "major-faults")
    assert state(daemon, "l3-misses") == "unsupported"
    daemon.reload()
    daemon.advance(10)
    assert_counts_from_now(daemon, "l3-misses")


def test_without_instructions_time_alone_decides(sim):
    daemon = sim(filtered(0x0e12), "-e", "dtlb-walks")
    daemon.advance(4)
    assert state(daemon, "dtlb-walks") == "counting"
    daemon.advance(3)
    assert state(daemon, "dtlb-walks") == "unsupported"


def test_what_may_truly_be_zero_stays_up(sim):
    events = ["instructions", "remote-dram-accesses", "l3-misses:G", "r20d1", "dtlb-walks", "l3-accesses"]
    daemon = sim(filtered(0x20d1, 0x02d3), "-e", ",".join(events))
    daemon.set_rate("dtlb-walks", 0, cpus=daemon.machine.ids[1:])
    daemon.advance(0.5)
    daemon.set_rate("l3-accesses", 0)
    daemon.advance(5)
    daemon.pmctl("add", "cycles")
    daemon.advance(20)
    assert [event for event in events if state(daemon, event) == "unsupported"] == []


@pytest.mark.parametrize("arguments, instructions", [(("--cpus", "1"), 3e9), ((), 1e4)], ids=["spinning", "idle"])
def test_a_zero_proves_nothing_on(sim, arguments, instructions):
    daemon = sim(machines.sapphire_rapids(), *arguments)
    daemon.set_rate("instructions", instructions)
    daemon.set_rate("l3-misses", 0)
    daemon.advance(30)
    assert state(daemon, "l3-misses") == "counting"


def test_top_down_shares_that_each_read_all_slots_are_refused(sim):
    machine = machines.sapphire_rapids(guest=True)
    codes = machine.core_pmu(0).codes
    codes.update({0x8000 + (index << 8): codes[0x0400] for index in range(4)})
    daemon = sim(machine, config="[daemon]\nprofiles = default, topdown")
    daemon.advance(3)
    share = named(daemon.status()["metrics"], "topdown-backend-share")
    assert not share["available"] and "same as all slots" in share["reason"]
    assert {row["value"] for row in column(daemon, "topdown-backend-share")} == {None}


def test_true_shares_survive_new_plans(sim):
    daemon = sim(machines.sapphire_rapids(), config="[daemon]\nprofiles = default, topdown")
    for addition in ("topdown2", "stalls", "cache"):
        daemon.advance(20)
        daemon.pmctl("add", addition)
    daemon.advance(5)
    assert "unsupported" not in {event["state"] for event in daemon.status()["events"]}
