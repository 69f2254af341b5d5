"""bench.py [PART...]: what pmud costs, beside its peers. They take turns in one run, and each figure is a median."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import contenders
import hotspots
import nuisance
import resolving
from contenders import Contender
from harness import BUILD, Daemon, machines, may_count, run, wait_for
from harness.simulator import SimulatedDaemon

SIXTEEN_EVENTS = ("cycles,instructions,l3-misses,l3-accesses,dtlb-walks,dtlb-store-walks,itlb-walks,branches,"
                  "branch-misses,remote-dram-accesses,ref-cycles," + contenders.EVENTS)
Start = Callable[[], contextlib.AbstractContextManager]


def take_turns(rounds: int, starts: dict[str, Start], measure: Callable[[Contender], float]) -> dict[str, list[float]]:
    figures: dict[str, list[float]] = {name: [] for name in starts}
    for _ in range(rounds):
        for name, start in starts.items():
            with start() as contender:
                figures[name].append(measure(contender))
    return figures


def report(title: str, unit: str, figures: dict[str, list[float]]) -> None:
    print(title)
    ours = statistics.median(figures["pmud"])
    for name, values in figures.items():
        median = statistics.median(values)
        ratio = "" if name == "pmud" else f"  {median / ours:.2f}x pmud's"
        print(f"  {name:<14} {median:8.1f} {unit}  ({min(values):.1f} to {max(values):.1f}){ratio}")


def tick() -> None:
    def per_tick(contender: Contender) -> float:
        time.sleep(0.5)
        cpu_us, start = contender.cpu_us(), time.monotonic()
        time.sleep(2)
        return (contender.cpu_us() - cpu_us) / ((time.monotonic() - start) / 0.01)

    report("CPU per tick at 10 ms", "us", take_turns(7, {
        "pmud": lambda: contenders.pmud("--interval", "10ms"), "perf stat": contenders.perf_stat,
        "bare loop": contenders.bare_loop}, per_tick))


def per_scrape(contender: Contender, count: int, pause: float) -> float:
    contender.scrape()
    time.sleep(pause)
    cpu_us = contender.cpu_us()
    for _ in range(count):
        contender.scrape()
        if pause:
            time.sleep(pause)
    return (contender.cpu_us() - cpu_us) / count


def scrape() -> None:
    report("CPU per scrape, back to back, gzip", "us", take_turns(7, {
        "pmud": contenders.pmud, "node_exporter": contenders.node_exporter}, lambda each: per_scrape(each, 2000, 0)))


def slow_scrape() -> None:
    """With no ticks to speak of, each scrape pays for its own read, as node_exporter's does."""
    def beyond_idling(contender: Contender) -> float:
        with_scrapes = per_scrape(contender, 8, 1)
        cpu_us = contender.cpu_us()
        time.sleep(4)
        return with_scrapes - (contender.cpu_us() - cpu_us) / 4

    report("CPU per scrape, one a second, gzip", "us", take_turns(5, {
        "pmud": lambda: contenders.pmud("--interval", "60s"), "node_exporter": contenders.node_exporter},
        beyond_idling))


def memory() -> None:
    def after_scrapes(contender: Contender) -> float:
        per_scrape(contender, 10, 0.1)
        return contender.private_kib() / 1024

    report("Private memory after 10 scrapes", "MiB", take_turns(3, {
        "pmud": contenders.pmud, "node_exporter": contenders.node_exporter}, after_scrapes))


def workload(cpu: int, *arguments: object) -> subprocess.Popen:
    return subprocess.Popen(["taskset", "-c", str(cpu), BUILD / "bench/workload", *map(str, arguments)],
                            stdout=subprocess.PIPE)


def slowdown() -> None:
    def work_done() -> float:
        return sum(float(each.communicate()[0]) for each in [workload(cpu, "spin", 500)
                                                             for cpu in os.sched_getaffinity(0)])

    losses = []
    before = work_done()
    for _ in range(30):
        with Daemon():
            monitored = work_done()
        after = work_done()
        losses.append(100 * (1 - monitored / statistics.mean([before, after])))
        before = after
    noise = 2 * statistics.stdev(losses) / len(losses) ** 0.5
    print(f"Slowdown of a workload on every CPU, default settings\n  {statistics.median(losses):.2f}%, "
          f"with noise of {noise:.2f}% (two standard errors of {len(losses)} rounds)")


@contextlib.contextmanager
def own_cgroups(count: int) -> Iterator[list[Path]]:
    root = next(path for path in map(Path, ["/sys/fs/cgroup", "/sys/fs/cgroup/unified"])
                if (path / "cgroup.controllers").exists())
    parent = root / f"pmud-bench-{os.getpid()}"
    with contextlib.ExitStack() as stack:
        children = [parent / f"{index:02}" for index in range(count)]
        for path in [parent, *children]:
            path.mkdir()
            stack.callback(path.rmdir)
        yield children


def cgroups() -> None:
    """Both processes are in counted cgroups of their own, so every switch changes the cgroup: the worst case."""
    figures: dict[str, list[float]] = {}
    with own_cgroups(64) as paths:
        def measure(name: str) -> None:
            switching = workload(0, "switch", 500, paths[0] / "cgroup.procs", paths[1] / "cgroup.procs")
            figures.setdefault(name, []).append(float(switching.communicate()[0]))

        for _ in range(9):
            measure("no monitor")
            for count in 0, 10, 64:
                globs = " ".join(f"/{path.parent.name}/{path.name}" for path in paths[:count])
                with Daemon("-e", contenders.EVENTS, config=f"[cgroups]\nmatch = {globs}\nevents = {contenders.EVENTS}"
                            if count else "") as daemon:
                    wait_for(lambda: (daemon.status()["cgroups"] or {"counted": 0})["counted"] == count, "the cgroups")
                    measure(f"{count} cgroups")
    print("Time per context switch between two cgroups, five software events")
    for name, values in figures.items():
        print(f"  {name:<14} {statistics.median(values):8.0f} ns  ({min(values):.0f} to {max(values):.0f})")


def own_work() -> None:
    print("Own work on a SIMULATED machine, 16 events, all scaled, without the reads themselves\n"
          "   CPUs   tick us  with merges   render us   gzip us     bytes")
    results: dict[int, list[dict[str, float]]] = {count: [] for count in (51, 128, 256, 512)}
    with contextlib.ExitStack() as stack:
        simulated = {count: stack.enter_context(contextlib.closing(SimulatedDaemon(machines.sparse_512(count))))
                     for count in results}
        for _ in range(15):
            for count, machine in simulated.items():
                results[count].append(json.loads(run(BUILD / "bench/own-work", "-c", machine.config,
                                                     "-e", SIXTEEN_EVENTS, env=machine.env).stdout))
    for count, runs in results.items():
        if runs[0]["series"] < 16:
            raise RuntimeError(f"the simulated machine counts only {runs[0]['series']} events")
        figure = {key: statistics.median(each[key] for each in runs) for key in runs[0]}
        print("  {:5} {tick:9.1f} {mean_tick:12.1f} {render:11.0f} {gzip:9.0f} {bytes:9}".format(count, **figure))


def bad_clients() -> None:
    print("Bad clients for 10 s, on a SIMULATED machine with 512 CPUs and 16 minutes of history, at 100 ms")
    with SimulatedDaemon(machines.sparse_512(), "--interval", "100ms") as daemon:
        daemon.advance(16 * 60)
        daemon.realtime()
        missed = daemon.status()["cost"]["missed_ticks"]
        with nuisance.all_at_once(daemon) as received:
            waits = []
            for _ in range(20):
                start = time.monotonic()
                daemon.get(headers={"Accept-Encoding": "gzip"})
                waits.append(time.monotonic() - start)
                time.sleep(0.5)
        print(f"  history taken: {received() >> 20} MiB; slowest scrape: {1000 * max(waits):.0f} ms; "
              f"missed ticks: {daemon.status()['cost']['missed_ticks'] - missed}")


def main(names: list[str]) -> int:
    parts = {part.__name__.replace("_", "-"): part
             for part in (tick, scrape, slow_scrape, memory, slowdown, cgroups, own_work, resolving.names, bad_clients,
                          hotspots.hotspots)}
    if not set(names) <= set(parts):
        print("bench: the parts are", ", ".join(parts), file=sys.stderr)
        return 2
    if not may_count():
        print("bench: counting on all CPUs needs root", file=sys.stderr)
        return 1
    model = next((line.split(":")[1].strip() for line in open("/proc/cpuinfo") if line.startswith("model name")), "")
    print(f"{os.cpu_count()} CPUs, {model}, Linux {os.uname().release}, load {os.getloadavg()[0]:.2f}")
    for name in names or parts:
        print(flush=True)
        parts[name]()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
