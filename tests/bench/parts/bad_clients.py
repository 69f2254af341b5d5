"""Whether clients that misbehave cost ticks or hold up a scrape, on a simulated machine."""

import time

import nuisance
from figures import table
from harness import machines
from harness.simulator import SimulatedDaemon


def run() -> None:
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
        table(["Simulated CPUs", "History taken", "Slowest of 20 scrapes", "Missed ticks"],
              [[512, f"{received() >> 20} MiB", f"{1000 * max(waits):.0f} ms",
                daemon.status()["cost"]["missed_ticks"] - missed]])
