"""What a busy machine loses to pmud with its default settings."""

import os
import statistics

from figures import table
from harness import Daemon
from loads import workload


def work_done() -> float:
    return sum(float(each.communicate()[0]) for each in [workload(cpu, "spin", 500) for cpu in os.sched_getaffinity(0)])


def run() -> None:
    losses = []
    before = work_done()
    for _ in range(30):
        with Daemon():
            monitored = work_done()
        after = work_done()
        losses.append(100 * (1 - monitored / statistics.mean([before, after])))
        before = after
    noise = 2 * statistics.stdev(losses) / len(losses) ** 0.5
    table(["Workload", "Slowdown", "Noise"],
          [["A loop on every CPU", f"{statistics.median(losses):.2f}%", f"{noise:.2f}%"]])
