"""A tick takes a CPU's counts from the flush of attribution, and they are as true as those of read()."""

import pytest

from harness import machines
from harness.attribution import set_switches
from harness.truth import HISTORY_PRECISION, column, counted, exactly, fresh, happened

NO_ATTRIBUTION = "[attribution]\nmode = off\n"
BUSY = {"/a": {"cpus": [0, 1], "share": 0.5}}
EVERY_100_MS = ("--interval", "100ms")


def interrupts_per_tick(daemon, cpu, ticks=200):
    before = daemon.disturbances(cpu)
    daemon.advance(ticks / 10)
    return (daemon.disturbances(cpu) - before) / ticks


@pytest.mark.parametrize("machine", [machines.skylake, machines.sapphire_rapids, machines.zen4, machines.alder_lake,
                                     machines.no_pmu], ids=lambda machine: machine.__name__)
def test_busy_and_idle_cpus_are_interrupted_once_a_tick(sim, machine):
    daemon = sim(machine(), cgroups={"/a": {"cpus": [0], "share": 0.5}})
    daemon.advance(1)
    for cpu in daemon.machine.ids[0], daemon.machine.ids[-1]:
        assert 1 <= interrupts_per_tick(daemon, cpu) <= 1.03
    assert counted(daemon, "page-faults") == exactly(happened(daemon, "page-faults"))


def test_each_group_is_read_when_attribution_is_off_and_no_longer_when_it_is_back(sim):
    daemon = sim(machines.skylake(), cgroups=BUSY)
    daemon.advance(1)
    daemon.reload(NO_ATTRIBUTION)
    daemon.advance(1)
    assert interrupts_per_tick(daemon, 0) == len(daemon.groups(0)) == 2
    daemon.reload("")
    daemon.advance(1)
    assert interrupts_per_tick(daemon, 0) <= 1.03
    assert counted(daemon, "cycles") == exactly(happened(daemon, "cycles"))


def test_it_stays_one_interrupt_while_attribution_has_backed_off(sim):
    daemon = sim(machines.skylake(), cgroups=BUSY)
    set_switches(daemon, 10**6)
    daemon.advance(10)
    assert daemon.scrape().value("pmud_attribution_back_offs_total") == 2
    assert interrupts_per_tick(daemon, 0) <= 1.03
    assert counted(daemon, "cycles") == exactly(happened(daemon, "cycles"))


def test_a_group_that_the_program_does_not_read_whole_keeps_its_own_read(sim):
    daemon = sim(machines.sapphire_rapids(), config="[daemon]\nprofiles = topdown", cgroups=BUSY)
    daemon.advance(1)
    assert counted(daemon, "topdown-retiring")[0] > 0
    reads = daemon.use()["reads"]
    daemon.advance(1)
    assert daemon.use()["reads"] - reads >= 10 * len(daemon.machine.ids)


def rival_for(seconds, **kind):
    def trouble(daemon):
        rival = daemon.rival(4, cpus=[1], **kind)
        daemon.advance(seconds)
        rival.close()
    return trouble


def unplug_for(seconds):
    def trouble(daemon):
        daemon.offline(1)
        daemon.advance(seconds)
        daemon.online(1)
    return trouble


TROUBLES = {"multiplexing": rival_for(1), "a moment of multiplexing": rival_for(0.02),
            "starvation": rival_for(3, pinned=True), "a moment of starvation": rival_for(0.002, pinned=True),
            "hotplug": unplug_for(1), "hotplug between two ticks": unplug_for(0.01),
            "suspend": lambda daemon: daemon.suspend(5), "stall": lambda daemon: daemon.stall(3)}


@pytest.mark.parametrize("trouble", TROUBLES.values(), ids=TROUBLES)
@pytest.mark.parametrize("pinned", ["no", "yes"])
def test_counts_times_and_gaps_are_those_that_read_gives(sim, trouble, pinned):
    def story(config):
        daemon = sim(machines.skylake(), *EVERY_100_MS, cgroups=BUSY,
                     config=f"{config}[group g]\nevents = cycles, l3-misses\npinned = {pinned}\n")
        daemon.advance(1.03)
        trouble(daemon)
        daemon.burst("l3-misses", 5e7, 0.25)
        daemon.advance(4)
        rows = {event: column(daemon, event, 1) for event in ("l3-misses", "page-faults")}
        totals = {name: value for name, value in fresh(daemon).counters().items()
                  if name.startswith(("pmu_events_", "pmu_group_"))}
        return rows, totals

    (rows, totals), (read_rows, read_totals) = story(""), story(NO_ATTRIBUTION)
    assert len(totals) > 20 and totals == pytest.approx(read_totals, rel=1e-6, abs=1e-6)
    for event in rows:
        assert len(rows[event]) > 40 and rows[event] == [pytest.approx(row, rel=1e-6) for row in read_rows[event]]


def test_a_loss_too_short_to_tell_from_drift_spoils_no_rate_and_is_made_up_for(sim):
    daemon = sim(machines.skylake(), *EVERY_100_MS, cgroups=BUSY)
    daemon.advance(1.03)
    for _ in range(20):
        rival_for(30e-6, pinned=True)(daemon)
        daemon.advance(0.1)
    for row in column(daemon, "l3-misses", 1):
        assert row["value"] == pytest.approx(daemon.rate("l3-misses", 1), rel=HISTORY_PRECISION)
    assert counted(daemon, "l3-misses")[1] == pytest.approx(daemon.truth("l3-misses", 1), rel=1e-6)


@pytest.mark.parametrize("ppm, most", [(50, 1.11), (-50, 1.11), (80000, 3)])
def test_a_steered_clock_costs_reads_and_no_truth(sim, ppm, most):
    daemon = sim(machines.skylake(), *EVERY_100_MS, cgroups=BUSY, before=[["bpf_clock_drift", ppm / 1e6]])
    daemon.advance(1)
    assert 1.03 < interrupts_per_tick(daemon, 0) <= most
    for row in column(daemon, "cycles", 0):
        assert (row["value"], row["coverage"]) == pytest.approx((daemon.rate("cycles", 0), 1), rel=HISTORY_PRECISION)
    assert counted(daemon, "cycles") == exactly(happened(daemon, "cycles"))


def test_each_of_many_cpus_gets_its_own_count_beside_some_in_trouble(sim):
    daemon = sim(machines.sparse_512(70), *EVERY_100_MS)
    cpus = daemon.machine.ids
    daemon.set_rates("l3-misses", {cpu: 1e6 + 1000 * cpu for cpu in cpus})
    daemon.advance(0.5)
    daemon.rival(4, cpus=[cpus[31]])
    daemon.offline(cpus[32])
    daemon.glitch(cpus[33], value=2**62)
    daemon.advance(1)
    counts, truth = counted(daemon, "l3-misses"), happened(daemon, "l3-misses")
    assert counts.pop(cpus[31]) == pytest.approx(truth.pop(cpus[31]), rel=0.01)
    # The impossible reading, the fall after it and the delta from that are thrown away: 3 of 15 ticks.
    assert counts.pop(cpus[33]) == exactly(0.8 * truth.pop(cpus[33]))
    assert counts == exactly(truth)
