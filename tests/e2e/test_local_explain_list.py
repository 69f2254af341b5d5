"""pmctl explain and list, and event tables that a user adds."""

import json
import re
import textwrap

import pytest

from harness import ROOT, may_count
from harness.local import HAS_PMU, PARANOID, explain, run_as_nobody

needs_privilege = pytest.mark.skipif(not may_count(), reason="counting on all CPUs needs root or CAP_PERFMON")


@pytest.fixture
def table(tmp_path):
    """Writes a table, and gives the arguments that load it."""
    def write(text):
        (tmp_path / "mine.conf").write_text(textwrap.dedent(text))
        return "--tables", tmp_path
    return write


def items(result):
    return {item["name"]: item for item in json.loads(result.stdout)["items"]}


def test_explain_gives_meaning_caveats_encoding_and_source(pmctl):
    text = pmctl("explain", "l3-misses:u", "--cpu-model", "GenuineIntel-6-8F").stdout
    for line in ("CPU +Intel Sapphire Rapids", "Encoding +type=4,config=0x20d1,exclude_kernel",
                 "Vendor name +MEM_LOAD_RETIRED.L3_MISS", "Counts +Retired load", "Leaves out +Stores",
                 "Source +Linux 7.3", "Verified +no: never run on hardware"):
        assert re.search(f"^{line}", text, re.MULTILINE), line


@pytest.mark.parametrize("cpu, words", [("AuthenticAMD-25-11", "L2, not L3"), ("0x410fd0c0", "L1 data cache")])
def test_explain_warns_of_a_misleading_generic_name(cpu, words):
    assert words in explain("cache-misses", cpu)["codes"][0]["caveat"]


def test_explain_gives_a_metrics_formula_for_the_cpu():
    assert explain("topdown-retiring-share", "AuthenticAMD-26-2")["formula"] == "topdown-retiring / (8 * cycles)"
    assert "pipeline slots" in explain("topdown-retiring-share", "AuthenticAMD-25-1")["unavailable"]


@pytest.mark.parametrize("arguments, words", [
    (["l3-mises"], "did you mean 'l3-misses'?"),
    (["topdwon"], "did you mean 'topdown'?"),
    (["cycles:x"], "unknown modifier"),
    (["cycles", "--cpu-model", "skylake"], "is not a CPU model"),
    (["msr/tsc/", "--cpu-model", "GenuineIntel-6-55"], "only on the machine itself"),
    (["cycles", "--tables", "/nonexistent"], "no directory"),
    (["\x1b[2J"], "\\x1b[2J"),
])
def test_explain_names_a_mistake(pmctl, arguments, words):
    assert words in pmctl("explain", *arguments, status=2).stderr


@pytest.mark.parametrize("typed, meant", [
    ("topdwon", "topdown"),  # libpfm4 has TOPDOWN for Ice Lake.
    ("dtlb-walks-pk", "dtlb-walks-pki"),  # The event dtlb-walks is near too.
    ("branchess", "branches"),  # So is the profile branch.
])
def test_explain_suggests_the_nearest_of_events_metrics_and_profiles(pmctl, typed, meant):
    assert f"did you mean '{meant}'?" in pmctl("explain", typed, status=2, env={"LIBPFM_FORCE_PMU": "icx"}).stderr


def test_a_users_table_can_add_a_model_to_a_shipped_set(table):
    arguments = table("[cpu zen5]\nmatch = AuthenticAMD-27-*")
    assert explain("l3-misses", "AuthenticAMD-27-1", *arguments)["codes"][0]["config"] == "0xdc43"
    assert explain("l3-misses", "AuthenticAMD-26-2", *arguments)["codes"][0]["config"] == "0xdc43"


def test_a_users_entry_wins_but_a_fallback_does_not(table):
    arguments = table("""
        [event l3-misses]
        cpus = zen4
        event = r4843
        [event dtlb-walks]
        cpus = any
        unavailable = not here
        fallback = yes
    """)
    assert explain("l3-misses", "AuthenticAMD-25-11", *arguments)["codes"][0]["config"] == "0x4843"
    assert explain("dtlb-walks", "AuthenticAMD-25-11", *arguments)["codes"][0]["config"] == "0xf045"
    assert explain("dtlb-walks", "GenuineIntel-6-3E", *arguments)["codes"][0]["unavailable"] == "not here"


def test_the_manuals_example_table_works(table):
    arguments = table(re.search(r"```ini\n(.*?)```", (ROOT / "docs/event-tables.md").read_text(), re.DOTALL)[1])
    assert explain("dram-fills", "AuthenticAMD-25-11", *arguments)["codes"][0]["config"] == "0x4843"
    assert explain("dram-fills-pki", "AuthenticAMD-25-11", *arguments)["events"] == ["dram-fills", "instructions"]
    assert explain("dram", "AuthenticAMD-25-11", *arguments)["metrics"] == ["dram-fills-pki", "ipc"]


@pytest.mark.parametrize("text, words", [
    ("[table]\nformat = 2", "mine.conf:2: format: this version reads format 1"),
    ("[cpu x]", "mine.conf:1: [cpu x] has no 'match'"),
    ("[event x]\nevent = r1", "mine.conf:1: [event x] needs 'cpus'"),
    ("[event x]\ncpus = any", "either 'event' or 'unavailable'"),
    ("[event x]\ncpus = zenn4\nevent = r1", "did you mean 'zen4'?"),
    ("[event x]\ncpus = any\nevent = r1\nscale = 0", "mine.conf:4: scale:"),
    ("[event a/b]", "has a space or one of"),
    ("[metric x]\nformula = a /", "mine.conf:2: formula: expected"),
])
def test_a_mistake_in_a_table_has_its_line_and_cause(pmctl, table, text, words):
    assert words in pmctl("explain", "cycles", *table(text), status=1).stderr


def test_a_bad_spelling_in_a_table_points_to_the_table(pmctl, table):
    result = pmctl("explain", "x", *table("[event x]\ncpus = any\nevent = cycels"), status=2)
    assert "mine.conf:1: unknown event 'cycels'" in result.stderr


@needs_privilege
def test_list_tries_every_generic_event(pmctl):
    listed = items(pmctl("list", "--json"))
    by_kind = {kind: [item for item in listed.values() if item["kind"] == kind] for kind in ("hardware", "cache")}
    assert (len(by_kind["hardware"]), len(by_kind["cache"])) == (10, 42)
    assert listed["page-faults"]["state"] == "works"
    assert all(item["reason"] for item in listed.values() if item["state"] == "unsupported")
    assert not [name for name, item in listed.items() if "unknown event" in (item.get("reason") or "")]
    for name in ("cycles", "ipc"):
        assert listed[name]["state"] == ("works" if HAS_PMU else "unsupported")
        assert HAS_PMU or "no hardware PMU" in listed[name]["reason"]


@pytest.mark.parametrize("pattern, names", [
    ("DTLB-store-", {"dtlb-store-walks", "dTLB-store-misses"}),
    ("m??or-faults", {"minor-faults", "major-faults"}),
    ("profile", {"default", "cache", "tlb", "branch", "topdown", "topdown2", "stalls", "memory", "power", "software",
                 "node-exporter"}),
])
def test_list_takes_a_part_a_glob_or_a_kind(pmctl, pattern, names):
    assert set(items(pmctl("list", pattern, "--json"))) == names


def test_list_fails_when_nothing_matches(pmctl):
    assert "nothing matches 'no-such'" in pmctl("list", "no-such", status=1).stderr


@pytest.mark.skipif(PARANOID < 1, reason="this kernel lets everybody count")
def test_list_tells_denied_from_unsupported():
    text = run_as_nobody("list", "page-faults").stdout
    assert re.search(r"page-faults +denied \[1\]", text)
    assert re.search(r"^\[1\] +permission denied", text, re.MULTILINE)


def test_the_node_exporter_profile_has_its_30_events():
    events = explain("node-exporter", "GenuineIntel-6-55")["events"]
    encodings = {explain(event, "GenuineIntel-6-55")["codes"][0]["encoding"] for event in events}
    # node_exporter's perf_linux.go: cache | operation << 8 | result << 16.
    caches = [0x0, 0x10000, 0x100, 0x10001, 0x2, 0x10002, 0x102, 0x10102, 0x3, 0x10003, 0x103, 0x10103, 0x4, 0x10004,
              0x5, 0x10005]
    assert encodings == {f"type={type_},config={config:#x}" for type_, configs in
                         ((0, [0, 1, 2, 3, 4, 5, 7, 8, 9]), (1, [2, 3, 4, 5, 6]), (3, caches)) for config in configs}
