"""pmctl hotspots --on-incident. The sampling is this kernel's. The daemon is a simulated one, which has a step in the
same cgroup at once and at any time that a test wants."""

import json
import os
import subprocess
import sys
import time

import pytest

from harness import machines, program, run, wait_for
from harness.hotspots import Load, build, inside, own_cgroup, path_of
from harness.local import HAS_PMU, NO_DAEMON, PARANOID, run_as_nobody
from harness.process import check_no_crash, environment
from harness.varlink import VarlinkError

STEP = {"page-faults": 1e6}


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    return build("split", tmp_path_factory.mktemp("hotspots") / "split")


@pytest.fixture
def busy(split, cleanup):
    """Gives the path of a new cgroup that is at work."""
    def start(name="a"):
        cgroup = cleanup.enter_context(own_cgroup(f"pmud-test-incident-{os.getpid()}-{name}"))
        cleanup.enter_context(Load(*inside(cgroup, split, 0))).begin()
        return path_of(cgroup)
    return start


@pytest.fixture
def watch(tmp_path, cleanup):
    """Starts the sampler, and gives a function that waits for some words from it and returns all that it has said."""
    def start(socket, *arguments):
        log = tmp_path / "sampler.log"
        with open(log, "w") as output:
            process = subprocess.Popen([program("pmctl"), "--socket", socket, "hotspots", "--on-incident", *arguments],
                                       stdout=output, stderr=output, env=environment({}))

        def stop():
            assert process.poll() is None, log.read_text()
            process.terminate()
            process.wait()
            check_no_crash("pmctl", 0, log.read_text())

        def await_words(words, times=1):
            wait_for(lambda: log.read_text().count(words) >= times, log.read_text)
            return log.read_text()

        cleanup.callback(stop)
        return await_words
    return start


def stage(sim, cgroups, rates=STEP, began_ago=10, lasts=300):
    """A step in each of the cgroups, 200 s apart. The last began so long ago, and is known to last for so long."""
    daemon = sim(machines.skylake(), "--interval", "1s",
                 cgroups={path: {"cpus": [cpu], "share": 1} for cpu, path in enumerate(cgroups)})
    daemon.step_wall_clock(int(time.time() - daemon.wall_us() / 1e6 - began_ago - 200 * len(cgroups)))
    for cpu, path in enumerate(cgroups):
        daemon.advance(200)
        daemon.add_cgroup(path, [cpu], 1, rates)
    daemon.advance(lasts)
    return daemon


def why(daemon):
    return json.loads(daemon.pmctl("why", "--json").stdout)["findings"]


def test_each_culprit_is_sampled_once_with_a_pause_between(sim, busy, watch):
    cgroups = [busy("a"), busy("b")]
    daemon = stage(sim, cgroups)
    watch(daemon.socket, "--pause", "2s", "500ms")("see 'pmctl why'", times=2)
    steps = why(daemon)
    assert sorted(step["hotspots"]["cgroup"] for step in steps) == cgroups
    for step in steps:
        hotspots = step["hotspots"]
        assert hotspots["cgroup"] == step["causes"][0]["cgroup"] and hotspots["functions"][0]["name"] == "touch_most"
    first, second = sorted(step["start_us"] / 1e6 + step["hotspots"]["delay_seconds"] for step in steps)
    assert second - first >= 2.5
    assert "% in touch_most (split, process split:" in daemon.pmctl("why").stdout


def test_samples_from_after_the_end_are_not_given_as_the_incidents(sim, busy, watch):
    cgroup = busy()
    daemon = stage(sim, [cgroup], began_ago=500, lasts=100)
    await_words = watch(daemon.socket, "100ms")
    await_words("sampling")
    daemon.add_cgroup(cgroup, [0], 1)
    daemon.advance(60)
    await_words("it ended too soon")
    assert "hotspots" not in why(daemon)[0]


@pytest.mark.parametrize("rates, event", [({"l3-misses": 1e9}, "l3-misses"), ({"instructions": 5e8}, "cycles")],
                         ids=["rate", "ratio"])
def test_what_cannot_be_sampled_gives_way_to_cpu_time(sim, busy, watch, rates, event):
    if HAS_PMU:
        pytest.skip("it takes a machine without a PMU")
    daemon = stage(sim, [busy()], rates)
    assert f"taking cpu-clock instead: {event} cannot be sampled" in watch(daemon.socket, "1s")("see 'pmctl why'")
    assert why(daemon)[0]["hotspots"]["event"] == "cpu-clock"


def test_context_switches_are_charged_to_the_function_that_entered_the_kernel(sim, watch, cleanup):
    cgroup = cleanup.enter_context(own_cgroup(f"pmud-test-incident-{os.getpid()}"))
    sleeper = "import os, time\nprint(os.getpid(), flush=True)\nwhile True: time.sleep(0.002)"
    cleanup.enter_context(Load(*inside(cgroup, sys.executable, "-c", sleeper)))
    daemon = stage(sim, [path_of(cgroup)], {"context-switches": 5e4})
    watch(daemon.socket, "1s")("see 'pmctl why'")
    hotspots = why(daemon)[0]["hotspots"]
    assert hotspots["event"] == "context-switches" and "libc" in hotspots["functions"][0]["object"]


def test_it_waits_for_a_daemon_and_outlives_a_culprit_that_has_gone(sim, busy, watch, tmp_path):
    here = busy()
    link = tmp_path / "s"
    await_words = watch(link, "--pause", "1s", "300ms")
    await_words("waiting for the daemon: pmud is not running")
    link.symlink_to(stage(sim, [f"{here}-gone", here]).socket)
    await_words("no running cgroup")
    assert await_words("see 'pmctl why'").count("waiting for the daemon") == 1


def test_without_permission_it_fails_at_its_start():
    if PARANOID <= 0:
        pytest.skip("this kernel lets everyone sample")
    assert "cannot sample cpu-clock" in run_as_nobody(*NO_DAEMON, "hotspots", "--on-incident", status=1).stderr


def test_giving_functions_takes_the_right_to_pause(pmud):
    if os.geteuid() != 0:
        pytest.skip("only root can become another user")
    daemon = pmud("-e", "cs")
    daemon.socket.chmod(0o666)
    os.seteuid(1234)
    try:
        connection = daemon.connect()
    finally:
        os.seteuid(0)
    with connection:
        assert "incidents" in connection.call("Incidents")
        with pytest.raises(VarlinkError, match="PermissionDenied"):
            connection.call("AttachHotspots", id=1, hotspots={})


@pytest.mark.parametrize("arguments, said", [(["--on-incident", "-e", "cycles"], "--event does not go with"),
                                             (["--on-incident", "--pause", "10ms"], "at least 1s"),
                                             (["--pause", "1m"], "needs --on-incident")])
def test_mistakes_in_usage(arguments, said):
    assert said in run(program("pmctl"), *NO_DAEMON, "hotspots", *arguments, status=2).stderr
