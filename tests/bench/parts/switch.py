"""What attribution adds to a context switch. Each switch changes the cgroup, which is the worst case."""

import contextlib
import statistics
from collections.abc import Iterator

from figures import number, spread, table, take_turns
from harness import Daemon, wait_for
from loads import own_cgroups, workload

EVENTS = "page-faults,minor-faults,major-faults,cpu-migrations"
NOTHING, BY_PERF = "No pmud", "`mode = perf`"


@contextlib.contextmanager
def attributing(mode: str, match: str) -> Iterator[None]:
    """The limit is lifted, or BPF would back off."""
    config = f"[attribution]\nmode = {mode}\nmax_overhead = 100%\n"
    if mode != "off":
        config += f"[cgroups]\nmatch = {match}\nevents = {EVENTS}\n"
    with Daemon("-e", EVENTS, config=config) as daemon:
        wait_for(lambda: mode == "off" or daemon.status()["cgroups"]["counted"] == 2, "the cgroups")
        yield
        if daemon.status()["attribution"]["back_offs"] > 0:
            raise RuntimeError("attribution has backed off")


def run() -> None:
    with own_cgroups(2) as paths:
        def per_switch(_: None) -> float:
            return float(workload(0, "switch", 300, *(path / "cgroup.procs" for path in paths)).communicate()[0])

        starts = {f"`mode = {mode}`": lambda mode=mode: attributing(mode, f"/{paths[0].parent.name}/*")
                  for mode in ("off", "bpf", "perf")}
        figures = take_turns(15, {NOTHING: contextlib.nullcontext, **starts}, per_switch)
    added = {name: statistics.median(ours - bare for ours, bare in zip(values, figures[NOTHING]))
             for name, values in figures.items()}
    table(["Attribution", "Time per switch", "Added", f"Against what {BY_PERF} adds"],
          [[name, spread(values, "ns"), f"{number(added[name])} ns", f"{added[name] / added[BY_PERF]:.2f}"]
           for name, values in figures.items()])
