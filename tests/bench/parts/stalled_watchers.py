"""Whether subscribers that do not read hold up the daemon or keep its memory, on a machine with many cgroups."""

import contextlib
import time

from contenders import Contender
from figures import number, table
from harness import Daemon, wait_for
from loads import own_cgroups, workload

CGROUPS = 4096
WATCHERS = 100


def slowest_health_ms(daemon: Daemon, seconds: float) -> float:
    slowest, end = 0.0, time.monotonic() + seconds
    while (start := time.monotonic()) < end:
        if daemon.get("/-/healthy").status != 200:
            raise RuntimeError("the daemon is not healthy")
        slowest = max(slowest, time.monotonic() - start)
        time.sleep(0.05)
    return 1000 * slowest


def run() -> None:
    rows = []
    with own_cgroups(CGROUPS) as paths, \
            Daemon(config=f"[cgroups]\nmatch = /{paths[0].parent.name}/*\nmax = {CGROUPS}\n") as daemon:
        def observe(title: str, seconds: float) -> None:
            rows.append([title, f"{number(slowest_health_ms(daemon, seconds))} ms",
                         f"{number(Contender(daemon.pid).private_kib() / 1024)} MiB"])

        wait_for(lambda: daemon.status()["cgroups"]["counted"] == CGROUPS, "the cgroups")
        if workload(None, "visit", *(path / "cgroup.procs" for path in paths)).wait() != 0:
            raise RuntimeError("the cgroups got no work")
        observe("Before", 3)
        with contextlib.ExitStack() as stack:
            for _ in range(WATCHERS):
                stack.enter_context(daemon.connect()).send("Watch", {"by": "cgroup", "since_us": 10**9}, more=True)
            observe(f"With {WATCHERS} subscribers that do not read", 8)
        observe("6 s after they have closed", 6)
    table([f"{CGROUPS:,} cgroups", "Slowest answer of `/-/healthy`", "Private memory"], rows)
