"""The CPU time that it takes to know each process's share once a second, beside atop."""

import contextlib
import time
from collections.abc import Callable, Iterator

import contenders
from contenders import Contender
from figures import ratio, spread, table, take_turns
from harness import Daemon, program
from loads import workload

SECONDS = 3
PROCESSES = 1000
CpuClock = Callable[[], float]


@contextlib.contextmanager
def pmud() -> Iterator[CpuClock]:
    """The daemon, a client that prints the processes, and what the BPF program adds to context switches."""
    with Daemon("--interval", "1s") as daemon, contenders.running(
            program("pmctl"), "--socket", daemon.socket, "stat", "--by", "process", "-I", "1s") as client:
        both = Contender(daemon.pid), Contender(client.pid)

        def cpu_us() -> float:
            in_switches = 1e6 * daemon.scrape().value("pmud_attribution_seconds_total")
            return in_switches + sum(each.cpu_us() for each in both)

        yield cpu_us
        if daemon.status()["attribution"]["detail"] != "processes":
            raise RuntimeError("pmud does not tell processes apart")


@contextlib.contextmanager
def atop() -> Iterator[CpuClock]:
    """Without process accounting, which would switch that on for the whole machine, and cost atop more."""
    with contenders.running("env", "ATOPACCT=", "atop", "-P", "PRC", "1") as process:
        yield Contender(process.pid).cpu_us


def per_second(cpu_us: CpuClock) -> float:
    time.sleep(1.5)
    before = cpu_us()
    time.sleep(SECONDS)
    return (cpu_us() - before) / SECONDS / 1000


def run() -> None:
    rows = []
    for waking in 50, PROCESSES:
        with workload(None, "crowd", PROCESSES, waking) as crowd:
            try:
                crowd.stdout.readline()
                figures = take_turns(3, {"pmud": pmud, "atop": atop}, per_second)
            finally:
                crowd.terminate()
        rows.append([f"{PROCESSES:,}, of which {waking:,} wake once a second", spread(figures["pmud"], "ms"),
                     spread(figures["atop"], "ms"), ratio(figures["pmud"], figures["atop"])])
    table(["Processes", "pmud's CPU time a second", "atop's", "pmud / atop"], rows)
