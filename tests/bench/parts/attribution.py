"""What many cgroups cost the daemon, at 100 ms. The part `switch` has what they cost a context switch."""

import contextlib
import mmap
import os
import signal
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from contenders import Contender
from figures import number, spread, table, take_turns
from harness import Daemon
from harness.attribution import whole
from loads import own_cgroups

EVENTS = "page-faults,minor-faults,major-faults,cpu-migrations"
BUSY, ALL = 50, 2000
ROUNDS, SECONDS = 3, 4


class Cost(NamedTuple):
    cpu_percent: float
    in_switches_percent: float
    descriptors: int
    named: int
    history_kib: float
    private_mib: float


def fault_for_good(cgroup: Path) -> None:
    (cgroup / "cgroup.procs").write_text("0")
    memory = mmap.mmap(-1, mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
    while True:
        memory[0] = 1
        memory.madvise(mmap.MADV_DONTNEED)
        time.sleep(0.05)


@contextlib.contextmanager
def busy_in(cgroups: list[Path]) -> Iterator[None]:
    """Each has a process that runs and faults twice in every sample."""
    with contextlib.ExitStack() as stack:
        for cgroup in cgroups:
            pid = os.fork()
            if pid == 0:
                try:
                    fault_for_good(cgroup)
                finally:
                    os._exit(1)
            stack.callback(os.waitpid, pid, 0)
            stack.callback(os.kill, pid, signal.SIGKILL)
        yield


def run_once_in(cgroups: list[Path]) -> None:
    """A cgroup that has never run would be cheaper than a real server's idle ones."""
    pid = os.fork()
    if pid == 0:
        try:
            for cgroup in cgroups:
                (cgroup / "cgroup.procs").write_text("0")
                time.sleep(0.0005)
        finally:
            os._exit(0)
    os.waitpid(pid, 0)


@contextlib.contextmanager
def attributing(mode: str, parent: Path, idle: list[Path]) -> Iterator[Daemon]:
    """The limit is lifted, so that other programs' switches cannot end the measurement."""
    config = f"[attribution]\nmode = {mode}\nmax_overhead = 100%\n"
    if mode == "perf":
        config += f"[cgroups]\nmatch = /{parent.name}/*\nevents = {EVENTS}\n"
    with Daemon("-e", EVENTS, "--interval", "100ms", config=config) as daemon:
        if mode == "bpf":
            run_once_in(idle)
        time.sleep(1)
        yield daemon


def measure(daemon: Daemon, busy: list[Path]) -> Cost:
    process = Contender(daemon.pid)
    cpu_us, start = process.cpu_us(), time.monotonic()
    time.sleep(SECONDS)
    cpu_percent = (process.cpu_us() - cpu_us) / (time.monotonic() - start) / 1e4
    private_mib, status = process.private_kib() / 1024, daemon.status()
    rows = whole(daemon, "page-faults", since_us=10**6) if status["attribution"]["mode"] != "off" else {}
    named = sum(rows.get(f"/{path.parent.name}/{path.name}", {"count": 0})["count"] > 0 for path in busy)
    return Cost(cpu_percent, 100 * (status["attribution"].get("overhead") or 0) * os.cpu_count(),
                status["cost"]["counter_descriptors"], named, status["history"]["bytes"] / 1024, private_mib)


def rows_for(count: int, modes: list[str]) -> list[list]:
    with own_cgroups(count) as paths, busy_in(paths[:BUSY]):
        starts = {mode: lambda mode=mode: attributing(mode, paths[0].parent, paths[BUSY:]) for mode in modes}
        figures = take_turns(ROUNDS, starts, lambda daemon: measure(daemon, paths[:BUSY]))
    return [[f"`mode = {mode}`", f"{count:,}", min(cost.named for cost in costs),
             spread([cost.cpu_percent for cost in costs], "%"),
             spread([cost.in_switches_percent for cost in costs], "%") if mode == "bpf" else "-",
             max(cost.descriptors for cost in costs), f"{number(max(cost.history_kib for cost in costs))} KiB",
             spread([cost.private_mib for cost in costs], "MiB")] for mode, costs in figures.items()]


def run() -> None:
    table(["Attribution", "Cgroups", f"Named of the {BUSY} busy", "The daemon, of one CPU", "In switches, of one CPU",
           "Perf descriptors", "Set aside for history", "Private memory"],
          rows_for(BUSY, ["bpf"]) + rows_for(ALL, ["off", "bpf", "perf"]))
