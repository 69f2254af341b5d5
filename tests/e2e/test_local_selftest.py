"""pmctl selftest on this kernel. Hardware counters are in the vm tier."""

import json
import os
import re

import pytest

from harness import may_count
from harness.local import HAS_PMU, NO_DAEMON, PARANOID, run_as_nobody, verdicts

pytestmark = pytest.mark.skipif(PARANOID > 2 and not may_count(), reason="this user may open no counter")

FAULTS = ("faults", "page-faults")
CPU = max(os.sched_getaffinity(0))


def redefine_page_faults(directory, lines):
    (directory / "wrong.conf").write_text(f"[event page-faults]\ncpus = any\n{lines}\n")
    return "--tables", directory


@pytest.mark.skipif(HAS_PMU, reason="with a PMU, the verdicts are this hardware's and not the program's")
def test_without_a_pmu_faults_pass_and_the_rest_is_unavailable(pmctl):
    result = pmctl("selftest", "--json", *NO_DAEMON)
    checked, report = verdicts(result), json.loads(result.stdout)
    assert checked.pop(FAULTS)["verdict"] == "pass" and report["read_ns"] > 0
    assert {workload for workload, _ in checked} == {"compute", "branches", "inside-l3", "beyond-l3", "inside-tlb",
                                                     "beyond-tlb"}
    for event in checked.values():
        assert event["verdict"] == "unavailable" and event["cold"]["thread"]["count"] is None
    if report["l3_bytes"]:
        sizes = {workload["name"]: workload["bytes"] for workload in report["workloads"]}
        assert sizes["inside-l3"] * 16 <= report["l3_bytes"] == sizes["beyond-l3"] / 4


def test_it_shows_progress_and_expected_against_counted(pmctl):
    text = pmctl("selftest", "faults", "--cpu", CPU, *NO_DAEMON).stdout
    for line in (f"CPU +{CPU}:", r"\[1/1\] faults", r" +page-faults +cold +4.01k to 4.18k +4.1\dk pass",
                 r" +page-faults +warm +0 to 81.9 +\S+ pass", "One counter read .* ns", "1 passed, 0 failed"):
        assert re.search(f"^{line}", text, re.MULTILINE), line


@pytest.mark.skipif(PARANOID > 2, reason="this kernel gives other users no counter")
def test_it_needs_no_privilege():
    assert verdicts(run_as_nobody("selftest", "faults", "--json", *NO_DAEMON))[FAULTS]["verdict"] == "pass"


@pytest.mark.parametrize("definition, words", [
    ("event = emulation-faults", "stays at zero"),
    ("event = minor-faults\nscale = 0.9", "too few"),
    ("event = minor-faults\nscale = 1.1", "too many"),
])
def test_a_counter_that_is_stuck_or_wrong_fails(pmctl, tmp_path, definition, words):
    result = pmctl("selftest", "faults", "--json", *NO_DAEMON, *redefine_page_faults(tmp_path, definition), status=1)
    event = verdicts(result)[FAULTS]
    assert event["verdict"] == "fail" and words in event["cold"]["thread"]["reason"]


def test_checking_nothing_is_no_success(pmctl, tmp_path):
    result = pmctl("selftest", "faults", *NO_DAEMON, *redefine_page_faults(tmp_path, "unavailable = gone"), status=1)
    assert "Nothing could be checked" in result.stdout


def test_the_daemons_count_is_checked_too(pmud):
    result = pmud("-e", "page-faults").pmctl("selftest", "faults", "--json", "--cpu", CPU)
    daemons = verdicts(result)[FAULTS]["cold"]["daemon"]
    assert daemons["verdict"] == "pass" and daemons["count"] >= 4096
    assert json.loads(result.stdout)["daemon_sweep_us"] != 0


def test_a_daemon_that_counts_zero_fails(pmud):
    result = pmud("-e", "software/config=8,name=page-faults/").pmctl("selftest", "faults", "--json", status=1)
    cold = verdicts(result)[FAULTS]["cold"]
    assert (cold["thread"]["verdict"], cold["daemon"]["verdict"]) == ("pass", "fail")


def test_a_daemon_that_does_not_count_the_event_is_no_failure(pmud):
    daemons = verdicts(pmud("-e", "cs").pmctl("selftest", "faults", "--json"))[FAULTS]["cold"]["daemon"]
    assert daemons["verdict"] == "unavailable" and "not set to count" in daemons["reason"]


@pytest.mark.parametrize("arguments, words", [(["fualts"], "did you mean 'faults'?"),
                                              (["--cpu", "8191"], "not online")])
def test_a_mistake_is_named(pmctl, arguments, words):
    assert words in pmctl("selftest", *arguments, *NO_DAEMON, status=2).stderr
