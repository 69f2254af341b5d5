"""pmctl add on the real kernel, through the real opener."""

import os

from harness import wait_for
from harness.local import run_as_nobody


def counted(daemon):
    return {event["name"] for event in daemon.status()["events"] if event["state"] == "counting"}


def test_it_counts_for_a_while(pmud):
    daemon = pmud("-e", "cs")
    daemon.pmctl("add", "minor-faults", "--for", "1h")
    wait_for(lambda: daemon.scrape().sum("pmu_events_total", event="minor-faults") > 0)
    daemon.pmctl("add", "minor-faults", "--for", "1s")
    wait_for(lambda: counted(daemon) == {"cs"})
    assert "minor-faults" in daemon.pmctl("history", "-e", "minor-faults").stdout


def test_it_needs_the_right_to_pause(pmud):
    daemon = pmud("-e", "cs")
    daemon.pmctl("add", "minor-faults")
    os.chmod(daemon.directory, 0o755)
    os.chmod(daemon.socket, 0o666)
    assert "minor-faults" in run_as_nobody("--socket", daemon.socket, "status").stdout
    for arguments in (["add", "major-faults"], ["drop", "minor-faults"], ["pause"]):
        assert "sudo" in run_as_nobody("--socket", daemon.socket, *arguments, status=1).stderr
    assert counted(daemon) == {"cs", "minor-faults"}
