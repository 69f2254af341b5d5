"""pmctl add and drop: more events for a while, with no file read."""

import json
import threading

import pytest

from harness import machines
from harness.truth import NeverFalls, assert_counts_from_now, column, coverage, fresh, history_sum, named, recent
from harness.workload import STALLS


@pytest.fixture
def daemon(sim):
    daemon = sim(machines.skylake(), "--interval", "100ms", config="[daemon]\nprofiles = default")
    daemon.advance(2)
    return daemon


def event_names(daemon):
    return {event["name"] for event in daemon.status()["events"]}


def test_an_event_is_counted_for_that_long_and_its_history_stays(daemon):
    assert "sudo pmctl add major-faults" in daemon.pmctl("stat", "-e", "major-faults", status=2).stderr
    assert "did you mean 'page-faults'" in daemon.pmctl("stat", "-e", "page-fualts", status=2).stderr
    said = daemon.pmctl("add", "major-faults", "--for", "20s").stdout
    assert "Counting major-faults until" in said and "Coverage stays at 100%" in said
    assert "major-faults, until" in daemon.pmctl("status").stdout
    assert_counts_from_now(daemon, "major-faults", seconds=15)

    daemon.advance(30)
    assert "major-faults" not in event_names(daemon) and daemon.status()["additions"] == []
    assert not daemon.scrape().select("pmu_events_total", event="major-faults")
    assert history_sum(column(daemon, "major-faults", cpu=1)) == pytest.approx(20 * daemon.rate("major-faults", 1),
                                                                               rel=0.06)
    steps = json.loads(daemon.pmctl("history", "-e", "major-faults", "--by", "machine", "--json").stdout)
    assert any(row["values"]["major-faults"]["value"] for step in steps for row in step["rows"])
    assert "no longer counted" in daemon.pmctl("stat", "-e", "major-faults", status=1).stderr


def test_it_says_what_it_does_to_coverage_and_drop_undoes_that(daemon):
    never_falls = NeverFalls(daemon, may_vanish=["group=", "stall", "walk-cycles", "l3-miss-", "ref-cycles", "tsc",
                                                 "cpu-clock"])
    never_falls()
    reply = json.loads(daemon.pmctl("add", "stalls", "--json").stdout)
    assert reply["until_us"] == pytest.approx(daemon.wall_us() + 600e6, abs=1e6)
    assert set(reply["counted"]) == {"memory-stall-share", "dtlb-walk-share", "l3-miss-latency", "ghz"}
    assert reply["coverage_before"] == 1 and reply["coverage"] < 1
    daemon.advance(10)
    least = min(group["coverage"] for group in daemon.status()["groups"])
    assert least == pytest.approx(reply["coverage"], abs=0.02)
    assert recent(daemon, "dtlb-walk-share", "machine") == {"all": pytest.approx(STALLS["dtlb-walk-cycles"], rel=1e-3)}
    never_falls()

    daemon.pmctl("drop", "stalls")
    before = fresh(daemon)
    daemon.advance(5)
    assert {group["state"] for group in daemon.status()["groups"]} == {"counting"}
    assert coverage(never_falls()) > coverage(before)
    assert "Coverage falls from 100%" in daemon.pmctl("add", "stalls").stdout
    past = [row["value"] for row in column(daemon, "dtlb-walk-share") if row["value"] is not None]
    assert past and past == pytest.approx([STALLS["dtlb-walk-cycles"]] * len(past), rel=1e-3)


def test_no_file_is_read_and_a_reload_keeps_the_addition(daemon):
    daemon.write_config("[daemon]\nevents = minor-faults\nprofil")
    daemon.write_file("events.d/half.conf", "[event")
    daemon.pmctl("add", "{major-faults,branches}", "--for", "5s")
    daemon.pmctl("add", "l2-mpki", "--for", "1h")
    daemon.advance(7)
    assert "l2-misses" in event_names(daemon) and not {"minor-faults", "branches"} & event_names(daemon)
    assert daemon.status()["reload_error"] is None

    daemon.write_file("events.d/half.conf", "")
    daemon.reload("[daemon]\nprofiles = software")
    assert named(daemon.status()["metrics"], "l2-mpki")["available"] and "cycles" not in event_names(daemon)


@pytest.mark.parametrize("arguments, status, words", [
    (["add", "l3-mises"], 2, "did you mean 'l3-misses'"),
    (["add", "{r1,r2,r3,r4,r5}"], 2, "does not fit"),
    (["add", ","], 2, "empty"),
    (["add", "cs", "--for", "25h"], 2, "from 1s to 24h"),
    (["add", ",".join(f"r{code:x}" for code in range(1, 34))], 2, "limit of 32"),
    (["add", "l3-uncore-misses"], 1, "only AMD has this PMU"),
    (["drop", "cycles"], 2, "was not added"),
])
def test_a_refusal_names_its_cause_and_changes_nothing(daemon, arguments, status, words):
    before = daemon.groups(0)
    assert words in daemon.pmctl(*arguments, status=status).stderr
    assert daemon.groups(0) == before and daemon.status()["additions"] == []


def test_what_can_be_counted_is_and_the_rest_is_named(sim):
    said = sim(machines.zen4()).pmctl("add", "stalls", "major-faults").stdout
    assert "Counting memory-stall-share, l3-miss-latency, ghz, major-faults until" in said
    assert "Not counting dtlb-walk-share: " in said


def test_adding_again_moves_the_end_and_a_configured_event_outlasts_its_addition(daemon):
    daemon.pmctl("add", "major-faults,cycles", "--for", "3s")
    daemon.pmctl("add", "major-faults", "--for", "1m")
    daemon.advance(10)
    assert [each["name"] for each in daemon.status()["additions"]] == ["major-faults"]
    assert {"major-faults", "cycles"} <= event_names(daemon)


def test_additions_at_once_and_in_a_pause_all_come_about(daemon):
    names = ["major-faults", "minor-faults", "branches", "itlb-walks"]
    daemon.call("Pause", duration_us=3 * 10**6)
    threads = [threading.Thread(target=daemon.pmctl, args=("add", name)) for name in names]
    for thread in threads:
        thread.start()
    daemon.reload()
    for thread in threads:
        thread.join()
    assert daemon.groups(0) == [] and set(names) <= event_names(daemon)
    daemon.advance(4)
    assert_counts_from_now(daemon, "minor-faults")
