"""The machines are what the other tests take them for."""

import re

import pytest

from harness.x86 import CYCLES, INSTRUCTIONS, MACHINES, on, rate_of

DRIVERS = {"skylake": "Skylake events", "icelake": "Icelake events", "sapphire": "Sapphire Rapids events",
           "granite": "Granite Rapids events", "alder": "Alderlake Hybrid events"}


@on(*MACHINES)
def test_the_vendors_driver_runs_with_the_watchdog_on_a_counter(guest):
    log = guest.run("dmesg | grep -E 'Performance Events|generic (registers|counters)|NMI watchdog|WARNING:'; :").stdout
    assert DRIVERS.get(guest.machine.name, "PMU driver") in log and "WARNING:" not in log
    assert str(guest.machine.general) in re.findall(r"generic \w+: +(\d+)", log)
    assert len(guest.registers(0) + guest.registers(0, "fixed")) == 1


@on("skylake", "zen4")
def test_a_rate_gives_away_its_code_and_caused_events_add_to_it(guest):
    guest.start_daemon("-e", "cycles,instructions,r0001")
    cells = guest.cells()
    assert {name: cells[name]["1"]["value"] for name in ("cycles", "instructions", "r0001")} == \
        pytest.approx({"cycles": CYCLES, "instructions": INSTRUCTIONS, "r0001": rate_of(1)}, rel=0.01)
    guest.cause(1, 10**9, cpu=1, cgroup="/a.service")
    guest.run("sleep 0.2")
    assert guest.scrape().by("cpu", "pmu_events_total", event="r0001") == pytest.approx({"0": 0, "1": 1e9}, abs=1e6)
