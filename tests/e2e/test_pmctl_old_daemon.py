"""stat -- CMD against a daemon that knows no fresh readings, as between an upgrade and the restart."""

import json

import pytest

from harness import wait_for
from harness.relay import Relay
from harness.varlink import VarlinkError


@pytest.mark.parametrize("ages_us", [(0, 0), (200_000, 0), (0, 200_000)], ids=["fresh", "old start", "old end"])
def test_it_gives_a_count_only_from_readings_that_enclose_the_run(pmud, ages_us):
    daemon = pmud("--interval", "100ms")
    wait_for(lambda: len(daemon.history(events=["page-faults"])[1]) > 3, "some history")
    ages = iter(ages_us)

    def refuse_fresh(method, parameters):
        if "fresh" in parameters:
            raise VarlinkError("org.varlink.service.InvalidParameter", {"parameter": "fresh"})
        if method == "Totals":
            parameters["fresh"] = True  # so that only this test makes a reading old

    def age_reading(method, reply):
        if method == "Totals":
            reply["clock_us"] -= next(ages)
            for entry in reply["events"] + reply["metrics"]:
                del entry["epoch"], entry["unmeasured_seconds"]

    with Relay(daemon, refuse_fresh, age_reading) as relay:
        counts = json.loads(relay.pmctl("stat", "--json", "-e", "page-faults", "--", "sleep", "0.3").stdout)
    event, = counts["events"]
    assert counts["elapsed_seconds"] >= 0.3 and "older" in counts["notes"][0]
    if any(ages_us):
        assert event["count"] is None and "do not enclose the run" in event["note"]
    else:
        assert event["count"] > 0
