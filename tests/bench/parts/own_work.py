"""pmud's own code on simulated machines, without the reads themselves, beside the last release's."""

import json
import statistics
import sys
import tempfile
from pathlib import Path

import contenders
import harness
import release
from figures import number, ratio, spread, table
from harness import BUILD, ROOT

SIXTEEN_EVENTS = ("cycles,instructions,l3-misses,l3-accesses,dtlb-walks,dtlb-store-walks,itlb-walks,branches,"
                  "branch-misses,remote-dram-accesses,ref-cycles," + contenders.EVENTS)
SIZES = (128, 256, 512)
ROUNDS = 11
# Each build's simulator takes the description that its own harness writes.
DESCRIBE = """
import contextlib, sys
from harness import machines, simulator
simulator.SimulatedDaemon.PROGRAM = "bench/own-work"
with contextlib.closing(simulator.SimulatedDaemon(machines.sparse_512(int(sys.argv[1])))) as daemon:
    print(daemon.machine_path.read_text())
"""


def describe_machine(tree: Path, program: Path, cpus: int, folder: Path) -> Path:
    path = folder / f"{tree.name}-{cpus}.json"
    path.write_text(harness.run(sys.executable, "-Bc", DESCRIBE, cpus,
                                env={"PYTHONPATH": tree / "tests", "BUILD": program.parents[1]}).stdout)
    return path


def measure(program: Path, machine: Path) -> dict[str, float]:
    figures = json.loads(harness.run(program, "-c", "/dev/null", "-e", SIXTEEN_EVENTS,
                                     env={"PMUD_SIM_MACHINE": machine}).stdout)
    if figures["series"] < 16:
        raise RuntimeError(f"the simulated machine counts only {figures['series']} events")
    return figures


def column(rounds: list[dict[str, float]], key: str) -> list[float]:
    return [each[key] for each in rounds]


def run() -> None:
    builds = (ROOT, BUILD / "bench/own-work"), (release.sources(), release.program("bench/own-work"))
    ours, released = ({count: [] for count in SIZES} for _ in builds)
    with tempfile.TemporaryDirectory() as folder:
        turns = [(results[count], program, describe_machine(tree, program, count, Path(folder)))
                 for count in SIZES for results, (tree, program) in zip((ours, released), builds)]
        for rounds, program, machine in turns * ROUNDS:
            rounds.append(measure(program, machine))

    rows = []
    for count in SIZES:
        for title, key in ("median", "tick"), ("mean", "mean_tick"):
            new, old = column(ours[count], key), column(released[count], key)
            rows.append([count, title, spread(new, "µs"), spread(old, "µs"), ratio(new, old)])
    table(["Simulated CPUs", "Tick", "pmud", f"pmud {release.VERSION}", f"Against {release.VERSION}"], rows)
    table(["Simulated CPUs", "Rendering a scrape", "Its gzip", "Its size"],
          [[count, *(f"{number(statistics.median(column(ours[count], key)) / 1000)} {unit}"
                     for key, unit in (("render", "ms"), ("gzip", "ms"), ("bytes", "kB")))] for count in SIZES])
