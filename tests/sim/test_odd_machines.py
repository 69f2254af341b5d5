"""Machines whose kernel or hypervisor says something that is easily misread."""

import json

from harness import machines, pmus
from harness.local import NO_DAEMON, findings
from harness.truth import counted, exactly, happened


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
