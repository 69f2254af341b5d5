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


def attributing(pmud, *arguments):
    """With room for all processes and their switches, whatever else this machine does."""
    daemon = pmud(*arguments, config="[attribution]\nmax_overhead = 100%\nprocesses = 64")
    if daemon.status()["attribution"]["mode"] != "bpf":
        pytest.skip(daemon.status()["attribution"]["reason"])
    return daemon


def charged_faults(result):
    event, = (each for each in json.loads(result.stdout)["attribution"] if each["event"] == "page-faults")
    return event["charged"]


def test_the_daemon_charges_a_childs_faults_to_it(pmud):
    charged = charged_faults(attributing(pmud, "-e", "page-faults").pmctl("selftest", "attribution", "--json"))
    assert charged["verdict"] == "pass" and 4096 <= charged["count"] < 4300


def test_a_daemon_that_charges_another_count_fails(pmud):
    daemon = attributing(pmud, "-e", "software/config=0,name=page-faults/")
    charged = charged_faults(daemon.pmctl("selftest", "attribution", "--json", status=1))
    assert charged["verdict"] == "fail" and "others' work" in charged["reason"]


def test_attribution_that_is_off_is_unavailable_and_says_why(pmud):
    result = pmud("-e", "page-faults", config="[attribution]\nmode = off").pmctl("selftest", "attribution", "faults")
    assert re.search(r"page-faults .* unavailable \[1\]", result.stdout) and "mode = off" in result.stdout


def test_it_times_a_sweep_and_a_switch(pmud):
    daemon = attributing(pmud, "-e", "page-faults")
    costs = json.loads(daemon.pmctl("selftest", "costs", "--json").stdout)["costs"]
    assert costs["sweep_cpus"] == os.cpu_count()
    assert min(costs["sweep_us"], costs["switch_ns"], costs["attribution_ns"]) > 0


@pytest.mark.skipif(PARANOID <= 0, reason="this kernel lets every user count whole CPUs")
def test_without_privilege_it_says_why_it_timed_no_sweep():
    costs = json.loads(run_as_nobody("selftest", "costs", "--json", *NO_DAEMON).stdout)["costs"]
    assert costs["sweep_us"] is None and costs["sweep_reason"] and costs["switch_ns"] > 0


def test_the_text_can_be_pasted_into_a_report(pmud):
    text = pmud("-e", "page-faults").pmctl("selftest", "faults", "attribution", "costs", status=None).stdout
    assert f"Linux {os.uname().release}" in text and "pmud 0." in text and "A context switch" in text
    assert text.isascii() and "\x1b" not in text and os.uname().nodename not in text.split()


@pytest.mark.parametrize("arguments, words", [(["fualts"], "did you mean 'faults'?"),
                                              (["--cpu", "8191"], "not online")])
def test_a_mistake_is_named(pmctl, arguments, words):
    assert words in pmctl("selftest", *arguments, *NO_DAEMON, status=2).stderr
