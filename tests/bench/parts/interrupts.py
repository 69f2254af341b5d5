"""How often a tick interrupts a busy CPU that the monitor does not run on."""

import contextlib
import os
import time
from collections.abc import Iterator

import contenders
import release
from contenders import NO_ATTRIBUTION
from figures import spread, table, take_turns
from harness import Daemon
from harness.interrupts import function_calls
from loads import workload

TICKS = 15
THREE_GROUPS = "{page-faults},{context-switches},{cpu-migrations}"


def per_cpu_and_tick(cpus: list[int]) -> float:
    """Ticks fall on tenths of the wall clock's seconds, so this begins and ends between two."""
    def count() -> int:
        calls = function_calls(open("/proc/interrupts").read())
        return sum(calls[cpu] for cpu in cpus)

    time.sleep(0.35 - time.time() % 0.1)
    before = count()
    time.sleep(TICKS / 10)
    return (count() - before) / len(cpus) / TICKS


@contextlib.contextmanager
def busy(cpus: list[int]) -> Iterator[None]:
    """The kernel wakes an idle CPU that polls without an interrupt."""
    with contextlib.ExitStack() as stack:
        for cpu in cpus:
            stack.callback(stack.enter_context(workload(cpu, "spin", 10**6)).terminate)
        yield


def monitors(*events: str) -> dict:
    perf = ["perf", "stat", "-a", "-A", "-I", "100", "-e", THREE_GROUPS if events else contenders.DEFAULT_EVENTS]
    return {"pmud": lambda: Daemon(*events),
            "pmud, attribution off": lambda: Daemon(*events, config=NO_ATTRIBUTION),
            f"pmud {release.VERSION}": lambda: contenders.ReleasedDaemon(*events),
            "`perf stat -a -A -I 100`": lambda: contenders.running(*perf),
            "None": contextlib.nullcontext}


def run() -> None:
    allowed = os.sched_getaffinity(0)
    own, *others = sorted(allowed)
    if not others:
        raise RuntimeError("this part needs two CPUs")
    release.program("pmud")
    with busy(others), contextlib.ExitStack() as stack:
        os.sched_setaffinity(0, {own})
        stack.callback(os.sched_setaffinity, 0, allowed)
        columns = [take_turns(3, monitors(*events), lambda _: per_cpu_and_tick(others))
                   for events in ([], ["-e", THREE_GROUPS])]
    table(["Monitor", "Interrupts for each CPU and tick, default events", "With three groups"],
          [[name, *(spread(column[name]) for column in columns)] for name in columns[0]])
