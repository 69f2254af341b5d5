"""`make run`, away from a terminal."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, ROOT, environment, may_count, run, wait_for
from harness.process import state_and_group

pytestmark = [pytest.mark.once,
              pytest.mark.skipif(os.geteuid() != 0 or not may_count(), reason="make run would ask for sudo")]


def make_run(flags=""):
    return ["make", "--silent", "-C", ROOT, f"BUILD={os.path.relpath(BUILD, ROOT)}", "run",
            f"PMUD_FLAGS=--listen 127.0.0.1:0 {flags}"]


def group_is_gone(group):
    """Orphans may stay as zombies, where PID 1 does not reap them."""
    processes = (state_and_group(entry.name) for entry in Path("/proc").glob("[0-9]*"))
    return all(state == "Z" for state, their_group in processes if their_group == group)


@pytest.mark.parametrize("ending", ["interrupt", "closed pipe"])
def test_shows_each_cpu_and_cleans_up(tmp_path, ending):
    cpus = {str(cpu) for cpu in os.sched_getaffinity(0)}
    with subprocess.Popen(make_run(), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True,
                          env=environment({"TMPDIR": tmp_path}), start_new_session=True) as make:
        try:
            header = next(line for line in make.stdout if "page-faults" in line).lower().split()
            seen = {make.stdout.readline().split()[header.index("cpu")] for _ in range(os.cpu_count())}
            assert cpus <= seen
            assert list(tmp_path.iterdir())
        finally:
            if ending == "interrupt":
                os.killpg(make.pid, signal.SIGINT)
            make.stdout.close()
    wait_for(lambda: group_is_gone(make.pid))
    assert not list(tmp_path.iterdir())


def test_says_why_the_daemon_did_not_start(tmp_path):
    result = run(*make_run("-e no-such-event"), status=2, env={"TMPDIR": tmp_path})
    assert re.search(r"pmud: .*no-such-event", result.stderr)
    assert not list(tmp_path.iterdir())
