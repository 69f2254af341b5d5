"""Hotplug, rivals and the NMI watchdog, on the real drivers."""

import pytest

from harness.truth import NeverFalls
from harness.x86 import CYCLES, INSTRUCTIONS, on, rate_of

CPU1_ONLINE = "/sys/devices/system/cpu/cpu1/online"
EVENT, CODE = "r01b0", 0x01b0
BOTH_CPUS = pytest.approx({"0": rate_of(CODE), "1": rate_of(CODE)}, rel=0.01)


@on("skylake", "sapphire", "alder", "zen2", "zen4")
def test_an_offline_cpu_is_a_gap_and_counts_again_when_it_is_back(guest):
    guest.start_daemon("-e", f"{{instructions,{EVENT}}}")
    never_falls = NeverFalls(guest)
    guest.run("sleep 0.3")
    never_falls()
    guest.run(f"echo 0 >{CPU1_ONLINE}; sleep 1.5")
    cells = guest.cells(events=EVENT)[EVENT]
    assert (cells["0"]["value"], cells["1"]["value"], cells["1"]["gap"]) == \
        (pytest.approx(rate_of(CODE), rel=0.01), None, "offline")
    never_falls()
    guest.run(f"echo 1 >{CPU1_ONLINE}; sleep 2")
    assert guest.rates(EVENT) == BOTH_CPUS
    never_falls()


@on("icelake", "zen5")
def test_a_cpu_that_goes_and_returns_between_two_ticks_is_reopened(guest):
    guest.start_daemon("-e", f"{{instructions,{EVENT}}}")
    guest.run(f"""
        read -r pid </tmp/pmud.pid
        kill -STOP $pid; echo 0 >{CPU1_ONLINE}; echo 1 >{CPU1_ONLINE}; kill -CONT $pid
        sleep 2
    """)
    assert guest.rates(EVENT) == BOTH_CPUS
    assert guest.scrape().value("pmud_reopens_total") > 0


@on("skylake", "zen4")
def test_a_pinned_rival_starves_one_cpu_for_as_long_as_it_stays(guest):
    guest.start_daemon("-e", f"{{instructions,{EVENT}}}")
    # On AMD the watchdog has one of the general counters.
    rival = guest.start_rival(1, guest.machine.general - (guest.machine.fixed == 0), pinned=True)
    guest.run("sleep 3")
    cells = guest.cells(events=EVENT)[EVENT]
    assert cells["0"]["coverage"] == 1 and cells["1"]["value"] is None and cells["1"]["gap"] in ("starved", "pending")
    guest.run(f"kill {rival}; sleep 2")
    assert guest.rates(EVENT) == BOTH_CPUS


@on("sapphire", "zen4")
def test_beside_a_flexible_rival_counts_are_scaled_to_the_truth(guest):
    guest.start_daemon("-e", f"{{instructions,{EVENT}}}")
    guest.start_rival(1, guest.machine.general - (guest.machine.fixed == 0))
    guest.run("sleep 0.5")
    cell = guest.cells(events=EVENT, seconds=2)[EVENT]["1"]
    assert (cell["value"], cell["coverage"]) == (pytest.approx(rate_of(CODE), rel=0.02), pytest.approx(0.5, abs=0.05))


@on("skylake", "zen4")
def test_a_pause_leaves_only_the_watchdog_on_the_counters(guest):
    def in_use():
        return len(guest.registers(0) + guest.registers(0, "fixed"))

    guest.start_daemon()
    assert in_use() == 5
    guest.run("pmctl pause")
    assert in_use() == 1
    guest.run("pmctl resume; sleep 0.5")
    assert in_use() == 5 and guest.rates("cycles") == pytest.approx({"0": CYCLES, "1": CYCLES}, rel=0.01)


@on("zen4")
def test_a_group_that_fills_the_counters_runs_only_once_the_watchdog_is_off(guest):
    guest.start_daemon("-e", f"{{instructions,{EVENT},r02b0,r04b0,r08b0,r10b0}}")
    guest.run("sleep 3")
    assert set(guest.scrape().by("state", "pmu_event_info")) == {"starved"}
    guest.set_watchdog(False)
    guest.run("sleep 2")
    assert guest.rates("instructions") == pytest.approx({"0": INSTRUCTIONS, "1": INSTRUCTIONS}, rel=0.01)
