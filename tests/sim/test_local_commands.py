"""pmctl list, explain and doctor on simulated machines."""

import json

import pytest

from harness import machines
from harness.local import NO_DAEMON, findings
from harness.simulator import SimulatedDaemon


@pytest.fixture
def local(cleanup):
    def run(machine, *arguments, **options):
        simulation = SimulatedDaemon(machine)
        cleanup.callback(simulation.close)
        return simulation.run_local(*NO_DAEMON, *arguments, "--json", **options)
    return run


@pytest.fixture
def listed(local):
    return lambda machine: {item["name"]: item for item in json.loads(local(machine, "list").stdout)["items"]}


@pytest.mark.parametrize("machine, working, unsupported", [
    (machines.skylake, ["l3-misses", "topdown-backend-share", "dram-bytes-per-second", "uncore_imc/cas_count_read/"],
     ["l3-uncore-misses", "iTLB-stores"]),
    (machines.sapphire_rapids, ["remote-dram-accesses", "topdown-retiring", "dram-watts"], ["iTLB-loads"]),
    (machines.zen4, ["l3-misses", "l3-uncore-miss-ratio", "dram-read-bytes", "package-watts"],
     ["LLC-load-misses", "dtlb-store-walks", "dram-watts"]),
    (machines.neoverse, ["l3-misses", "topdown-frontend-share", "armv8_pmuv3_0/dtlb_walk/"], ["package-watts"]),
    (machines.no_pmu, ["page-faults", "msr/tsc/"], ["cycles", "l3-misses", "ipc"]),
])
def test_list_says_what_works(listed, machine, working, unsupported):
    items = listed(machine())
    assert {name: items[name]["state"] for name in working + unsupported} == \
        dict.fromkeys(working, "works") | dict.fromkeys(unsupported, "unsupported")


def test_list_names_the_core_type_that_lacks_an_event(listed):
    items = listed(machines.alder_lake())
    assert (items["l3-misses"]["state"], items["l3-misses"]["reason"]) == ("works", None)
    assert items["cpu_core/slots/"]["state"] == "works" and "not on cpu_atom" in items["cpu_core/slots/"]["reason"]


def test_list_marks_a_fallback_and_doctor_notes_the_unknown_cpu(listed, local):
    machine = machines.skylake()
    machine.model = ("GenuineIntel", 6, 0x3e, 0)
    assert listed(machine)["dtlb-walks"]["fallback"]
    [finding] = findings(local(machine, "doctor", status=None))["tables"]
    assert finding["severity"] == "note" and "GenuineIntel-6-3E-0" in finding["finding"]


def test_explain_gives_each_core_type_and_each_channel(local):
    def codes(machine, event):
        return [(code["pmu"], code["encoding"], code["state"])
                for code in json.loads(local(machine, "explain", event).stdout)["codes"]]
    atom = machines.alder_lake().core_pmu(4).type
    assert codes(machines.alder_lake(), "dtlb-walks") == [("cpu_core", "type=4,config=0xe12", "works"),
                                                          ("cpu_atom", f"type={atom},config=0xe08", "works")]
    assert codes(machines.zen4(), "dram-write-bytes") == [("amd_umc_0", "type=20,config=0x20a", "works"),
                                                          ("amd_umc_1", "type=21,config=0x20a", "works")]


@pytest.mark.parametrize("watchdog", [True, False])
@pytest.mark.field_report("intel/pcm/issues/182", "A tool turns the watchdog off")
def test_doctor_notes_the_nmi_watchdog(local, watchdog):
    found = findings(local(machines.skylake(watchdog=watchdog), "doctor", status=None))
    assert found["pmu"][0]["severity"] == "ok"
    assert found["watchdog"][0]["severity"] == ("note" if watchdog else "ok")
    assert ("kernel.nmi_watchdog=0" in (found["watchdog"][0]["fix"] or "")) == watchdog
