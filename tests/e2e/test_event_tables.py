"""The shipped event tables, against the vendors' codes, libpfm4 and the manual. See also compare-with-kernel.py."""

import json
import platform
import re

import pytest

from harness import ROOT
from harness.local import explain, shipped_sections

pytestmark = pytest.mark.once

EVENTS = ["l3-misses", "l3-accesses", "l2-misses", "dtlb-walks", "dtlb-store-walks", "itlb-walks",
          "remote-dram-accesses"]
# In the order of EVENTS, as unit mask and event code of the vendors' lists. None: the CPU has no such event.
XEON = [0x20d1, 0x10d1, 0x10d1, 0x0e08, 0x0e49, 0x0e85, 0x02d3]
CLIENT = [*XEON[:-1], None]
GOLDEN_COVE_XEON = [0x20d1, 0x10d1, 0x10d1, 0x0e12, 0x0e13, 0x0e11, 0x02d3]
GRACEMONT = [0x80d1, 0x10d1, 0x10d1, 0x0e08, 0x0e49, 0x0e85, None]
P_CORE = [*GOLDEN_COVE_XEON[:-1], None]
CRESTMONT = [0x02d4, 0x80d1, 0x80d1, 0x0e08, 0x0e49, 0x0e85, None]
ZEN4 = [0xdc43, 0xde43, 0x0864, 0xf045, None, 0x0f85, 0x4043]
# (CPU ids, the codes of each core type). The AMD ids are the ends of each range and the models that are sold.
VENDOR_CODES = {
    "haswell-and-broadwell": ("GenuineIntel-6-{3D,47,3C,45,46}", [CLIENT]),
    "haswell-and-broadwell-server": ("GenuineIntel-6-{4F,56,3F}", [[*XEON[:-1], 0x04d3]]),
    "skylake-to-tigerlake": ("GenuineIntel-6-{4E,5E,8E,9E,A5,A6,7D,7E,A7,8C,8D}", [CLIENT]),
    "skylake-to-icelake-server": ("GenuineIntel-6-{55-4,55-7,55-B,6A,6C}", [XEON]),
    "sapphire-to-granite-rapids": ("GenuineIntel-6-{8F,CF,AD,AE}", [GOLDEN_COVE_XEON]),
    "sierra-and-clearwater-forest": ("GenuineIntel-6-{AF,DD}", [[0xffd3, *CRESTMONT[1:-1], 0x02d3]]),
    "grand-ridge": ("GenuineIntel-6-{B6}", [[0xffd3, *CRESTMONT[1:]]]),
    "alder-and-raptor-lake": ("GenuineIntel-6-{97,9A,B7,BA,BF}", [P_CORE, GRACEMONT]),
    "meteor-and-arrow-lake": ("GenuineIntel-6-{AA,AC,B5,C6}", [P_CORE, CRESTMONT]),
    "arrow-lake-h": ("GenuineIntel-6-{C5}", [P_CORE, CRESTMONT, CRESTMONT]),
    "lunar-lake": ("GenuineIntel-6-{BD}", [P_CORE, [None, None, *CRESTMONT[2:]]]),
    "panther-lake": ("GenuineIntel-6-{CC,D5,E5}", [P_CORE, [0xffd3, *CRESTMONT[1:]]]),
    "alder-lake-n": ("GenuineIntel-6-{BE}", [GRACEMONT]),
    "zen1": ("AuthenticAMD-23-{0,1,8,18,2F}", [[None, None, 0x0864, 0xf045, None, 0x0785, None]]),
    "zen2": ("AuthenticAMD-23-{30,31,60,71,90,AF}", [[0x5843, 0x5a43, 0x0864, 0xf045, None, 0x0785, 0x4043]]),
    "zen3": ("AuthenticAMD-25-{0,1,F,21,44,5F}", [[0x5c43, 0x5e43, 0x0864, 0xf045, None, 0x0f85, 0x4043]]),
    "zen4": ("AuthenticAMD-25-{10,11,1F,61,74,A0,AF}", [ZEN4]),
    "zen5": ("AuthenticAMD-26-{0,2,11,2F,44,7F}", [ZEN4]),
    "zen6": ("AuthenticAMD-26-{50,80,AF,C0,D8,EF}", [ZEN4]),
    "neoverse": ("0x{410fd0c0,413fd0c1,00000000410fd490,6d0fd490,411fd401,410fd4f1,410fd8e0}",
                 [[0x37, 0x36, 0x17, 0x34, None, 0x35, None]]),
    "neoverse-v3": ("0x{410fd840,410fd830}", [[None, None, 0x17, 0x34, None, 0x35, None]]),
    "ampereone": ("0x{c00fac30,c00fac40}", [[None, None, 0x17, 0x34, None, 0x35, None]]),
}
LIBPFM_PMUS = {
    "bdw": "GenuineIntel-6-3D", "bdw_ep": "GenuineIntel-6-4F", "skl": "GenuineIntel-6-5E", "skx": "GenuineIntel-6-55-4",
    "clx": "GenuineIntel-6-55-7", "icl": "GenuineIntel-6-7E", "icx": "GenuineIntel-6-6A", "spr": "GenuineIntel-6-8F",
    "amd64_fam17h_zen1": "AuthenticAMD-23-1", "amd64_fam17h_zen2": "AuthenticAMD-23-31",
    "amd64_fam19h_zen3": "AuthenticAMD-25-1", "amd64_fam19h_zen4": "AuthenticAMD-25-11",
}
MANUAL = (ROOT / "docs/events.md").read_text()


def configs(event, cpu):
    codes = explain(event, cpu)["codes"]
    assert all(bool(code["unavailable"]) != bool(code["config"]) and not code.get("fallback") for code in codes)
    return [code["config"] and int(code["config"], 16) for code in codes]


@pytest.mark.parametrize("family", VENDOR_CODES)
def test_each_model_has_its_vendors_codes(family):
    ids, core_types = VENDOR_CODES[family]
    prefix, endings = ids.rstrip("}").split("{")
    first, *others = [prefix + ending for ending in endings.split(",")]
    assert [configs(event, first) for event in EVENTS] == [list(codes) for codes in zip(*core_types)]
    # The entries go by the model's [cpu] section, so two events that tell the sections apart do for the rest.
    for cpu in others:
        for index in map(EVENTS.index, ("l3-misses", "itlb-walks")):
            assert configs(EVENTS[index], cpu) == [codes[index] for codes in core_types], cpu


@pytest.mark.skipif(platform.machine() != "x86_64", reason="libpfm4 has x86's tables only on x86")
@pytest.mark.parametrize("pmu", LIBPFM_PMUS)
def test_libpfm_agrees(pmctl, pmu):
    """The Arm models are compared in the vm tier."""
    compared = 0
    for event in {name for name, keys in shipped_sections("event") if "libpfm" in keys}:
        [ours] = explain(event, LIBPFM_PMUS[pmu])["codes"]
        if ours.get("libpfm"):
            theirs = pmctl("explain", "--json", f"{pmu}::{ours['libpfm']}", env={"LIBPFM_FORCE_PMU": pmu})
            assert json.loads(theirs.stdout)["codes"][0]["config"] == ours["config"], event
            compared += 1
    assert compared >= 3


@pytest.mark.parametrize("cpu, counted_as", [
    ("GenuineIntel-6-3E", ["LLC-load-misses", "dTLB-load-misses"]),
    ("AuthenticAMD-27-1", [None, "dTLB-load-misses"]),
    ("0x410fd080", ["LLC-load-misses", "armv8_pmuv3/dtlb_walk/"]),
    ("CentaurHauls-7-3B", [None, None]),
])
def test_an_unknown_cpu_gets_marked_fallbacks_and_no_raw_code(cpu, counted_as):
    codes = {event: explain(event, cpu)["codes"][0] for event in EVENTS}
    assert [codes[event].get("spelling") for event in ("l3-misses", "dtlb-walks")] == counted_as
    for code in codes.values():
        assert code["unavailable"] or (code["fallback"] and not re.fullmatch(r"r[0-9a-f]+", code["spelling"]))


def test_each_entry_says_what_it_counts_and_omits_and_its_source():
    entries = [(name, keys) for name, keys in shipped_sections("event") if "event" in keys]
    assert len(entries) > 80
    assert [name for name, keys in entries if not {"counts", "omits", "source", "verified"} <= set(keys)] == []


def manual_rows(first_heading="CPU"):
    """The rows of one of the manual's tables, by heading."""
    lines = re.search(rf"^\| {first_heading} \|.*?\n\n", MANUAL, re.MULTILINE | re.DOTALL)[0].strip().splitlines()
    headings, _, *rows = [[cell.strip(" `") for cell in line.strip("|").split("|")] for line in lines]
    return [dict(zip(headings, row, strict=True)) for row in rows]


@pytest.mark.parametrize("row", manual_rows(), ids=lambda row: row["CPU"])
def test_the_manuals_table_is_true(row):
    core_type = 2 if "low-power" in row["CPU"] else 1 if "E-core" in row["CPU"] else 0
    codes = {event: explain(event, row["Example ID"])["codes"][core_type] for event in EVENTS}
    shown = {event: "none" if code["unavailable"] else code["spelling"] if code["fallback"] else code["config"]
             for event, code in codes.items()}
    assert {event: row[event] for event in EVENTS} == shown
    assert (codes["dtlb-walks"]["cpu"] or "Other") in row["CPU"]
    assert row["Run on hardware"] == ("yes" if all(code.get("verified", True) for code in codes.values()) else "never")


def test_the_manual_has_every_model_metric_and_profile():
    with_own_codes = {cpu for name, keys in shipped_sections("event") if name == "dtlb-walks" and "fallback" not in keys
                      for cpu in keys.get("cpus", "").split(", ")}
    models = {keys["name"] for name, keys in shipped_sections("cpu") if name in with_own_codes}
    assert models == {row["CPU"] for row in manual_rows() if not row["CPU"].startswith("Other")}
    names = [name for kind in ("metric", "profile") for name, _ in shipped_sections(kind)]
    assert [name for name in names if f"`{name}`" not in MANUAL] == []


@pytest.mark.parametrize("family", VENDOR_CODES)
def test_a_top_down_formula_uses_only_events_that_its_cpu_has(family):
    cpu = re.sub(r"\{(\w[\w-]*).*", r"\1", VENDOR_CODES[family][0]).replace("0x410fd0c0", "0x410fd4f0")
    metrics = [explain(name, cpu) for name in explain("topdown", cpu)["metrics"]]
    assert [bool(metric["formula"]) for metric in metrics] == [family not in ("zen1", "zen2", "zen3", "ampereone")] * 4
    for event in {event for metric in metrics for event in metric["events"]}:
        assert not any(code["unavailable"] for code in explain(event, cpu)["codes"]), event


@pytest.mark.parametrize("row", manual_rows("Time lost on"), ids=lambda row: row["Time lost on"])
def test_a_metric_of_time_lost_has_a_value_where_the_manual_says_and_a_reason_elsewhere(row):
    for name in ("dtlb-walk-share", "memory-stall-share", "l3-miss-latency", "ghz", "topdown-memory-share"):
        metric = explain(name, row["Example ID"])
        assert metric["reading"]
        assert bool(metric["unavailable"]) == (row[name] == "none"), name
        assert "no event table" not in (metric["unavailable"] or "")
        if name == "l3-miss-latency" and not metric["unavailable"]:
            assert row[name].startswith(metric["unit"])


def test_every_arm_core_takes_its_branch_ratios_from_retired_branches():
    for cpu in ("0x410fd8e0", "0xc00fac30", "0x410fd080"):
        assert explain("branch-miss-ratio", cpu)["events"] == ["retired-branch-misses", "retired-branches"]
