"""pmud's own code on simulated machines, without the reads themselves, beside the last release's."""

import contextlib
import json
import statistics

import contenders
import harness
import release
from figures import number, ratio, spread, table
from harness import BUILD, machines
from harness.simulator import SimulatedDaemon

SIXTEEN_EVENTS = ("cycles,instructions,l3-misses,l3-accesses,dtlb-walks,dtlb-store-walks,itlb-walks,branches,"
                  "branch-misses,remote-dram-accesses,ref-cycles," + contenders.EVENTS)
SIZES = (128, 256, 512)
ROUNDS = 11


def measure(program: object, machine: SimulatedDaemon) -> dict[str, float]:
    figures = json.loads(harness.run(program, "-c", machine.config, "-e", SIXTEEN_EVENTS, env=machine.env).stdout)
    if figures["series"] < 16:
        raise RuntimeError(f"the simulated machine counts only {figures['series']} events")
    return figures


def column(rounds: list[dict[str, float]], key: str) -> list[float]:
    return [each[key] for each in rounds]


def run() -> None:
    programs = BUILD / "bench/own-work", release.program("bench/own-work")
    ours, released = ({count: [] for count in SIZES} for _ in programs)
    with contextlib.ExitStack() as stack:
        simulated = {count: stack.enter_context(contextlib.closing(SimulatedDaemon(machines.sparse_512(count))))
                     for count in SIZES}
        for _ in range(ROUNDS):
            for count, machine in simulated.items():
                for results, program in zip((ours, released), programs):
                    results[count].append(measure(program, machine))

    rows = []
    for count in SIZES:
        for title, key in ("median", "tick"), ("mean", "mean_tick"):
            new, old = column(ours[count], key), column(released[count], key)
            rows.append([count, title, spread(new, "µs"), spread(old, "µs"), ratio(new, old)])
    table(["Simulated CPUs", "Tick", "pmud", f"pmud {release.VERSION}", f"Against {release.VERSION}"], rows)
    table(["Simulated CPUs", "Rendering a scrape", "Its gzip", "Its size"],
          [[count, *(f"{number(statistics.median(column(ours[count], key)) / 1000)} {unit}"
                     for key, unit in (("render", "ms"), ("gzip", "ms"), ("bytes", "kB")))] for count in SIZES])
