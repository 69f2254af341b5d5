"""Vendors' names and absent events in the daemon, against the simulator's truth."""

import json
import re

import pytest

from harness import machines, mixed_fleet, program, run
from harness.varlink import VarlinkError

MINE = "[vendor-list]\nformat = 1\nmodels = skylake-server\n[pmu cpu]\nMINE.* event=0xd1\n.MISS umask=0x20\n"


@pytest.mark.parametrize("machine, counted", [
    (machines.skylake, {"inst_retired.any_p", "MEM_LOAD_RETIRED:L3_MISS", "unc_m_cas_count.rd", "cpu/event=0x3c,any=1/",
                        "power/energy-ram/"}),
    (machines.alder_lake, {"inst_retired.any_p", "MEM_LOAD_RETIRED:L3_MISS", "topdown.bad_spec_slots", "slots",
                           "cpu_atom/event=0xc0/"}),
    (machines.zen4, set(mixed_fleet.AMD)),
    (machines.neoverse, {"l1d_cache_refill", "armv8_pmuv3/inst_retired/"}),
    (machines.no_pmu, set()),
])
def test_one_configuration_serves_every_vendor(sim, machine, counted):
    daemon = sim(machine(), config=mixed_fleet.CONFIG)
    # Whether these two work depends on the simulated msr PMU alone.
    assert mixed_fleet.counted_events(daemon.status()) - {"msr/aperf/", "smi"} == {"context-switches", *counted}


def test_an_uncore_name_counts_every_channel(sim):
    daemon = sim(machines.skylake(), "-e", "unc_m_cas_count.rd,dram-read-bytes")
    daemon.advance(2)
    page = daemon.scrape()
    by_channel = page.by("pmu", "pmu_uncore_events_total", event="unc_m_cas_count.rd")
    in_bytes = page.by("pmu", "pmu_uncore_events_total", event="dram-read-bytes")
    assert len(by_channel) == 2 and all(by_channel.values())
    assert {pmu: 64 * count for pmu, count in by_channel.items()} == pytest.approx(in_bytes, rel=1e-3)


def test_a_glob_that_matches_only_uncore_events_gets_the_advice_of_their_names(sim):
    daemon = sim(machines.skylake(), "-e", "cycles,power/energy-pkg/")
    daemon.advance(1)
    assert "power/energy-pkg/ is counted outside the cores" in \
        daemon.pmctl("history", "--by", "core", "-e", "power*", status=2).stderr


def test_a_malformed_list_is_refused_at_a_reload_and_changes_nothing(sim):
    daemon = sim(machines.skylake(), config="[daemon]\nevents = mine.miss, l3-misses",
                 files={"events.d/mine.conf": MINE})
    daemon.advance(1)
    daemon.write_file("events.d/mine.conf", MINE + ".HIT umask=four\n")
    with pytest.raises(VarlinkError, match=r"mine\.conf:7: MINE\.HIT needs a code"):
        daemon.reload()
    daemon.advance(1)
    page = daemon.scrape()
    mine, portable = (page.by("cpu", "pmu_events_total", event=name) for name in ("mine.miss", "l3-misses"))
    assert mine == portable and all(mine.values())


def test_list_tries_each_of_the_vendors_names(sim):
    items = json.loads(sim(machines.zen4()).run_local("list", "vendor", "--json").stdout)["items"]
    states = {item["name"]: item["state"] for item in items}
    assert len(states) > 450 and "untried" not in states.values()
    assert (states["ex_ret_instr"], states["umc_cas_cmd.rd"], states["local_processor_read_data_beats_cs0"]) == \
        ("works", "works", "unsupported")


@pytest.mark.parametrize("spelling, family", [
    ("software/config=2/", "pmu_events_total"), ("unc_m_cas_count.rd", "pmu_uncore_events_total"),
    ("energy-pkg", "pmu_uncore_events_total"),
])
def test_a_rule_asks_for_the_family_that_its_event_is_in(sim, spelling, family):
    daemon = sim(machines.skylake(), config="[metric m]\nformula = 2 * mine",
                 files={"events.d/mine.conf": f"[event mine]\ncpus = any\nevent = {spelling}"})
    daemon.advance(1)
    assert re.search(rf'^{family}{{.*event="mine"', daemon.scrape().text, re.MULTILINE)
    # The rules are the same on a machine that lacks the event.
    assert f'rate({family}{{event="mine"}}' in run(program("pmud"), "-c", daemon.config, "--print-rules").stdout
