"""Every shipped profile on every machine: each event's code reaches a register, and its count comes back right."""

import json
import re

import pytest

from harness import program, run
from harness.x86 import BARE_METAL, CPUS, CYCLES, DRAM_WATTS, INSTRUCTIONS, PACKAGE_WATTS, on, rate_of

# From the vendors' lists: l3-misses and dtlb-walks, on CPU 0 and on CPU 1.
CODES = {"skylake": [(0x20d1, 0x0e08)] * 2, "icelake": [(0x20d1, 0x0e08)] * 2, "sapphire": [(0x20d1, 0x0e12)] * 2,
         "granite": [(0x20d1, 0x0e12)] * 2, "alder": [(0x20d1, 0x0e12), (0x80d1, 0x0e08)],
         "zen2": [(0x5843, 0xf045)] * 2, "zen4": [(0xdc43, 0xf045)] * 2, "zen5": [(0xdc43, 0xf045)] * 2,
         "guest-intel": [(0x20d1, 0x0e12)] * 2}
# The model's own work takes time, in which a group that is being switched does not count.
MULTIPLEXED = 0.05


def shipped_profiles():
    return [item["name"] for item in json.loads(run(program("pmctl"), "list", "profile", "--json").stdout)["items"]]


@on(*CODES)
def test_the_default_profile_counts_the_vendors_codes_all_the_time(guest):
    guest.start_daemon()
    cells = guest.cells()
    for cpu, (misses, walks) in enumerate(CODES[guest.machine.name]):
        expected = {"cycles": CYCLES, "instructions": INSTRUCTIONS, "l3-misses": rate_of(misses),
                    "dtlb-walks": rate_of(walks), "ipc": 1.5, "l3-mpki": 1000 * rate_of(misses) / INSTRUCTIONS}
        assert {name: cells[name][str(cpu)]["value"] for name in expected} == pytest.approx(expected, rel=1e-3)
        assert {cells[name][str(cpu)]["coverage"] for name in expected} == {1}


def raw_events(metrics):
    """(group, event, config) for each event that is given to a core's PMU by its code."""
    for labels, _ in metrics.select("pmu_event_info"):
        encoding = re.match(r"type=(\d+),config=(\w+)", labels["encoding"])
        if labels["pmu"].startswith("cpu") and encoding and int(encoding[1]) >= 4 and labels["state"] != "unsupported":
            yield labels["group"], labels["event"], int(encoding[2], 16)


@on(*BARE_METAL)
def test_each_group_of_each_profile_runs_and_reads_its_own_codes(guest):
    checked = set()
    for profile in shipped_profiles():
        guest.start_daemon(config=f"[daemon]\nprofiles = {profile}")
        guest.run("sleep 0.6")
        metrics = guest.scrape()
        guest.stop_daemon()
        states = metrics.by("state", "pmu_event_info")
        assert states.keys() <= {"counting", "multiplexed", "unsupported"}, profile
        for group, event, config in raw_events(metrics):
            running = metrics.by("cpu", "pmu_group_running_seconds_total", group=group)
            counts = metrics.by("cpu", "pmu_events_raw_total", group=group, event=event)
            assert counts, f"{profile}: {event} is not counted"
            rates = [count / running[cpu] for cpu, count in counts.items()]
            assert rates == pytest.approx([guest.machine.rate_of_config(config)] * len(rates), rel=MULTIPLEXED), \
                f"{profile}: {event}, config {config:#x}"
            checked.add(event)
    assert len(checked) >= 5


@on("icelake", "sapphire", "granite", "alder")
def test_top_down_shares_come_from_the_metrics_register(guest):
    guest.start_daemon(config="[daemon]\nprofiles = topdown")
    cells = guest.cells(events="topdown-*-share")
    shares = {name: cells[f"topdown-{name}-share"]["0"]["value"]
              for name in ("retiring", "bad-speculation", "frontend", "backend")}
    assert shares == pytest.approx({"retiring": 0.4, "bad-speculation": 0.1, "frontend": 0.2, "backend": 0.3}, abs=0.01)


@on("skylake", "zen4")
def test_power_is_in_watts(guest):
    guest.start_daemon(config="[daemon]\nprofiles = power")
    assert guest.rates("package-watts", by="socket") == pytest.approx({"0": PACKAGE_WATTS}, rel=0.01)
    if guest.machine.name == "skylake":
        assert guest.rates("dram-watts", by="socket") == pytest.approx({"0": DRAM_WATTS}, rel=0.01)


@on("zen4", "zen5")
def test_amds_l3_and_both_memory_controllers_count_once(guest):
    guest.start_daemon("-e", "l3-uncore-misses,dram-read-bytes")
    cells = guest.cells(by="machine")
    assert cells["l3-uncore-misses"]["all"]["value"] == pytest.approx(rate_of(0x0104), rel=0.01)
    assert cells["dram-read-bytes"]["all"]["value"] == pytest.approx(2 * 64 * rate_of(0x010a), rel=0.01)


@on("skylake", "zen4", "guest-amd")
def test_more_events_than_counters_are_scaled_to_the_truth(guest):
    codes = [mask << 8 | 0xb0 for mask in (1, 2, 4, 8, 16, 32, 64, 128)]
    guest.start_daemon("-e", ",".join(f"r{code:04x}" for code in codes))
    guest.run("sleep 0.5")
    cells = guest.cells(seconds=2)
    for cpu in map(str, CPUS):
        assert {code: cells[f"r{code:04x}"][cpu]["value"] for code in codes} == \
            pytest.approx({code: rate_of(code) for code in codes}, rel=MULTIPLEXED)
        assert all(0 < cells[f"r{code:04x}"][cpu]["coverage"] < 0.7 for code in codes)
