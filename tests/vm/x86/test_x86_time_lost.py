"""The events of the profiles stalls and topdown2 reach the right registers, and their metrics have the right values."""

import pytest

from harness.x86 import CYCLES, SLOTS, on, rate_of

# The event, unit mask, edge and counter mask of a control register, with AMD's high bits of the event.
SELECTOR = 0xf_ff04_ffff
# From the vendors' lists. The model's rates ignore the counter mask, so only the registers show it.
STALLS = {
    "skylake": {"dtlb-walk-cycles": 0x100_1008, "memory-stall-cycles": 0x600_06a3, "l3-miss-wait-cycles": 0x1060,
                "l3-miss-reads": 0x10b0},
    "icelake": {"dtlb-walk-cycles": 0x100_1008, "memory-stall-cycles": 0x600_06a3},
    "sapphire": {"dtlb-walk-cycles": 0x100_1012, "memory-stall-cycles": 0x900_0947, "l3-miss-wait-cycles": 0x1020,
                 "l3-miss-reads": 0x1021},
    "zen2": {},
    "zen4": {"memory-stall-cycles": 0xa2d6},
}
STALLS["alder"] = STALLS["sapphire"]
GRACEMONT = {"dtlb-walk-cycles": 0xa005, "memory-stall-cycles": 0x0434}
# All cores, all slices, slice 3 and both threads.
SAMPLED = 3 << 56 | 3 << 48 | 3 << 46


def selected(guest, cpu):
    return {control & SELECTOR for control in guest.registers(cpu)}


def values(guest, by, row):
    return {name: cells[row]["value"] for name, cells in guest.cells(by).items() if row in cells}


@on(*STALLS)
def test_stalls(guest):
    machine, codes = guest.machine, STALLS[guest.machine.name]
    # So that nothing takes turns on Skylake's four counters, and one look shows every register.
    guest.set_watchdog(False)
    guest.start_daemon(config="[daemon]\nprofiles = stalls")
    found = values(guest, "cpu", "0")
    assert set(codes.values()) <= selected(guest, 0)
    if machine.hybrid:
        assert set(GRACEMONT.values()) <= selected(guest, 1)

    rate = {name: machine.rate_of_config(code) for name, code in codes.items()}
    expected = {f"{part}-share": rate[f"{part}-cycles"] / CYCLES
                for part in ("dtlb-walk", "memory-stall") if f"{part}-cycles" in rate}
    if "l3-miss-reads" in rate:
        expected["l3-miss-latency"] = rate["l3-miss-wait-cycles"] / rate["l3-miss-reads"]
    if machine.fixed:
        # The model's cycles and reference cycles are equal. QEMU has no APERF, which AMD's formula needs.
        expected["ghz"] = found["msr/tsc/"] / 1e9
    metrics = {name: found[name] for name in ("dtlb-walk-share", "memory-stall-share", "l3-miss-latency", "ghz")
               if name in found}
    assert metrics == pytest.approx(expected, rel=0.01)

    if machine.name == "zen2":
        assert values(guest, "machine", "all")["l3-miss-latency"] == pytest.approx(16 * 0x90 / 0x3f9a, rel=0.01)
    elif machine.name == "zen4":
        assert values(guest, "machine", "all")["l3-miss-latency"] == pytest.approx(10 * 0x3fac / 0x3fad, rel=0.01)
        assert {control & ~0xff_0000 for control in guest.registers(0, "l3")} == {SAMPLED | 0x3fac, SAMPLED | 0x3fad}


@on("sapphire")
def test_topdown2_from_the_metrics_register(guest):
    guest.start_daemon(config="[daemon]\nprofiles = topdown2")
    found = values(guest, "cpu", "0")
    expected = {"memory": 0.2, "core": 0.1, "fetch-latency": 0.15, "fetch-bandwidth": 0.05, "mispredict": 0.08,
                "machine-clear": 0.02, "heavy-ops": 0.1, "light-ops": 0.3}
    assert {part: found[f"topdown-{part}-share"] for part in expected} == pytest.approx(expected, abs=0.01)


TOPDOWN2 = {
    "icelake": {0x1400_14a3, 0x200_40a6, 0x400_04a3, 0x02a6, 0x04a6, 0x500_019c, 0x104_01c3},
    "zen4": {0xa2d6, 0x02d6, 0x1_0000_1ea0, 0x1_0600_01a0, 0x0096},
    "zen5": {0xa2d6, 0x02d6, 0x1_0000_1ea0, 0x1_0800_01a0, 0x019f},
}


@on(*TOPDOWN2)
def test_topdown2_from_general_counters(guest):
    guest.set_watchdog(False)
    guest.start_daemon(config="[daemon]\nprofiles = none\nevents = topdown-machine-clears\n"
                              "metrics = topdown-memory-share, topdown-fetch-latency-share")
    assert TOPDOWN2[guest.machine.name] <= selected(guest, 0)
    if guest.machine.name == "icelake":
        assert guest.rates("topdown-fetch-latency-share")["0"] == pytest.approx(5 * rate_of(0x19c) / SLOTS, rel=0.02)
