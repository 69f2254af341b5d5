"""Neither a stopped opener nor a slow plan holds up ticks, HTTP or the daemon's end."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import program, wait_for

BASE = "[daemon]\ninterval = 50ms\nprofiles = none\nevents = page-faults"
WITH_TRACEFS = ["unshare", "--mount", "sh", "-c",
                '[ -d /sys/kernel/tracing/events ] || mount -t tracefs tracefs /sys/kernel/tracing; exec "$@"', "sh"]


@contextlib.contextmanager
def stopped_opener(daemon):
    opener = int(Path(f"/proc/{daemon.pid}/task/{daemon.pid}/children").read_text())
    os.kill(opener, signal.SIGSTOP)
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(opener, signal.SIGCONT)


def count_events(daemon):
    return sum(event["scope"] != "cgroup" for event in daemon.status()["events"])


def wait_for_ticks(daemon, count):
    since_us = daemon.status()["now_us"]
    wait_for(lambda: len(daemon.history(events=["page-faults"], start_us=since_us)[1]) >= count, f"{count} ticks")
    assert daemon.get("/-/healthy").status == 200


def start_reload(daemon):
    return subprocess.Popen([program("pmctl"), "--socket", daemon.socket, "reload"], stdout=subprocess.PIPE, text=True)


def test_a_reload_waits_for_a_stopped_opener_and_nothing_else_does(pmud):
    daemon = pmud(config=BASE)
    daemon.write_config(BASE + ", minor-faults")
    with stopped_opener(daemon):
        reload = start_reload(daemon)
        wait_for_ticks(daemon, 20)
        assert reload.poll() is None and count_events(daemon) == 1
    assert (reload.communicate()[0], reload.returncode) == ("Reloaded.\n", 0) and count_events(daemon) == 2


def test_counters_that_a_stopped_opener_cannot_open_are_a_gap_until_it_runs_again(pmud):
    daemon = pmud(config=BASE)
    daemon.call("Pause")
    with stopped_opener(daemon):
        daemon.call("Resume")
        wait_for_ticks(daemon, 10)
        wait_for(lambda: "pmud-opener does not answer" in (daemon.status()["events"][0]["reason"] or ""), "the reason")
        assert daemon.history(events=["page-faults"], by="machine")[1][-1]["values"] == [None]
    wait_for(lambda: daemon.status()["groups"][0]["counting_places"] == len(daemon.status()["cpus"]), "the counters")
    assert daemon.status()["cost"]["counter_descriptors"] == len(
        [link for link in Path(f"/proc/{daemon.pid}/fd").iterdir() if "perf_event" in os.path.realpath(link)])


def test_the_daemon_ends_though_its_reload_waits_for_a_stopped_opener(pmud):
    daemon = pmud(config=BASE)
    with stopped_opener(daemon):
        daemon.signal(signal.SIGHUP)
        wait_for_ticks(daemon, 5)
        daemon.stop()
    assert "reload" not in daemon.log


@pytest.mark.once
def test_ticks_go_on_while_tracepoints_are_planned_and_closed(pmud):
    listing = subprocess.run([*WITH_TRACEFS, "ls", "/sys/kernel/tracing/events/syscalls"],
                             capture_output=True, text=True)
    names = ["syscalls:" + name for name in listing.stdout.split() if name.startswith("sys_enter_")][:20]
    if len(names) < 20:
        pytest.skip("tracefs cannot be mounted, or has no system calls")
    daemon = pmud(config=BASE, wrapper=WITH_TRACEFS)
    daemon.write_config(",".join([BASE, *names]))
    with start_reload(daemon) as reload:
        answers_meanwhile = 0
        while reload.poll() is None:
            answers_meanwhile += count_events(daemon) == 1
    assert reload.returncode == 0 and count_events(daemon) == 21 and answers_meanwhile > 20
    daemon.reload(BASE)
    wait_for(lambda: sum("perf_event" in os.path.realpath(link) for link in Path(f"/proc/{daemon.pid}/fd").iterdir()) ==
             daemon.status()["cost"]["counter_descriptors"], "the worker to close them")
