"""For `pmctl hotspots` on this kernel: programs whose page faults are known, a cgroup for them, and a run under way."""

import contextlib
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from .build import ROOT, program
from .local import NO_DAEMON
from .privilege import may_count
from .process import check_no_crash, environment, run, state_and_group
from .wait import TIMEOUT, wait_for


def build(name, output, *flags):
    """Compiles tests/e2e/hotspots/NAME.c with frame pointers, and never with the sanitizers, which fault too."""
    run("gcc", "-O0", "-Wl,--build-id", *flags, ROOT / f"tests/e2e/hotspots/{name}.c", "-o", output)
    return output


@contextlib.contextmanager
def own_cgroup(name):
    """Gives the directory of a new cgroup. Its path, as the programs want it, is path_of() that."""
    roots = [path for path in map(Path, ["/sys/fs/cgroup", "/sys/fs/cgroup/unified"])
             if (path / "cgroup.controllers").exists() and os.access(path, os.W_OK)]
    if not may_count() or not roots or re.search(r"^perf_event\t[1-9]", Path("/proc/cgroups").read_text(), re.M):
        pytest.skip("it takes root, and a cgroup v2 hierarchy with perf_event")
    path = roots[0] / name
    path.mkdir(0o755)
    try:
        yield path
    finally:
        wait_for(lambda: "populated 0" in (path / "cgroup.events").read_text(), "the cgroup to empty")
        for directory, _, _ in os.walk(path, topdown=False):
            os.rmdir(directory)


def path_of(cgroup):
    return re.sub(r"^/sys/fs/cgroup(/unified)?", "", str(cgroup))


def inside(cgroup, *command):
    return ["sh", "-c", 'echo 0 >"$0" && exec "$@"', str(cgroup / "cgroup.procs"), *map(str, command)]


class Load:
    """One of those programs, started and waiting for the word to begin."""

    def __init__(self, *command):
        self.process = subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        text=True, start_new_session=True)
        self.pid = int(self.process.stdout.readline())

    def begin(self):
        self.process.stdin.write("\n")
        self.process.stdin.flush()

    def finish(self):
        self.process.communicate(timeout=TIMEOUT)
        assert self.process.returncode == 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.__exit__(None, None, None)


class Hotspots:
    """A run that is sampling when this returns, and goes on until result() or text() presses Ctrl-C."""

    def __init__(self, *arguments, socket=NO_DAEMON, duration="10m", prefix=()):
        command = [*prefix, program("pmctl"), *socket, "hotspots", *arguments, duration]
        self.process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                                        encoding="utf-8", env=environment({"LC_ALL": "C.UTF-8"}))
        wait_for(lambda: self.process.poll() is not None or self._waits_for_samples(), "the sampling to begin")

    def _waits_for_samples(self):
        rings = Path(f"/proc/{self.process.pid}/maps").read_text().count("[perf_event]")
        return rings == os.sysconf("SC_NPROCESSORS_ONLN") and state_and_group(self.process.pid)[0] == "S"

    def has_opened(self, path):
        with contextlib.suppress(FileNotFoundError):
            return any(os.readlink(fd).startswith(str(path)) for fd in Path(f"/proc/{self.process.pid}/fd").iterdir())

    @contextlib.contextmanager
    def stopped(self):
        """Makes it fall behind, as a busy machine does."""
        self.process.send_signal(signal.SIGSTOP)
        wait_for(lambda: state_and_group(self.process.pid)[0] == "T", "it to stop")
        yield
        self.process.send_signal(signal.SIGCONT)

    def text(self, status=0):
        self.process.send_signal(signal.SIGINT)
        stdout, stderr = self.process.communicate(timeout=TIMEOUT)
        check_no_crash("pmctl", self.process.returncode, stderr)
        assert self.process.returncode == status, stdout + stderr
        return stdout, stderr

    def result(self):
        return json.loads(self.text()[0])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.__exit__(None, None, None)


def shares(result, object_=None):
    """By function, over all processes."""
    found = {}
    for function in result["functions"]:
        if object_ in (None, function["object"]):
            found[function["name"]] = found.get(function["name"], 0) + function["share"]
    return found
