"""--check, explain and the daemon agree about an event, and only a mistake in the files exits with 2."""

import json
import re

import pytest

from harness import program, run


@pytest.mark.parametrize("event, reason", [
    ("software/config=10/", "pmud only counts"),
    ("mem:0x1000:w", "pmud only counts"),
    ("sched:no_such_tracepoint", "no such tracepoint|tracefs is not mounted"),
    ("software/no-such-alias/", "has no event or field"),
])
def test_an_event_that_cannot_count_has_one_reason(pmud, pmctl, event, reason):
    daemon = pmud("-e", f"page-faults,{event}")
    events = {each["name"]: each for each in daemon.status()["events"]}
    assert events["page-faults"]["state"] != "unsupported"
    assert events[event]["state"] == "unsupported" and re.search(reason, events[event]["reason"])

    [code] = json.loads(pmctl("explain", "--json", event).stdout)["codes"]
    assert (code["state"], code["reason"]) == ("unsupported", events[event]["reason"])
    assert events[event]["reason"] in run(program("pmud"), "--check", "-c", "/dev/null", "-e", event).stdout


def test_a_read_error_is_no_mistake_in_the_file():
    """Reading the start of a process's memory fails with EIO."""
    assert "Input/output error" in run(program("pmud"), "--check", "-c", "/proc/self/mem", status=1).stderr
