"""pmctl's own counting and diagnosis, on a real PMU driver and under Debian's perf_event_paranoid=3."""

import json
import re

import pytest

from harness.local import explain, findings, shipped_sections, verdicts

AS_NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"
WITH_PERFMON = f"{AS_NOBODY} --inh-caps +perfmon --ambient-caps +perfmon"
LOOP = "loop 0 200000000"
INSTRUCTIONS = ("compute", "instructions")


def events_of(result):
    return {event["event"]: event for event in json.loads(result.stdout)["events"]}


def test_selftest_passes_for_instructions_and_says_unavailable_for_caches(guest):
    guest.start_daemon()
    checked = verdicts(guest.run("pmctl selftest --json"))
    assert {key for key, event in checked.items() if event["verdict"] == "pass"} == \
        {INSTRUCTIONS, ("compute", "cycles"), ("faults", "page-faults")}
    for run in ("cold", "warm"):
        # The emulated counter also sees some of the other CPU's instructions.
        assert checked[INSTRUCTIONS][run]["thread"]["count"] == pytest.approx(1e8, rel=0.005)
        assert checked[INSTRUCTIONS][run]["daemon"]["count"] == pytest.approx(1e8, rel=0.1)
    for key in (("inside-l3", "l3-misses"), ("beyond-l3", "l3-misses"), ("beyond-tlb", "dtlb-walks")):
        assert checked[key]["verdict"] == "unavailable"
        assert "is not among those" in checked[key]["cold"]["thread"]["reason"]


def test_selftest_fails_a_counter_that_is_stuck_at_zero(guest):
    guest.write("/etc/pmud/events.d/stuck.conf", "[event dtlb-walks]\ncpus = any\nevent = r777\n")
    result = guest.run("pmctl selftest inside-tlb", status=1)
    assert "0 FAIL" in result.stdout and "stays at zero" in result.stdout


def test_selftest_does_not_blame_a_counter_that_rivals_hold(guest):
    result = guest.run("rival 0 pinned 1 6 pmctl selftest compute --cpu 0 --json")
    assert "got no counter" in verdicts(result)[INSTRUCTIONS]["warm"]["thread"]["reason"]


def test_selftest_keeps_within_its_cgroups_memory(guest):
    result = guest.run("""
        echo +memory >/sys/fs/cgroup/cgroup.subtree_control
        mkdir /sys/fs/cgroup/small
        echo 100M >/sys/fs/cgroup/small/memory.max
        sh -c 'echo $$ >/sys/fs/cgroup/small/cgroup.procs; exec pmctl selftest faults beyond-tlb --json'
        rmdir /sys/fs/cgroup/small
    """)
    faults, beyond_tlb = json.loads(result.stdout)["workloads"]
    assert faults["verdict"] == "pass" and "it needs 256 MiB" in beyond_tlb["skipped"]


def test_doctor_names_paranoid_3_for_a_user_with_only_cap_perfmon_and_its_fix_works(guest):
    found = findings(guest.run(f"{WITH_PERFMON} pmctl doctor --json", status=1))
    [problem] = [finding for each in found.values() for finding in each if finding["severity"] == "problem"]
    assert "kernel.perf_event_paranoid=3" in problem["finding"] and "CAP_PERFMON is not enough" in problem["finding"]
    assert guest.run("cat /proc/sys/kernel/perf_event_paranoid").stdout == "3\n"

    setting = re.search(r"echo (\S+) \|", problem["fix"])[1]
    assert "Nothing stops counting" in guest.run(f"sysctl -qw {setting}; {WITH_PERFMON} pmctl doctor").stdout


def test_list_tells_working_unsupported_and_denied_apart(guest):
    def states(user):
        items = json.loads(guest.run(f"{user} pmctl list --json").stdout)["items"]
        return [next(item["state"] for item in items if item["name"] == name)
                for name in ("instructions", "LLC-load-misses", "l3-misses")]
    assert states("") == ["works", "unsupported", "unsupported"]
    assert states(WITH_PERFMON) == ["denied", "denied", "unsupported"]


def test_a_raw_code_that_would_read_zero_comes_with_a_warning(guest):
    assert "It may open and read 0" in guest.run("pmctl explain r37").stdout
    assert "It may open and read 0" not in guest.run("pmctl explain r8").stdout


def test_a_tracepoint_is_listed_and_counted(guest):
    guest.run("test -d /sys/kernel/tracing/events || mount -t tracefs tracefs /sys/kernel/tracing")
    assert re.search(r"sched:sched_process_exec +works", guest.run("pmctl list sched:sched_process_exec").stdout)
    result = guest.run("pmctl stat --task --json -e sched:sched_process_fork -- sh -c 'loop 0 9; loop 0 9; exit 0'")
    assert events_of(result)["sched:sched_process_fork"]["count"] == 2


def test_stat_task_counts_a_loop_and_gives_its_ipc(guest):
    guest.run("echo 2 >/proc/sys/kernel/perf_event_paranoid")
    result = guest.run(f"{AS_NOBODY} pmctl stat --task --json -- {LOOP}")
    assert events_of(result)["instructions"]["count"] == pytest.approx(2e8, rel=0.001)
    [ipc] = json.loads(result.stdout)["metrics"]
    assert (ipc["metric"], ipc["value"]) == ("ipc", pytest.approx(1, rel=0.01))


def test_stat_task_names_paranoid_3(guest):
    assert "perf_event_paranoid=3" in guest.run(f"{WITH_PERFMON} pmctl stat --task -- true", status=1).stderr


def test_stat_task_scales_what_is_multiplexed(guest):
    names = ",".join(f"armv8_pmuv3/inst_retired,name=i{index}/u" for index in range(12))
    events = events_of(guest.run(f"pmctl stat --task --json -e {names} -- {LOOP}"))
    assert len(events) == 12
    for event in events.values():
        assert event["coverage"] == pytest.approx(0.5, abs=0.1) and event["raw"] < 0.7 * event["count"]
        assert event["count"] == pytest.approx(2e8, rel=0.03)


def test_stat_task_splits_only_what_was_not_written_as_a_group(guest):
    guest.write("/etc/pmud/events.d/pair.conf", "[metric pair]\nformula = instructions:u / r8:u\n")
    crowded = "taskset -c 0 rival 0 pinned 1 5 pmctl stat --task --json -e"
    result = guest.run(f"{crowded} pair -- {LOOP}")
    assert [event["count"] for event in events_of(result).values()] == [pytest.approx(2e8, rel=0.05)] * 2
    [pair] = json.loads(result.stdout)["metrics"]
    assert pair["value"] == pytest.approx(1, rel=0.1) and pair["estimated"] and "take turns" in result.stdout

    event = events_of(guest.run(f"{crowded} '{{instructions:u,r8:u}}' -- {LOOP}"))["r8:u"]
    assert event["count"] is None and "never got a counter" in event["note"]


def test_stat_task_pins_what_a_cpus_groups_would_keep_waiting(guest):
    result = guest.run(f"taskset -c 0 rival 0 flexible 1 5 pmctl stat --task --json -e '{{instructions:u,r8:u}}' "
                       f"-- {LOOP}")
    assert [event["count"] for event in events_of(result).values()] == [pytest.approx(2e8, rel=0.001)] * 2
    assert "pinned" in result.stdout


@pytest.mark.parametrize("pmu, cpu", [("arm_n1", "0x410fd0c0"), ("arm_n2", "0x410fd490"), ("arm_v1", "0x410fd400"),
                                      ("arm_v2", "0x410fd4f0")])
def test_libpfm_agrees_with_the_arm_tables(guest, pmu, cpu):
    events = {name for name, keys in shipped_sections("event") if "libpfm" in keys and "neoverse" in keys["cpus"]}
    ours = [code for event in sorted(events) for code in explain(event, cpu)["codes"] if code.get("libpfm")]
    names = ",".join(f"{pmu}::{code['libpfm']}" for code in ours)
    # QEMU has none of these events, so each comes back with a note that gives its code.
    theirs = events_of(guest.run(f"LIBPFM_FORCE_PMU={pmu} pmctl stat --task --json -e {names} -- true"))
    assert len(ours) >= 7
    assert [re.search(r"the event (0x\w+)", event["note"])[1] for event in theirs.values()] == \
        [code["config"] for code in ours]
