"""Machines whose kernel or hypervisor says something that is easily misread."""

import json

import pytest

from harness import machines, pmus
from harness.commands import write_command
from harness.local import NO_DAEMON, findings
from harness.truth import assert_counts_from_now, column, counted, exactly, happened, named, recent, state
from harness.workload import HOST_SHARE


def alder_lake_without_e_cores(**options):
    """The driver registers cpu_atom by the model number, with no CPUs."""
    machine = machines.alder_lake(**options)
    machine.cpus = machine.cpus[:4]
    machine.pmus = [*pmus.software(range(4)), pmus.golden_cove(range(4), "cpu_core")]
    machine.extra_files = {f"{machines.PMU_ROOT}/cpu_atom/type": 10, f"{machines.PMU_ROOT}/cpu_atom/cpus": ""}
    return machine


def doctor(daemon):
    return findings(daemon.run_local(*NO_DAEMON, "doctor", "--json", status=None))


def test_a_core_type_without_cpus_is_not_down(sim):
    daemon = sim(alder_lake_without_e_cores(), config="[daemon]\nprofiles = default, topdown")
    daemon.advance(3)
    assert counted(daemon, "l3-misses") == exactly(happened(daemon, "l3-misses"))
    assert {value for _, value in daemon.scrape().select("pmu_event_up")} == {1}
    status = daemon.status()
    assert {group["state"] for group in status["groups"]} == {"counting"} and "atom" not in json.dumps(status)


def test_doctor_names_the_module_of_a_missing_pmu_but_not_in_a_guest(sim):
    for guest in (False, True):
        machine = machines.zen4(guest=guest)
        machine.pmus = [pmu for pmu in machine.pmus if not pmu.name.startswith("amd_")]
        fixes = [finding["fix"] for finding in doctor(sim(machine)).get("modules", [])]
        assert ["modprobe amd-uncore" in fix for fix in fixes] == ([] if guest else [True])


def two_counters(**options):
    """As small cloud instances have."""
    machine = machines.zen4(guest=True, **options)
    machine.core_pmu(0).constraints = [(0, 0, pmus.general(2))]
    return machine


def test_with_one_free_counter_a_ratio_is_an_estimate(sim):
    daemon = sim(two_counters(watchdog=True))
    daemon.advance(10)
    [row] = column(daemon, "ipc", cpu=0, since_us=5 * 10**6, step_us=24 * 3600 * 10**6)
    assert row["value"] == pytest.approx(daemon.rate("instructions", 0) / daemon.rate("cycles", 0), rel=1e-3)
    assert row["coverage"] == pytest.approx(0.25, abs=0.02)
    assert "ipc is a ratio of estimates" in daemon.log


def test_events_that_only_a_metric_without_a_value_wants_are_not_counted(sim):
    daemon = sim(two_counters(watchdog=False), config="[daemon]\nprofiles = topdown\nevents = instructions\n"
                 "[metric wide]\nformula = l3-misses / (l3-accesses + dtlb-walks + page-faults)\n"
                 "[metric elsewhere]\nformula = dtlb-store-walks / itlb-walks")
    daemon.advance(2)
    status = daemon.status()
    assert {metric["name"] for metric in status["metrics"] if metric["available"]} == {
        "topdown-retiring-share", "topdown-frontend-share", "topdown-backend-share", "ipc"}
    assert "do not fit" in named(status["metrics"], "topdown-bad-speculation-share")["reason"]
    assert {event["name"] for event in status["events"]} == {
        "instructions", "cycles", "topdown-retiring", "topdown-fe-bound", "topdown-be-bound", "page-faults",
        "dtlb-store-walks"}


MEDIATED = "/sys/module/kvm_amd/parameters/enable_mediated_pmu"


def test_beside_a_mediated_pmu_core_events_leave_out_guests(sim):
    daemon = sim(machines.zen4(extra_files={MEDIATED: "Y"}), "-e", "instructions,instructions:G,msr/tsc/")
    daemon.advance(2)
    assert counted(daemon, "instructions")[0] == exactly(HOST_SHARE * daemon.truth("instructions", 0))
    assert counted(daemon, "msr/tsc/")[0] == exactly(daemon.truth("tsc", 0))
    assert "enable_mediated_pmu" in named(daemon.status()["events"], "instructions:G")["reason"]
    assert "pmud: core events leave out virtual machines" in daemon.log and doctor(daemon)["guests"]
    assert "exclude_guest" in daemon.run_local("explain", "instructions").stdout


def test_the_reason_for_a_missing_pmu_names_its_module(sim):
    machine = machines.zen4()
    machine.pmus = [pmu for pmu in machine.pmus if not pmu.name.startswith("amd_")]
    daemon = sim(machine, config="[daemon]\nprofiles = memory")
    assert "modprobe amd-uncore" in named(daemon.status()["events"], "dram-read-bytes")["reason"]


def test_a_core_type_whose_cpus_are_all_offline_is_neither_up_nor_down(sim):
    daemon = sim(machines.alder_lake(offline=(4, 5, 6, 7)))
    daemon.advance(2)
    assert daemon.scrape().by("group", "pmu_event_up", event="cycles") == {"cpu_core": 1}
    daemon.online(4)
    daemon.advance(2)
    assert daemon.scrape().by("group", "pmu_event_up", event="cycles") == {"cpu_core": 1, "cpu_atom": 1}


def test_cores_whose_ids_start_anew_in_each_cluster_stay_apart(sim):
    files = {f"{machines.CPU_ROOT}/cpu{cpu}/topology/{name}": value for cpu in range(4)
             for name, value in (("core_id", cpu % 2), ("thread_siblings_list", cpu))}
    daemon = sim(machines.neoverse(extra_files=files))
    daemon.advance(2)
    assert recent(daemon, "cycles", "core") == pytest.approx(
        {f"0/{cpu}": daemon.rate("cycles", cpu) for cpu in range(4)}, rel=1e-3)


@pytest.mark.parametrize("socket", [0, 1])
def test_an_uncore_box_that_only_one_socket_has(sim, socket):
    machine = machines.sapphire_rapids(extra_files={f"{machines.PMU_ROOT}/uncore_imc_1/cpumask": "0,2"})
    box = next(pmu for pmu in machine.pmus if pmu.name == "uncore_imc_1")
    # The first box is the one that the workload looks up its sockets in.
    machine.pmus.remove(box)
    machine.pmus.insert(0, box)
    box.domains = [box.domains[socket]]
    daemon = sim(machine, config="[daemon]\nprofiles = memory")
    daemon.advance(3)
    lines = [daemon.rate("dram-reads", cpu) + daemon.rate("dram-writes", cpu) for cpu in (0, 2)]
    shares = [1 if each == socket else pmus.CHANNEL_SHARES[0] for each in (0, 1)]
    assert recent(daemon, "dram-bytes-per-second", "socket") == pytest.approx(
        {str(each): 64 * lines[each] * shares[each] for each in (0, 1)}, rel=1e-3)
    assert "failing" not in daemon.log


def test_pmus_and_tracepoints_that_come_later_are_picked_up_with_no_file_read(sim):
    machine = machines.zen4()
    everything = machine.files(set(machine.ids))
    late = [path for path in everything if "/amd_umc" in path or "sched_switch" in path]
    machine.extra_files = {**dict.fromkeys(late), "/sys/kernel/tracing/events/other/event/id": 1}
    daemon = sim(machine, config="[daemon]\nprofiles = default, memory\nevents = sched:sched_switch")
    daemon.write_config("[daemon]\nhalf edi")
    daemon.advance(10)
    assert state(daemon, "dram-read-bytes") == state(daemon, "sched:sched_switch") == "unsupported"

    def bring(word):
        daemon.control(*(write_command(path, everything[path]) for path in late if word in path))
    bring("amd_umc_0")
    daemon.advance(1)
    assert state(daemon, "dram-read-bytes") == "unsupported", "one channel of two would be a wrong number"
    bring("amd_umc_1")
    daemon.advance(4)
    assert recent(daemon, "dram-read-bytes", "machine")["all"] == pytest.approx(64 * daemon.rate("dram-reads", 0),
                                                                                rel=1e-3)
    bring("sched_switch")
    daemon.advance(6)
    assert_counts_from_now(daemon, "sched:sched_switch", "context-switches")


def test_kvm_that_is_loaded_later_with_a_mediated_pmu_is_noticed(sim):
    daemon = sim(machines.zen4())
    daemon.control(write_command(MEDIATED, "Y\n"))
    daemon.advance(3)
    assert "core events leave out virtual machines" in daemon.log
