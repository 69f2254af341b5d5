"""Holds the simulator to Linux's drivers: on the same machine, the same answers, plan and coverage."""

import errno

import pytest

from harness import machines
from harness.commands import open_command
from harness.pmus import CACHES, HARDWARE_EVENTS, TYPE_CACHE, TYPE_HARDWARE, TYPE_RAW
from harness.x86 import on

TWINS = {"skylake": machines.skylake, "sapphire": machines.sapphire_rapids, "alder": machines.alder_lake,
         "zen4": machines.zen4}
GENERIC = [*((TYPE_HARDWARE, number) for number in range(len(HARDWARE_EVENTS))),
           *((TYPE_CACHE, cache | operation << 8 | result << 16)
             for cache in range(len(CACHES)) for operation in range(3) for result in range(2))]
# The fields of a control register that say what to count: all but the modes, the interrupt and the switch.
CODE_BITS = 0xfffa4ffff


def code_of(control):
    """The fixed counter of reference cycles shows as 0x300, also when 0x13c was asked for."""
    code = control & CODE_BITS
    return "0x300 or 0x13c" if code in (0x300, 0x13c) else hex(code)


def twin_of(guest, **options):
    """The model has no Intel uncore."""
    machine = TWINS[guest.machine.name](**options)
    machine.pmus = [pmu for pmu in machine.pmus if not pmu.name.startswith("uncore_")]
    return machine


def same_cpus(guest, machine):
    """Pairs of the guest's CPU and the simulator's, one for each core type."""
    return [(0, 0), (1, machine.ids[-1])] if guest.machine.hybrid else [(0, 0)]


def simulated_survey(daemon, cpu, type_, config):
    """As inside/survey.c."""
    leader, = daemon.control(open_command(cpu, type_, config))
    if leader < 0:
        return errno.errorcode[-leader], 0
    fds = [leader, *(fd for fd in daemon.control(*[open_command(cpu, type_, config, leader)] * 15) if fd >= 0)]
    daemon.control(*(["close", fd] for fd in reversed(fds)))
    return "opens", len(fds)


@on(*TWINS)
def test_the_same_events_open_with_the_same_codes_and_fit_as_many_counters(guest, sim):
    guest.set_watchdog(False)
    machine = twin_of(guest, watchdog=False)
    daemon = sim(machine, "-e", "page-faults")
    differences = []
    for real_cpu, cpu in same_cpus(guest, machine):
        pmu = machine.core_pmu(cpu)
        real_type = int(guest.run(f"cat /sys/bus/event_source/devices/{pmu.name}/type").stdout)
        events = [*GENERIC, *((TYPE_RAW, config) for config in pmu.codes)]

        def for_pmu(pmu_type, type_, config):
            if type_ == TYPE_RAW:
                return pmu_type, config
            return type_, config | (pmu_type << 32 if guest.machine.hybrid else 0)

        words = " ".join("{}:{}".format(*for_pmu(real_type, *event)) for event in events)
        rows = [map(int, line.split()) for line in guest.run(f"survey {real_cpu} {words}").stdout.splitlines()]
        codes = {(type_, config): raw for type_, config, raw in pmu.generic_rows()}
        real, simulated = {}, {}
        for event, (refusal, copies, control) in zip(events, rows, strict=True):
            name = "{}:{:#x}".format(*event)
            real[name] = [errno.errorcode.get(refusal, "opens"), copies]
            simulated[name] = list(simulated_survey(daemon, cpu, *for_pmu(pmu.type, *event)))
            if event in GENERIC:
                real[name].append(code_of(control))
                simulated[name].append(code_of(max(codes.get(event, 0), 0)))
        differences += [f"{pmu.name} {name}: {real[name]}, but simulated {simulated[name]}"
                        for name in real if real[name] != simulated[name]]
    assert not differences, "\n".join(differences)


def plan(status):
    """Of the cores' counters. The other PMUs that a machine has depend on more than its CPU."""
    groups = [group for group in status["groups"] if group["pmu"].startswith("cpu") and group["scope"] == "cpu"]
    return ({group["name"]: [(member["event"], member["state"]) for member in group["events"]] for group in groups},
            {group["name"]: group["coverage"] for group in groups})


def assert_same_plan(guest, daemon, what):
    guest.run("sleep 2")
    daemon.advance(2)
    (groups, coverage), (real_groups, real_coverage) = plan(daemon.status()), plan(guest.status())
    assert groups and groups == real_groups, what
    assert coverage == pytest.approx(real_coverage, abs=0.05), what


@on(*TWINS)
@pytest.mark.parametrize("watchdog", [True, False], ids=["watchdog", "no-watchdog"])
def test_the_same_plan_and_coverage(guest, sim, watchdog):
    guest.set_watchdog(watchdog)
    mixes = ["default, cache, tlb, branch", "default, topdown, topdown2, stalls"]
    for profiles in ["default", *mixes, "node-exporter"] if watchdog else mixes:
        config = f"[daemon]\nprofiles = {profiles}"
        guest.start_daemon(config=config)
        assert_same_plan(guest, sim(twin_of(guest, watchdog=watchdog), "--interval", "100ms", config=config), profiles)
        guest.stop_daemon()


@on("skylake", "zen4")
@pytest.mark.parametrize("counters, pinned", [(1, False), (4, False), (2, True)])
def test_the_same_plan_and_coverage_beside_a_rival(guest, sim, counters, pinned):
    guest.start_rival(0, counters, pinned)
    guest.start_daemon("--cpus", "0")
    daemon = sim(twin_of(guest), "--interval", "100ms", "--cpus", "0")
    daemon.rival(counters, cpus=[0], pinned=pinned)
    daemon.reload()
    assert_same_plan(guest, daemon, "the default profile")
