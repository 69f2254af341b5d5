"""What finding bursts and steps costs on a simulated machine, beside storing the samples that it reads."""

import json

from figures import spread, table
from harness import program
from harness import run as run_program

ROUNDS = 3
SECONDS = 120


def run() -> None:
    rows = []
    for cpus, cgroups in (128, 100), (512, 1000):
        command = program("findings-cost"), cpus, cgroups, SECONDS
        rounds = [json.loads(run_program(*command).stdout) for _ in range(ROUNDS)]
        rows.append([cpus, cgroups, *(spread([each[field] / 1000 for each in rounds], "ms")
                                      for field in ("finder_us_a_second", "longest_us", "store_us_a_second"))])
    table(["Simulated CPUs", "Busy services", "Finding, each second", "Its longest turn",
           "Making and storing the samples, each second"], rows)
