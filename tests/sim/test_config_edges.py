"""Configurations at a limit, or that say one thing twice."""

import json
import resource

import pytest

from harness import machines, program, run
from harness.simulator import SimulatedDaemon


@pytest.fixture
def check(cleanup):
    def run_check(config, status=0):
        daemon = SimulatedDaemon(machines.skylake(), config=config, listen=None)
        cleanup.callback(daemon.close)
        result = daemon.run_once("--check", status=status)
        return result.stdout + result.stderr
    return run_check


def own_metrics(count):
    return "".join(f"[metric m{i}]\nformula = page-faults * {i}\n" for i in range(count))


def test_128_metrics_of_ones_own_go_with_the_default_profile(sim, check):
    names = {metric["name"] for metric in sim(machines.skylake(), config=own_metrics(128)).status()["metrics"]}
    assert {"m0", "m127", "ipc", "l3-mpki"} <= names
    assert "pmud.conf:257: there are more than the limit of 128 metrics" in check(own_metrics(129), status=2)


def test_a_drop_in_changes_a_metric_in_whatever_case_it_names_it(sim):
    daemon = sim(machines.no_pmu(), config="[metric Mine]\nformula = page-faults",
                 files={"pmud.conf.d/x.conf": "[metric mine]\nformula = page-faults * 2"})
    assert [(metric["name"], metric["formula"]) for metric in daemon.status()["metrics"]
            if metric["name"].lower() == "mine" and metric["scope"] == "cpu"] == [("Mine", "page-faults * 2")]


def test_an_address_that_could_not_be_bound_twice_fails_the_check(check):
    assert "'127.0.0.1:09' is given twice" in check("[daemon]\nlisten = 127.0.0.1:9, 127.0.0.1:09", status=2)
    assert "overlap" in check("[daemon]\nlisten = :9, [::1]:9", status=2)
    check("[daemon]\nlisten = 127.0.0.1:9, [::1]:9, 127.0.0.1:0, 127.0.0.1:0")


def test_a_glob_that_is_too_deep_gets_a_notice(check):
    assert "can never match: it has 17 levels" in check(f"[cgroups]\nmatch = {'/*' * 17}")
    assert "can never match" not in check(f"[cgroups]\nmatch = /**{'/*' * 16}")


def test_doctor_and_the_daemon_draw_the_line_for_descriptors_alike(cleanup):
    daemon = SimulatedDaemon(machines.skylake())
    cleanup.callback(daemon.close)
    needed = 9 * len(daemon.machine.ids) + 40 + 16
    for limit in needed - 1, needed:
        def set_limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))
        result = run(program("pmctl-sim"), "doctor", "--json", "--socket", daemon.socket, env=daemon.env, status=None,
                     preexec_fn=set_limit)
        finding, = (one for one in json.loads(result.stdout)["findings"] if one["check"] == "descriptors")
        assert (finding["severity"] == "problem") == (limit < needed)
    with pytest.raises(Exception, match=f"needs {needed} descriptors"):
        limit = needed - 1
        cleanup.enter_context(SimulatedDaemon(machines.skylake(), preexec_fn=set_limit))
