"""Attribution by BPF on the real drivers, with no configuration."""

import pytest

from harness.attribution import OTHER, counts_in_json
from harness.x86 import on

L3_MISSES = {"skylake": 0x20d1, "zen4": 0xdc43}
WEB, BACKUP = "/system.slice/web.service", "/system.slice/backup.service"


def history(guest, by):
    return guest.pmctl(f"history --json --by {by} -e l3-misses")


def cause_misses(guest, *jobs):
    """Each job is (cgroup, CPU, count). So many dwarf what the model counts at its steady rate meanwhile."""
    for cgroup, cpu, count in jobs:
        guest.cause(L3_MISSES[guest.machine.name], count, cpu, cgroup)
        guest.run("sleep 0.2")


@on(*L3_MISSES)
def test_misses_go_to_the_right_service_and_the_machine_is_counted_all_the_time(guest):
    guest.start_daemon()
    guest.run("sleep 0.3")
    cause_misses(guest, (WEB, 0, 200_000_000), (BACKUP, 0, 500_000_000), (WEB, 1, 100_000_000), (None, 1, 400_000_000))
    guest.run(f"rmdir /sys/fs/cgroup{BACKUP}; sleep 0.3")
    metrics = guest.scrape()
    # So that all queries see the same counts.
    guest.run("pmctl pause; sleep 0.2")

    attribution = guest.status()["attribution"]
    assert (attribution["mode"], attribution["back_offs"]) == ("bpf", 0)
    services, machine = counts_in_json(history(guest, "cgroup")), history(guest, "machine")
    assert services.keys() == {WEB, BACKUP, OTHER}
    assert (services[WEB], services[BACKUP]) == pytest.approx((3e8, 5e8), rel=0.01)
    assert sum(services.values()) == pytest.approx(counts_in_json(machine)["all"], rel=0.001)
    processes = counts_in_json(history(guest, "process"))
    del processes[OTHER]
    assert sorted(processes.values())[-4:] == pytest.approx([1e8, 2e8, 4e8, 5e8], rel=0.01)

    for cpu in (0, 1):
        times = [metrics.value(f"pmu_group_{which}_seconds_total", group="hardware", cpu=cpu)
                 for which in ("running", "enabled")]
        assert times[0] == times[1] > 1
    guest.run("pmctl resume; sleep 0.3")
    # The default profile's four, and the watchdog's.
    assert len(guest.registers(0) + guest.registers(0, "fixed")) == 5


@on(*L3_MISSES)
def test_it_stays_right_through_hotplug_a_pause_and_a_reload(guest):
    guest.start_daemon()
    guest.write("/etc/pmud/pmud.conf", "[daemon]\nevents = major-faults\n")
    for trouble in ("cd /sys/devices/system/cpu/cpu1; echo 0 >online; sleep 0.5; echo 1 >online",
                    "pmctl pause 500ms", "pmctl reload"):
        guest.run(f"{trouble}; sleep 2")
        cause_misses(guest, (WEB, 1, 200_000_000))
    assert counts_in_json(history(guest, "cgroup"))[WEB] == pytest.approx(6e8, rel=0.01)
