"""Fails each allocation and each os call in turn, once and then from there on: no crash, leak or wrong number.

Of the calls that come by one call stack, the first is failed. With FAULTS=all, every one is."""

import contextlib
import errno
import functools
import gzip
import http.client
import os

import pytest

from harness import Metrics, StartFailed, VarlinkError, machines
from harness.attribution import Pod, counts, run_process, set_switches
from harness.commands import fault_command
from harness.simulator import DaemonEnded, SimulatedDaemon
from harness.truth import NeverFalls, assert_counts_from_now, by_cpu, fresh, named

BASE = """
    [daemon]
    interval = 250ms
    profiles = default, power
    [cgroups]
    match = /*
    events = page-faults, instructions
"""
OTHER = BASE + """
    [group own]
    events = branches, msr/tsc/, sched:sched_switch
    [metric per-branch]
    formula = instructions / branches
"""
CGROUPS = {"/a": {"cpus": [0], "share": 0.5}}
POD = Pod("shop", "cart")
ERRNOS = {"allocation": errno.ENOMEM, "os": errno.EIO}
REFUSALS = (VarlinkError, EOFError, ConnectionError, http.client.HTTPException)

each_kind = pytest.mark.parametrize("kind", ERRNOS)
once_and_lasting = pytest.mark.parametrize("lasting", [pytest.param(False, id="once"),
                                                       pytest.param(True, id="lasting", marks=pytest.mark.once)])


def calls_to_fail(report):
    assert report["calls"] > 0
    return range(1, report["calls"] + 1) if os.environ.get("FAULTS") == "all" else report["firsts"]


@contextlib.contextmanager
def naming(kind, nth):
    try:
        yield
    except BaseException as error:
        error.add_note(f"with {kind} call {nth} failing")
        raise


def new_daemon(mode, *before, config=BASE):
    return SimulatedDaemon(machines.skylake(cores=1, offline=(1,)), config=config, cgroups=CGROUPS, before=before,
                           files={"pmud.conf.d/mode.conf": f"[attribution]\nmode = {mode}"})


def blocks_left(daemon):
    """What was never freed. Libraries keep some blocks, so a run without a fault sets the bar."""
    if daemon.process:
        daemon.stop()
    return daemon.report()["use"]["heap_blocks"]


def true_work(daemon):
    return daemon.truth("instructions", cgroup="/a")


def check_recovery(daemon, never_falls):
    """Gives what it says that it counts, which a fault must not have changed."""
    daemon.advance(12)
    metrics = never_falls(fresh(daemon))
    for event in ("instructions", "l3-misses", "page-faults"):
        counts = by_cpu(metrics, event)
        assert counts.keys() == daemon.workload.online
        assert all(0 < count <= 1.001 * daemon.truth(event, cpu) for cpu, count in counts.items())
    assert metrics.by("event", "pmu_cgroup_events_total", cgroup="/a").keys() == {"page-faults", "instructions"}
    total, truth = metrics.value("pmu_cgroup_events_total", cgroup="/a", event="instructions"), true_work(daemon)
    assert total <= 1.001 * truth
    assert_counts_from_now(daemon, "l3-misses", cpus=daemon.workload.online, seconds=1, rel=0.02)
    gain = fresh(daemon).value("pmu_cgroup_events_total", cgroup="/a", event="instructions") - total
    assert gain == pytest.approx(true_work(daemon) - truth, rel=0.02)
    return {name: set(metrics.samples[name]) for name in ("pmu_event_info", "pmu_cpu_info", "pmu_metric_info",
                                                          "pmu_uncore_events_total", "pmu_cgroup_events_total")}


@pytest.mark.once
@each_kind
@pytest.mark.parametrize("mode, lasting", [("bpf", False), ("bpf", True), ("perf", False)])
def test_start(mode, kind, lasting):
    with new_daemon(mode, fault_command(kind)) as daemon:
        report, _ = daemon.control(["fault_report"], fault_command(None))
        description = check_recovery(daemon, NeverFalls(daemon))
        bar = blocks_left(daemon)
    for nth in calls_to_fail(report):
        daemon = new_daemon(mode, fault_command(kind, nth, lasting, ERRNOS[kind]))
        with naming(kind, nth), contextlib.closing(daemon):
            try:
                daemon.start()
                daemon.control(fault_command(None))
            except (StartFailed, DaemonEnded) as failure:
                status = daemon.wait() if daemon.process else failure.status
                assert status in (1, 2) and daemon.log.startswith("pmud: "), daemon.log
            else:
                assert check_recovery(daemon, NeverFalls(daemon)) == description
            assert blocks_left(daemon) <= bar


def eventful_ticks(daemon):
    daemon.online(1)
    daemon.add_cgroup("/b", cpus=[1], share=0.5)
    daemon.advance(1.5)
    daemon.offline(1)
    daemon.online(1)
    daemon.remove_cgroup("/b")
    daemon.advance(1.5)


def pods_and_a_storm(daemon):
    """What only the BPF source meets: processes, a pod whose name comes late, and a retreat from a storm."""
    daemon.add_cgroup(POD.cgroup("app"))
    run_process(daemon, POD.cgroup("app"), "java:10", [0], 0.25)
    daemon.advance(1)
    daemon.control(*POD.log_commands("app"))
    daemon.advance(1.5)
    run_process(daemon, POD.cgroup("app"), "java:10")
    daemon.remove_cgroup(POD.cgroup("app"))
    set_switches(daemon, 10**6)
    daemon.advance(1)
    set_switches(daemon, 0)
    daemon.advance(20)


@pytest.mark.parametrize("mode, ticks", [("bpf", eventful_ticks), ("bpf", pods_and_a_storm), ("perf", eventful_ticks)])
@each_kind
@once_and_lasting
def test_tick(mode, ticks, kind, lasting):
    def run(nth):
        with naming(kind, nth), new_daemon(mode) as daemon:
            never_falls = NeverFalls(daemon)
            daemon.advance(1)
            never_falls()
            daemon.control(fault_command(kind, nth, lasting, ERRNOS[kind]))
            ticks(daemon)
            report, _ = daemon.control(["fault_report"], fault_command(None))
            assert (report["struck"] > 0) == (nth > 0)
            assert nth > 0 or (daemon.status()["attribution"]["back_offs"] > 0) == (ticks is pods_and_a_storm)
            daemon.advance(20 if ticks is pods_and_a_storm else 0)
            return report, check_recovery(daemon, never_falls)["pmu_cpu_info"], blocks_left(daemon)

    report, cpus, bar = run(0)
    for nth in calls_to_fail(report):
        assert run(nth)[1:] == (cpus, bar), f"with {kind} call {nth} failing"


def scrape(daemon):
    """An answer of 200 must be whole."""
    daemon.advance(0.125)
    response = daemon.get(headers={"Accept-Encoding": "gzip"})
    if response.status == 200:
        body = gzip.decompress(response.body) if response.getheader("Content-Encoding") else response.body
        assert {"pmu_events_total", "pmu_cgroup_info", "pmud_build_info"} <= Metrics(body.decode()).samples.keys()


def calls(daemon):
    assert named(daemon.status()["events"], "l3-misses")["state"]
    columns, slices = daemon.history(metrics=True, peaks=True, since_us=500_000)
    assert slices and all(len(piece["values"]) == len(piece["coverage"]) == len(columns) for piece in slices)
    assert named(daemon.call("Totals")["metrics"], "ipc")["counts"]


def who(daemon):
    for by in ("cgroup", "pod", "process"):
        found = counts(daemon, "instructions", by, since_us=500_000, cgroup="/*", top=1)
        assert len(found) == (1 if by == "pod" else 2) and all(count > 0 for count in found.values())


def reload(daemon):
    daemon.reload(OTHER)


def add_for_a_moment(daemon):
    daemon.call("Add", events="branch,{r1,r2},major-faults", duration_us=10**6)


@functools.cache
def description_of(mode, config):
    """From a daemon that started with this configuration, and met no fault."""
    with new_daemon(mode, config=config) as daemon:
        return check_recovery(daemon, NeverFalls(daemon))


def configurations_after(action, refusal):
    """A reload happens or not as its caller was told. One whose answer was lost for want of memory cannot know."""
    if action is not reload or getattr(refusal, "name", None) == "io.pmud.ReloadFailed":
        return [BASE]
    return [BASE, OTHER] if refusal else [OTHER]


@pytest.mark.parametrize("action", [scrape, calls, reload, add_for_a_moment])
@each_kind
@once_and_lasting
def test_request(action, kind, lasting):
    fail_each_call_of("bpf", action, kind, lasting)


@pytest.mark.once
@each_kind
def test_reload_with_mode_perf(kind):
    fail_each_call_of("perf", reload, kind, lasting=False)


@once_and_lasting
def test_query_by_cgroup_pod_and_process(lasting):
    fail_each_call_of("bpf", who, "allocation", lasting)


def fail_each_call_of(mode, action, kind, lasting):
    def run(daemon, never_falls, nth):
        with naming(kind, nth):
            daemon.control(fault_command(kind, nth, lasting, ERRNOS[kind]))
            refusal = None
            try:
                action(daemon)
            except REFUSALS if nth else () as error:
                refusal = error
            report, _ = daemon.control(["fault_report"], fault_command(None))
            never_falls.forget("own", "branches", "msr/tsc/", "sched:")
            assert check_recovery(daemon, never_falls) in \
                [description_of(mode, config) for config in configurations_after(action, refusal)]
            if action is reload:
                daemon.reload(BASE)
            return report

    with new_daemon(mode) as daemon:
        daemon.advance(1)
        report = run(daemon, NeverFalls(daemon), 0)
        bar = blocks_left(daemon)
    with new_daemon(mode) as daemon:
        daemon.advance(1)
        never_falls = NeverFalls(daemon)
        assert sum(run(daemon, never_falls, nth)["struck"] for nth in calls_to_fail(report)) > 0
        assert blocks_left(daemon) <= bar
