"""A few of the trials that `make findings` runs by the hundred."""

import pytest

from findings.accuracy import first_finding, run_trials
from harness.build import program


@pytest.mark.once
def test_the_true_cause_is_first_on_noisy_servers():
    trials = run_trials(program("findings-trials"), "incidents", 0, 8)
    assert [trial["seed"] for trial in trials if not first_finding(trial)] == []
    assert {(trial["kind"], bool(trial["victims"])) for trial in trials} == {
        (kind, has_victims) for kind in ("burst", "step") for has_victims in (True, False)}


@pytest.mark.once
def test_a_noisy_server_falls_silent_once_it_has_been_learned():
    trial, = run_trials(program("findings-trials"), "quiet", 0, 1, 0.2)
    assert trial["findings_after_3_hours"] > 5 and len(trial["findings"]) <= 1
