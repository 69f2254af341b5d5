"""The planner makes few groups that really run, and says beforehand how well."""

import re

import pytest

from harness import StartFailed, machines
from harness.simulator import SimulatedDaemon
from harness.truth import by_cpu, coverage, fresh, happened, named, state

TWENTY = ["cycles", "instructions", "l3-misses", "dtlb-walks", *(f"r{code:x}" for code in range(0x40, 0x50))]


def hardware_groups(daemon, cpu=0):
    return [group["signals"] for group in daemon.groups(cpu) if group["members"][0][0] != 1]


@pytest.fixture
def check(cleanup):
    def run(machine, *arguments, status=0, **options):
        daemon = SimulatedDaemon(machine, *arguments, **options)
        cleanup.callback(daemon.close)
        result = daemon.run_once("--check", status=status)
        return result.stdout + result.stderr
    return run


@pytest.mark.field_report("google/benchmark/issues/1813", "Groups that are not scaled count too little")
def test_twenty_events_take_the_fewest_groups_and_all_count(sim):
    daemon = sim(machines.neoverse(), "-e", ",".join(TWENTY))
    daemon.advance(8)
    metrics = fresh(daemon)
    assert len(hardware_groups(daemon)) == 4
    assert metrics.by("event", "pmu_event_up") == dict.fromkeys(TWENTY, 1)
    assert by_cpu(metrics, "l3-misses") == pytest.approx(happened(daemon, "l3-misses"), rel=1e-5)


@pytest.mark.parametrize("watchdog, groups", [(False, 1), (True, 2)])
@pytest.mark.field_report("andikleen/pmu-tools/issues/430", "The NMI watchdog holds a counter that a group needs")
def test_a_set_that_opens_but_would_never_run_beside_the_watchdog_is_split(sim, watchdog, groups):
    daemon = sim(machines.skylake(watchdog=watchdog), "-e", "l3-misses,dtlb-walks,itlb-walks,branches,cycles")
    daemon.advance(8)
    assert len(hardware_groups(daemon)) == groups
    for event in ("l3-misses", "branches", "cycles"):
        assert by_cpu(fresh(daemon), event) == pytest.approx(happened(daemon, event), rel=1e-5)


def test_events_that_fit_only_the_first_four_counters(sim):
    events = ["l3-misses", "l3-accesses", "dtlb-walks", "dtlb-store-walks", "itlb-walks"]
    daemon = sim(machines.sapphire_rapids(), "-e", ",".join(events))
    daemon.advance(8)
    assert sorted(map(len, hardware_groups(daemon))) == [1, 4]
    assert fresh(daemon).by("event", "pmu_event_up") == dict.fromkeys(events, 1)


def test_the_parts_of_each_ratio_share_a_group(sim):
    daemon = sim(machines.skylake(), config="[daemon]\nprofiles = default, cache, tlb, branch")
    groups = [set(group) for group in hardware_groups(daemon)]
    assert len(groups) > 1
    for parts in [{"instructions", "cycles"}, {"l3-misses", "l3-accesses"}, {"l3-misses", "instructions"},
                  {"branches", "branch-misses"}, {"itlb-walks", "instructions"}, {"dtlb-walks", "instructions"}]:
        assert any(parts <= group for group in groups), parts


def test_a_written_group_is_opened_as_written(sim):
    daemon = sim(machines.neoverse(), "-e", "{dtlb-walks,page-faults,cycles},{l3-misses}",
                 config="[group own]\nevents = itlb-walks, instructions\nexclusive = yes")
    assert sorted((group["signals"], group["exclusive"]) for group in daemon.groups(0)) == [
        (["dtlb-walks", "page-faults", "cycles"], False), (["itlb-walks", "instructions"], True),
        (["l3-misses"], False)]


@pytest.mark.parametrize("machine, group", [(machines.skylake(), "{r1,r2,r3,r4,r5}"),
                                            (machines.neoverse(), "{r1,r2,r3,r4,r5,r6,r7,r8}")], ids=["x86", "arm"])
def test_a_written_group_that_is_too_large_is_refused_not_split(sim, machine, group):
    with pytest.raises(StartFailed) as failure:
        sim(machine, "-e", group)
    assert failure.value.status == 2 and "does not fit" in failure.value.log


def test_a_written_group_that_arm_accepts_but_never_runs_is_reported(sim):
    daemon = sim(machines.neoverse(), "-e", "{r1,r2,r3,r4,r5,r6,r7}")
    daemon.advance(1)
    assert state(daemon, "r1") == "starved" and "make it smaller" in daemon.log


@pytest.mark.field_report("jimblandy/perf-event/issues/2", "Adding cycles turns a group to zeros")
def test_a_written_group_that_the_watchdog_starves_stays_whole_and_exports_no_zeros(sim):
    daemon = sim(machines.skylake(), "-e", "{cycles,l3-misses,dtlb-walks,itlb-walks,branches}")
    daemon.advance(5)
    assert [len(group) for group in hardware_groups(daemon)] == [5]
    assert "pmu_events_total" not in daemon.scrape() and state(daemon, "cycles") == "starved"
    assert any("watchdog" in notice for notice in daemon.status()["notices"])


def test_a_metric_that_cannot_share_a_group_has_no_value(sim):
    daemon = sim(machines.skylake(), "-e", "cycles", config="[metric wide]\nformula = r1 + r2 + r3 + r4 + r5")
    metric = named(daemon.status()["metrics"], "wide")
    assert not metric["available"] and "do not fit" in metric["reason"]


def test_check_prints_the_plan(check):
    plan = check(machines.skylake())
    assert re.search(r"hardware.*100%", plan) and re.search(r"l3-misses.*0x20d1", plan)


@pytest.mark.parametrize("machine, config", [
    (machines.skylake(), "[daemon]\nprofiles = default, cache, tlb, branch, topdown"),
    (machines.zen4(), "[daemon]\nprofiles = default, topdown, tlb"),
    (machines.sapphire_rapids(), "[daemon]\nprofiles = node-exporter, cache, tlb, topdown"),
    (machines.neoverse(), "[daemon]\nprofiles = none\nevents = {r1,r2,r3,r4}, {r5,r6}, {r7,r8,r9}, {ra}"),
    (machines.neoverse(), "[group alone]\nevents = r1\nexclusive = yes\n[group pin]\nevents = r2, r3\npinned = yes"),
], ids=["skylake", "zen4", "sapphire-rapids", "uneven", "exclusive-and-pinned"])
def test_the_coverage_that_check_expects_is_what_comes(sim, check, machine, config):
    expected = {name: int(percent) / 100
                for name, percent in re.findall(r"^group (\S+?):? .*?(\d+)%", check(machine, config=config), re.M)}
    daemon = sim(machine, config=config)
    daemon.advance(20)
    metrics = daemon.scrape()
    groups = metrics.by("group", "pmu_group_enabled_seconds_total")
    assert min(expected.values()) < 1
    assert {group: coverage(metrics, group=group) for group in groups} == pytest.approx(expected, abs=0.011)


def test_check_refuses_an_unknown_event(check):
    assert "did you mean 'l3-misses'" in check(machines.skylake(), "-e", "l3-mises", status=2)


@pytest.mark.parametrize("watchdog, starved", [(True, "alone"), (False, "hardware")])
def test_a_pinned_exclusive_group_loses_to_the_watchdog_and_the_plan_knows(sim, watchdog, starved):
    daemon = sim(machines.skylake(watchdog=watchdog), "-e", "instructions",
                 config="[group alone]\nevents = instructions\npinned = yes\nexclusive = yes\n"
                        "[group hardware]\nevents = instructions, branches")
    daemon.advance(5)
    assert re.findall(r"the group (\S+) has no room", daemon.log) == [starved]
    assert [group["name"] for group in daemon.status()["groups"] if group["state"] == "starved"] == [starved]
    assert by_cpu(fresh(daemon), "instructions") == pytest.approx(happened(daemon, "instructions"), rel=1e-6)


def test_the_trials_make_the_kernel_set_up_the_pmu_only_once(sim):
    daemon = sim(machines.skylake(watchdog=False), "-e", ",".join(TWENTY))
    once_more_for_counting = 1
    assert daemon.use()["reservations"] == 1 + once_more_for_counting
    assert {(group["enabled"], group["pinned"]) for group in daemon.groups(0)} == {(True, False)}
