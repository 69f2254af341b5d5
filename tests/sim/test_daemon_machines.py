"""Each profile on each simulated machine gives the true totals and derived values."""

import errno
import os
from pathlib import Path

import pytest

from harness import StartFailed, machines
from harness.truth import by_cpu, counted, coverage, exactly, fresh, happened, named, recent, state
from harness.workload import HOST_SHARE, TOPDOWN, USER_SHARE

MACHINES = [machines.skylake, machines.sapphire_rapids, machines.zen4, machines.alder_lake, machines.neoverse]
SOFTWARE = ["context-switches", "cpu-migrations", "page-faults"]

EVENTS = {
    "default": ["cycles", "instructions", "l3-misses", "dtlb-walks", *SOFTWARE],
    "cache": ["instructions", "L1-dcache-load-misses", "l2-misses", "l3-accesses", "l3-misses"],
    "tlb": ["instructions", "dtlb-walks", "dtlb-store-walks", "itlb-walks"],
    "branch": ["instructions"],
    "topdown": [],
    "memory": ["l3-misses", "remote-dram-accesses"],
    "power": [],
    "software": [*SOFTWARE, "minor-faults", "major-faults"],
}

# Each from `count`, which gives a signal's true rate. Written from the definitions, not from the shipped formulas.
METRICS = {
    "default": {"ipc": lambda count: count("instructions") / count("cycles"),
                "l3-mpki": lambda count: count("l3-misses") / count("instructions") * 1000,
                "dtlb-walks-pki": lambda count: count("dtlb-walks") / count("instructions") * 1000},
    "cache": {"l3-miss-ratio": lambda count: count("l3-misses") / count("l3-accesses"),
              "l2-mpki": lambda count: count("l2-misses") / count("instructions") * 1000},
    "tlb": {"itlb-walks-pki": lambda count: count("itlb-walks") / count("instructions") * 1000},
    "branch": {"branch-miss-ratio": lambda count: count("branch-misses") / count("branches"),
               "branch-mpki": lambda count: count("branch-misses") / count("instructions") * 1000},
    "topdown": {f"topdown-{part.removesuffix('-bound')}-share": lambda _, share=share: share
                for part, share in TOPDOWN.items()},
    "memory": {"dram-bytes-per-second": lambda count: 64 * (count("dram-reads") + count("dram-writes")),
               "remote-dram-share": lambda count: count("remote-dram-accesses") / count("l3-misses")},
    "power": {"package-watts": lambda count: count("package-energy") / 2**32,
              "dram-watts": lambda count: count("dram-energy") / 2**32},
    "software": {},
}
BY_SOCKET = {"dram-bytes-per-second", "package-watts", "dram-watts"}

LACKING = {
    "Zen 4": {"dtlb-store-walks", "dram-watts"},
    "Alder Lake": {"remote-dram-accesses", "remote-dram-share", "dram-bytes-per-second", "dram-watts"},
    "Neoverse V2": {"dtlb-store-walks", "remote-dram-accesses", "remote-dram-share", *BY_SOCKET},
}


def signal_of(machine, event):
    if event == "l2-misses" and machine.name in ("Skylake-SP", "Sapphire Rapids", "Alder Lake"):
        return "l3-accesses"
    return {"L1-dcache-load-misses": "l1d-misses"}.get(event, event)


def cpus_that_have(machine, event):
    """Alder Lake's E-cores have no event for L1 data misses."""
    return range(4) if (machine.name, event) == ("Alder Lake", "L1-dcache-load-misses") else machine.ids


def check_metric(daemon, name, formula):
    def true_value(cpus):
        return formula(lambda event: sum(daemon.rate(signal_of(daemon.machine, event), cpu) for cpu in cpus))

    rollups = {"machine": {"all": daemon.machine.ids}, "socket": machines.grouped(daemon.machine.cpus, "socket")}
    if name not in BY_SOCKET:
        rollups.update(cpu=machines.grouped(daemon.machine.cpus, "id"), l3=machines.grouped(daemon.machine.cpus, "l3"))
    for by, columns in rollups.items():
        expected = {str(key): true_value(cpus) for key, cpus in columns.items()}
        assert recent(daemon, name, by) == pytest.approx(expected, rel=1e-4), (name, by)


@pytest.mark.parametrize("profiles",
                         ["+".join(EVENTS), *(pytest.param(name, marks=pytest.mark.once) for name in EVENTS)])
@pytest.mark.parametrize("build", MACHINES)
@pytest.mark.field_report("gem5/gem5/issues/1064", "Counters read zero on E-cores")
def test_a_profile_gives_true_totals_and_derived_values(sim, build, profiles):
    machine, profiles = build(), profiles.split("+")
    daemon = sim(machine, config=f"[daemon]\nprofiles = {', '.join(profiles)}")
    daemon.advance(30)
    metrics, status, lacking = fresh(daemon), daemon.status(), LACKING.get(machine.name, ())
    # A multiplexed group's last turn can be still to come.
    precision = 1e-7 if all(group["state"] != "multiplexed" for group in status["groups"]) else 5e-3

    for event in (event for profile in profiles for event in EVENTS[profile]):
        if event in lacking:
            assert by_cpu(metrics, event) == {} and named(status["events"], event)["reason"]
        else:
            expected = happened(daemon, signal_of(machine, event), cpus_that_have(machine, event))
            assert by_cpu(metrics, event) == pytest.approx(expected, rel=precision, abs=1), event
    for name, formula in (item for profile in profiles for item in METRICS[profile].items()):
        metric = named(status["metrics"], name)
        if name in lacking:
            assert not metric["available"] and metric["reason"]
        else:
            check_metric(daemon, name, formula)


@pytest.mark.parametrize("build", MACHINES)
@pytest.mark.field_report("iopsystems/rezolus/issues/1053", "Pinned events starve other users")
@pytest.mark.field_report("intel/pcm/issues/182", "A tool turns the watchdog off")
@pytest.mark.field_report("Atoptool/atop/pull/61", "Counters slow a guest down")
def test_the_default_profile_is_one_group_that_never_waits_beside_the_watchdog(sim, build):
    daemon = sim(build(watchdog=True))
    daemon.advance(5)
    assert coverage(daemon.scrape()) == 1
    for cpu in daemon.machine.ids:
        hardware, = (group for group in daemon.groups(cpu) if "cycles" in group["signals"])
        assert sorted(hardware["signals"]) == ["cycles", "dtlb-walks", "instructions", "l3-misses"]
        assert not hardware["pinned"] and not hardware["exclusive"]


@pytest.mark.field_report("prometheus/node_exporter/issues/2115", "A crash on machines with many CPUs")
def test_512_cpus_with_sparse_numbers(sim):
    daemon = sim(machines.sparse_512(), "--interval", "100ms")
    daemon.advance(2)
    daemon.burst("l3-misses", 9e8, 1, cpus=[1215])
    metrics = fresh(daemon)
    for event in EVENTS["default"]:
        assert by_cpu(metrics, event) == exactly(happened(daemon, event))
    assert {(int(labels["cpu"]), int(labels["socket"]), int(labels["core"]))
            for labels, _ in metrics.select("pmu_cpu_info")} == \
        {(cpu.id, cpu.socket, cpu.core) for cpu in daemon.machine.cpus}
    rates = recent(daemon, "l3-misses", seconds=0.5)
    assert len(rates) == 512 and max(rates, key=rates.get) == "1215"
    assert len(recent(daemon, "ipc", "core")) == 256


@pytest.mark.field_report("tud-zih-energy/lo2s/issues/216", "An event exists on one core type only")
def test_each_core_type_counts_with_its_own_code_and_is_labelled(sim):
    daemon = sim(machines.alder_lake(), "-e", "l3-misses,cycles,cpu_atom/event=0x73,name=wasted/")
    daemon.advance(1)
    metrics = fresh(daemon)
    for event in ("l3-misses", "cycles"):
        assert by_cpu(metrics, event) == exactly(happened(daemon, event))
    assert by_cpu(metrics, "wasted").keys() == {4, 5, 6, 7}
    assert metrics.by("core_type", "pmu_cpu_info") == {"core": 4, "atom": 4}


def test_a_core_type_that_is_offline_at_the_start_is_counted_once_it_is_online(sim):
    daemon = sim(machines.alder_lake(offline=(4, 5, 6, 7)))
    daemon.online(5)
    daemon.advance(3)
    assert recent(daemon, "l3-misses")["5"] == pytest.approx(daemon.rate("l3-misses", 5), rel=1e-4)
    assert recent(daemon, "ipc")["5"] == pytest.approx(daemon.rate("instructions", 5) / daemon.rate("cycles", 5), 1e-4)


@pytest.mark.parametrize("event, signal, share", [
    ("instructions", "instructions", 1), ("instructions:u", "instructions", USER_SHARE),
    ("l3-misses:k", "l3-misses", 1 - USER_SHARE), ("cycles:H", "cycles", HOST_SHARE),
    ("cycles:uG", "cycles", USER_SHARE * (1 - HOST_SHARE)), ("r20d1", "l3-misses", 1),
    ("cpu/event=0xd1,umask=0x20/u", "l3-misses", USER_SHARE), ("msr/tsc/", "tsc", 1),
    ("sched:sched_switch", "context-switches", 1), ("dTLB-load-misses", "dtlb-walks", 1),
])
def test_each_spelling_counts_what_it_says_guests_included(sim, event, signal, share):
    daemon = sim(machines.skylake(), "-e", event)
    daemon.advance(1)
    assert counted(daemon, event) == exactly({cpu: count * share for cpu, count in happened(daemon, signal).items()})


def test_a_snapshot_event_is_a_level_that_may_fall(sim):
    event = "msr/cpu_thermal_margin/"
    daemon = sim(machines.skylake(), "-e", event)
    daemon.advance(2)
    daemon.set_rate("thermal-margin", 12, cpus=[1])
    daemon.advance(2)
    metrics = fresh(daemon)
    assert metrics.by("cpu", "pmu_event_value") == {"0": 40, "1": 12, "2": 40, "3": 40}
    assert "pmu_events_total" not in metrics and metrics.value("pmud_invalid_readings_total") == 0
    assert recent(daemon, event, "machine") == {"all": pytest.approx(33, rel=1e-4)}


def test_a_ratio_without_a_denominator_has_no_value(sim):
    daemon = sim(machines.skylake())
    daemon.set_rate("cycles", 0, cpus=[2])
    daemon.advance(2)
    assert [cpu for cpu, value in recent(daemon, "ipc").items() if value is None] == ["2"]


def test_an_unknown_cpu_gets_no_guessed_code(sim):
    machine = machines.zen4()
    machine.model = ("AuthenticAMD", 27, 1, 0)
    daemon = sim(machine)
    daemon.advance(1)
    assert counted(daemon, "l3-misses") == {} and state(daemon, "l3-misses") == "unsupported"
    assert counted(daemon, "dtlb-walks") == exactly(happened(daemon, "dtlb-walks"))
    assert named(daemon.status()["events"], "dtlb-walks")["fallback"]


@pytest.mark.field_report("sustainable-computing-io/kepler/issues/289", "A guest without a PMU exports zeros")
def test_without_a_pmu_hardware_series_are_absent_and_it_says_why_once(sim):
    daemon = sim(machines.no_pmu())
    daemon.advance(120)
    metrics = fresh(daemon)
    assert metrics.by("event", "pmu_events_total").keys() == set(SOFTWARE)
    assert by_cpu(metrics, "page-faults") == exactly(happened(daemon, "page-faults"))
    assert metrics.value("pmu_event_up", event="cycles") == 0
    assert metrics.value("pmu_event_info", event="cycles", state="unsupported") == 1
    assert daemon.log.count("virtual machine has no hardware PMU") == 1 and daemon.status()["machine"]["guest"]


@pytest.mark.field_report("prometheus/node_exporter/issues/2469", "The whole collector fails on EPYC")
def test_an_unsupported_event_leaves_the_rest_of_its_group_counting(sim):
    daemon = sim(machines.zen4(), "-e", "{LLC-load-misses,cycles,stalled-cycles-backend,instructions}")
    daemon.advance(1)
    metrics = fresh(daemon)
    assert metrics.by("event", "pmu_event_up") == {"LLC-load-misses": 0, "cycles": 1, "stalled-cycles-backend": 0,
                                                   "instructions": 1}
    assert by_cpu(metrics, "instructions") == exactly(happened(daemon, "instructions"))


@pytest.mark.field_report("performancecopilot/pcp/issues/107", "Reading counters crashes a guest's kernel")
def test_the_software_profile_never_opens_the_pmu(sim):
    daemon = sim(machines.skylake(guest=True), config="[daemon]\nprofiles = software")
    daemon.advance(1)
    assert state(daemon, "page-faults") == "counting" and daemon.use()["hardware_opens"] == 0


@pytest.mark.field_report("tud-zih-energy/lo2s/issues/133", "A denial is reported as a missing event")
def test_a_denial_ends_the_start_and_is_not_called_unsupported(sim):
    with pytest.raises(StartFailed) as failure:
        sim(machines.skylake(paranoid=3), before=[["open_errno", errno.EACCES]])
    assert failure.value.status == 1
    assert "permission denied" in failure.value.log and "not support" not in failure.value.log


@pytest.mark.parametrize("paranoid", [3, 4])
@pytest.mark.field_report("luisbocanegra/plasma-intel-gpu-monitor/issues/2", "CAP_PERFMON is not enough on Ubuntu")
def test_a_kernel_that_wants_more_than_cap_perfmon_is_named(sim, paranoid):
    if Path("/proc/self/uid_map").read_text().split() != ["0", "0", "4294967295"]:
        pytest.skip("inside a user namespace, that is the cause which the daemon names")
    wrapper = ["setpriv", "--bounding-set", "-sys_admin"] if os.geteuid() == 0 else []
    with pytest.raises(StartFailed) as failure:
        sim(machines.skylake(paranoid=paranoid), before=[["open_errno", errno.EACCES]], wrapper=wrapper)
    assert f"perf_event_paranoid={paranoid} demands CAP_SYS_ADMIN" in failure.value.log


@pytest.mark.parametrize("instructions, switches, implausible", [(700, 3000, True), (1e6, 50, False), (0, 0, False)])
@pytest.mark.field_report("iopsystems/rezolus/issues/1036", "A busy guest counts next to nothing")
def test_counters_that_count_next_to_nothing_on_a_busy_guest_are_reported(sim, instructions, switches, implausible):
    daemon = sim(machines.skylake(guest=True))
    daemon.set_rate("instructions", instructions)
    daemon.set_rate("context-switches", switches)
    opens = daemon.use()["opens"]
    daemon.advance(20)
    assert any("implausible" in notice for notice in daemon.status()["notices"]) == implausible
    assert daemon.use()["opens"] == opens
