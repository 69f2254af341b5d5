"""What `pmctl hotspots` costs, beside `perf record` and `perf report` on the same load."""

import json
import os
import subprocess
import tempfile
import time
from datetime import datetime
from pathlib import Path

from figures import spread, table
from harness import program
from harness.hotspots import Load, build, inside, own_cgroup, path_of
from harness.local import NO_DAEMON

SECONDS = 2
ROUNDS = 7
Cost = dict[str, float]


def spend(folder: Path, *command: object) -> tuple[str, float, float]:
    """Its output, its CPU time in ms and the peak memory of its largest process in MiB.

    GNU time is between us because a child of ours would begin with Python's memory as its peak."""
    with open(folder / "output", "w+") as output:
        process = subprocess.Popen(["time", "-f", "%M", "-o", folder / "peak", *map(str, command)], stdout=output,
                                   stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            raise RuntimeError(f"{command} failed")
        output.seek(0)
        return output.read(), 1000 * (usage.ru_utime + usage.ru_stime), int((folder / "peak").read_text()) / 1024


def ours(folder: Path, cgroup: str) -> tuple[Cost, int]:
    launched = time.time()
    output, cpu_ms, peak = spend(folder, program("pmctl"), *NO_DAEMON, "hotspots", "-e", "page-faults", "--cgroup",
                                 cgroup, "--json", f"{SECONDS}s")
    result = json.loads(output)
    first_ms = 1000 * (datetime.fromisoformat(result["time"]).timestamp() - launched)
    return {"first sample, ms": first_ms, "CPU, ms": cpu_ms, "memory, MiB": peak, "samples": result["samples"]}, \
        result["last_period"]


def perfs(folder: Path, cgroup: str, period: int) -> Cost:
    data = folder / "perf.data"
    launched = time.monotonic()
    _, record_ms, record_peak = spend(folder, "perf", "record", "-a", "-N", "-k", "CLOCK_MONOTONIC",
                                      "-e", "page-faults", "-c", period, "-G", cgroup, "-o", data, "sleep", SECONDS)
    _, report_ms, report_peak = spend(folder, "perf", "report", "--stdio", "-i", data)
    script, _, _ = spend(folder, "perf", "script", "-F", "time", "-i", data)
    times = [float(line.strip(" :")) for line in script.splitlines()]
    return {"first sample, ms": 1000 * (min(times) - launched), "CPU, ms": record_ms + report_ms,
            "memory, MiB": max(record_peak, report_peak), "samples": len(times)}


def run() -> None:
    costs: dict[str, list[Cost]] = {"pmctl hotspots": [], "perf": []}
    with tempfile.TemporaryDirectory() as name, own_cgroup(f"pmud-bench-{os.getpid()}") as cgroup:
        folder = Path(name)
        with Load(*inside(cgroup, build("split", folder / "split"), 0)) as load:
            load.begin()
            for _ in range(ROUNDS):
                # For a second after a cgroup's last event, the kernel opens the next one faster.
                time.sleep(1.5)
                cost, period = ours(folder, path_of(cgroup))
                costs["pmctl hotspots"].append(cost)
                time.sleep(1.5)
                costs["perf"].append(perfs(folder, path_of(cgroup), period))

    table(["Measure", "`pmctl hotspots`", "`perf record` and `perf report`"],
          [[measure, *(spread([cost[measure] for cost in rounds]) for rounds in costs.values())]
           for measure in costs["perf"][0]])
