"""pmctl top in tmux, on this machine's counters."""

import os
import re
import signal
import subprocess
import sys

import pytest

from harness import program, wait_for
from harness.readings import number
from harness.terminal import NO_ANSWER, Terminal, open_top

FAULT_FOR_EVER = "import mmap\nwhile True: mmap.mmap(-1, 1 << 20).write(bytes(1 << 20))"


@pytest.fixture
def top(cleanup):
    return lambda *arguments, **options: cleanup.enter_context(open_top(*arguments, **options))


@pytest.mark.alone
def test_each_view_finds_the_cpu_that_takes_page_faults(pmud, top, cleanup):
    daemon = pmud("--interval", "50ms")
    cpu = max(os.sched_getaffinity(0))
    screen = top(daemon, "--sort", "page-faults", "-I", "200ms")
    screen.expect("LIVE", "▼page-faults", r"^\d+ .* 100% ")
    load = subprocess.Popen([sys.executable, "-c", FAULT_FOR_EVER], preexec_fn=lambda: os.sched_setaffinity(0, {cpu}))
    cleanup.callback(load.wait)
    cleanup.callback(load.kill)

    screen.expect(rf"▼page-faults.*\n{cpu} .* ([7-9]\d\.\d|100)% ")
    screen.press("2")
    screen.expect(r"page-faults: peaks", rf"^(\d+-)?{cpu} +[\d.]+[kM] .*[▒▓█]")
    screen.press("5")
    wait_for(lambda: number(re.search(r"^page-faults +(\S+)/s", screen.expect(r"\[5 Machine\]", r"^page-faults +\S+/s"),
                                      re.M)[1]) > 10000)
    screen.press("Left")
    screen.expect("FROZEN", "▲")
    screen.press("3")
    screen.expect(r"\[3 Services\]", r"^\(other\) |counting per cgroup is off|nothing is counted per cgroup")
    screen.press("4")
    screen.expect("^TIME +EVENT", absent=["Searching"])
    screen.press("F10")
    assert screen.wait() == 0 and screen.errors == ""


def test_it_outlives_a_restart_of_the_daemon(pmud, top):
    daemon = pmud("-e", "page-faults")
    screen = top(daemon, "-I", "100ms")
    screen.expect("LIVE", r"^page-faults +\d")
    daemon.stop()
    screen.expect("NO DAEMON since", NO_ANSWER, "pmud is not running")
    screen.press("2")
    screen.expect(r"\[2 Heatmap\]", "NO DAEMON", NO_ANSWER)
    daemon.command[-1] = "context-switches"
    daemon.start()
    screen.expect("LIVE", r"^context-switches +\d", absent=["page-faults"])


@pytest.mark.parametrize("ending, status", [("C-c", 0), (signal.SIGTERM, 143), (signal.SIGHUP, 129),
                                            (signal.SIGABRT, 134)])
def test_the_terminal_is_restored(pmud, top, ending, status):
    screen = top(pmud())
    screen.expect("q Quit")
    assert screen.state("alternate_on") == "1" and screen.state("cursor_flag") == "0"
    if isinstance(ending, str):
        screen.press(ending)
    else:
        os.kill(screen.pid, ending)
    assert screen.wait() == status


def test_it_can_be_suspended_and_brought_back(pmud, cleanup):
    daemon = pmud()
    screen = cleanup.enter_context(Terminal("sh", "-c", "exec bash --norc -i 2>&1", env={"HISTFILE": ""}))
    screen.type(f"{program('pmctl')} --socket {daemon.socket} top\r")
    screen.expect("q Quit")
    screen.press("C-z")
    screen.expect("Stopped", "earlier output")
    assert screen.state("alternate_on") == "0"
    screen.type("fg\r")
    screen.expect("q Quit")
    screen.press("2")
    screen.expect(r"\[2 Heatmap\]")


@pytest.mark.parametrize("arguments, env, status, message", [
    (["-e", "page-fautls"], {}, 2, "did you mean 'page-faults'"),
    (["--view", "heat"], {}, 2, "is not one of cpus, heatmap"),
    (["--at", "2h"], {}, 1, "outside the history"),
    ([], {"TERM": "no-such-terminal"}, 1, "no full-screen terminal 'no-such-terminal'"),
    ([], {"TERM": "dumb"}, 1, "no full-screen terminal 'dumb'"),
])
def test_a_refusal_leaves_the_terminal_alone(pmud, top, arguments, env, status, message):
    screen = top(pmud(), *arguments, env=env)
    assert screen.wait() == status and message in screen.errors


def test_without_a_terminal_it_names_stat(pmctl, tmp_path):
    assert "pmctl stat" in pmctl("--socket", tmp_path / "none", "top", status=1).stderr
