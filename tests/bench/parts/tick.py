"""The CPU time of a tick, beside the least that it could take, perf stat and the last release."""

import time

import contenders
import release
from contenders import NO_ATTRIBUTION, Contender
from figures import ratio, spread, table, take_turns
from harness import wait_for

WARM_TICKS = 30
FAST = ("--interval", "10ms")
BARE, PERF, RELEASED = "A bare loop", "`perf stat -a -A -I 10`", f"pmud {release.VERSION}"


def per_tick(contender: Contender) -> float:
    started = contender.sleeps()
    wait_for(lambda: contender.sleeps() > started + WARM_TICKS, "its first ticks")
    cpu_us, sleeps = contender.cpu_us(), contender.sleeps()
    time.sleep(1)
    return (contender.cpu_us() - cpu_us) / (contender.sleeps() - sleeps)


def run() -> None:
    figures = take_turns(9, {"pmud": lambda: contenders.pmud(*FAST),
                             "pmud, attribution off": lambda: contenders.pmud(*FAST, config=NO_ATTRIBUTION),
                             RELEASED: lambda: contenders.released_pmud(*FAST),
                             BARE: contenders.bare_loop, PERF: contenders.perf_stat}, per_tick)
    table(["Program", "CPU per tick", "Against the bare loop", "Against `perf stat`", f"Against {release.VERSION}"],
          [[name, spread(values, "µs"), *(ratio(values, figures[peer]) for peer in (BARE, PERF, RELEASED))]
           for name, values in figures.items()])
