"""The times that pmctl takes and prints, across daylight saving and steps of the clock."""

import json
import re
import subprocess
from datetime import datetime

import pytest

from harness import environment, machines, program, wait_for
from harness.readings import csv_rows
from harness.relay import Relay
from harness.terminal import Terminal

BERLIN = {"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}
UTC = {"TZ": "UTC0"}


def set_clock(daemon, time):
    daemon.step_wall_clock(datetime.fromisoformat(time + "+00:00").timestamp() - daemon.wall_us() / 1e6)


def start_with_history(sim, hours, now):
    daemon = sim(machines.no_pmu(), "--interval", "10s")
    daemon.advance(hours * 3600)
    set_clock(daemon, now)
    return daemon


def assert_range(daemon, arguments, start, end, env):
    """To the minute, which is how finely old history is kept."""
    result = daemon.pmctl("history", "--csv", "--by", "machine", "-e", "page-faults", *arguments, env=env)
    rows = csv_rows(result.stdout)
    for row, expected in (rows[0], start), (rows[-1], end):
        assert abs((datetime.fromisoformat(row["time"][:-1]) - datetime.fromisoformat(expected)).total_seconds()) < 95


def test_ranges_by_day_by_clock_and_around_a_moment(sim):
    daemon = start_with_history(sim, 20, "2025-06-02T12:00")
    assert_range(daemon, ["--since", "yesterday", "--until", "today"], "2025-06-01T16:00", "2025-06-02T00:00", UTC)
    assert_range(daemon, ["--since", "11:00", "--until", "12:05"], "2025-06-02T11:00", "2025-06-02T12:00", UTC)
    assert_range(daemon, ["--at", "yesterday 18:00"], "2025-06-01T17:55", "2025-06-01T18:05", UTC)
    report = json.loads(daemon.pmctl("report", "--json", "--at", "09:00", env=UTC).stdout)
    assert [(part["start_us"], part["end_us"]) for part in report["ranges"]] == [(1748854500e6, 1748855100e6)]

    for arguments, status, words in [
            (["--at", "2d"], 1, "the history begins at 2025-06-01"), (["--at", "today 13:00"], 2, "still to come"),
            (["--at", "1h", "--since", "2h"], 2, "--since does not go with --at"),
            (["--since", "11:00", "--until", "10:00"], 2, "is not before --until (2025-06-02 10:00:00 UTC)")]:
        assert words in daemon.pmctl("history", *arguments, env=UTC, status=status).stderr


def test_the_repeated_hour_is_told_apart(sim):
    daemon = start_with_history(sim, 3, "2025-10-26T01:30")
    assert_range(daemon, ["--since", "02:45"], "2025-10-26T00:45", "2025-10-26T01:30", BERLIN)
    lines = daemon.pmctl("history", "--since", "2h", "--step", "20m", env=BERLIN).stdout.splitlines()
    hours = [re.sub(r":\d\d:\d\d", "", line.split()[0]) for line in lines[1:]]
    assert list(dict.fromkeys(hours)) == ["01+0200", "02+0200", "02+0100"]
    assert len({len(line) for line in lines}) == 1
    with Terminal(program("pmctl"), "--socket", daemon.socket, "top", "--at", "02:10 CEST", env=BERLIN) as screen:
        screen.expect(r"from 02:(09|10):\S+\+0200")


def test_a_live_view_says_when_the_clock_goes_back(sim):
    daemon = sim(machines.no_pmu())
    command = [program("pmctl"), "--socket", daemon.socket, "stat", "-n", "8", "-e", "page-faults"]
    with open(daemon.directory / "lines", "w+") as lines, \
            subprocess.Popen(command, stdout=lines, stderr=subprocess.PIPE, text=True, env=environment()) as stat:
        wait_for(lambda: daemon.advance(0.5) or lines.tell() > 0)
        daemon.step_wall_clock(-600)
        wait_for(lambda: daemon.advance(0.5) or stat.poll() is not None)
        assert "the clock was set back by 10m" in stat.stderr.read()


@pytest.mark.parametrize("command", [["report", "--json"], ["history", "--bursts", "--json"]], ids=" ".join)
def test_a_reload_that_drops_an_event_meanwhile_is_no_failure(sim, command):
    daemon = sim(machines.no_pmu(), config="[daemon]\nprofiles = none\nevents = page-faults, context-switches")
    daemon.advance(20)
    daemon.burst("page-faults", 1e7, 0.2, cpus=[1])
    daemon.advance(10)
    reloads = []

    def reload_once(method, _):
        if method != "Status" and not reloads:
            reloads.append(daemon.reload("[daemon]\nprofiles = none\nevents = page-faults"))
    with Relay(daemon, reload_once) as relay:
        answer = json.loads(relay.pmctl(*command).stdout)
    burst, = answer["ranges"][0]["bursts"] if command[0] == "report" else answer
    assert reloads and (burst["event"], burst["cpus"]) == ("page-faults", "1")


def test_history_may_reach_back_before_1970(sim):
    daemon = start_with_history(sim, 1, "1970-01-01T00:10")
    status = daemon.pmctl("status", env=UTC).stdout
    assert "up 1h" in status and re.search(r"from 1969-12-31 23:(09|10)", status), status
    assert_range(daemon, ["--since", "5m"], "1970-01-01T00:05", "1970-01-01T00:10", UTC)
    assert_range(daemon, ["--since", "23:30", "--until", "00:00"], "1969-12-31T23:30", "1970-01-01T00:00", UTC)

    daemon.set_rate("page-faults", 0)
    daemon.advance(300)
    whole = json.loads(daemon.pmctl("report", "--json", "--since", "25m", "-e", "page-faults").stdout)["ranges"][0]
    rate = daemon.truth("page-faults") / 3600
    assert whole["machine"]["whole"]["series"][0]["values"] == [[pytest.approx(rate * 20 / 25, rel=0.03)]]
