"""What happens on a simulated machine, and the true counts. They are worked out here, apart from the C model.

A signal is something that happens at a rate. Most are named after the portable event that should count them."""

import zlib
from collections import defaultdict
from pathlib import PurePosixPath

from .pmus import UNCORE

# Of every signal, as in tests/sim/kernel/pmu.c.
USER_SHARE = 0.75
HOST_SHARE = 0.875

CYCLES = 2.4e9
TOPDOWN = {"retiring": 0.40, "bad-speculation": 0.10, "frontend-bound": 0.20, "backend-bound": 0.30}
# The same four shares, as each vendor's events see them.
PIPELINE = {**TOPDOWN, "issued": 0.48, "recovering": 0.02, "speculated": 0.50, "flushes": 0.005,
            "frontend-stalled": 0.205, "backend-stalled": 0.315, "stalled": 0.52}
# A part of each, and what else is a share of the cycles.
TOPDOWN2 = {"heavy-ops": 0.05, "mispredict": 0.08, "fetch-latency": 0.12, "memory-bound": 0.18}
STALLS = {"dtlb-walk-cycles": 0.04, "memory-stall-cycles": 0.21, "incomplete-cycles": 0.35}

STEADY = {"nothing": 0, "nanoseconds": 1e9, "tsc": 2.5e9, "thermal-margin": 40}
# The time-stamp counter's ticks while awake: with 2.5e9 in all, a CPU sleeps for about two fifths of the time.
AWAKE_TSC = 1.5e9
WITH_CYCLES = {"cycles": CYCLES, "awake-tsc": AWAKE_TSC,
               **{signal: share * CYCLES for signal, share in {**PIPELINE, **TOPDOWN2, **STALLS}.items()}}
# Energy is in units of 2^-32 J, as RAPL counts it. DRAM traffic is in lines of 64 bytes.
VARIED = {"instructions": 3.1e9, "branches": 6e8, "branch-misses": 7e6, "loads": 9e8, "stores": 4e8, "l1d-misses": 5e7,
          "l2-misses": 1.3e7, "all-l2-accesses": 1.1e8, "all-l2-misses": 2.9e7, "l3-accesses": 1.2e7, "l3-misses": 2e6,
          "all-l3-accesses": 3.3e7, "all-l3-misses": 6.5e6, "remote-dram-accesses": 3e5, "l1-dtlb-misses": 1.7e7,
          "dtlb-walks": 9e5, "dtlb-store-walks": 1.5e5, "itlb-walks": 6e4, "page-faults": 5200, "minor-faults": 5000,
          "major-faults": 20, "context-switches": 3000, "cpu-migrations": 150, "dram-reads": 2e8, "dram-writes": 7e7,
          "l3-slice-accesses": 1.5e8, "l3-slice-misses": 3e7, "l3-miss-wait-cycles": 7e8, "l3-miss-reads": 2.5e6,
          "l3-sampled-wait": 1.1e7, "l3-sampled-fills": 1e6, "machine-clears": 1.75e6,
          "package-energy": 140 * 2**32, "dram-energy": 18 * 2**32}
SIGNALS = [*STEADY, *WITH_CYCLES, *VARIED]


def spread(*key):
    """A factor from 0.8 to 1.2 that is always the same for one key."""
    return 0.8 + 0.4 * zlib.crc32(repr(key).encode()) / 2**32


def ancestors(path):
    """The cgroup itself and those above it, up to "/"."""
    return [] if path is None else [path, *map(str, PurePosixPath(path).parents)]


class Workload:
    """Change `rates`, `cgroups` or `online`, then call commit() for each CPU concerned."""

    def __init__(self, machine, now_ns, cgroups):
        # An uncore signal has its rate at the first CPU of each domain, and goes on when that one is offline.
        self.homes = {pmu.signal_of(config)[0]: {domain[0] for domain in pmu.domains}
                      for pmu in machine.pmus if pmu.kind == UNCORE for config in pmu.codes}
        self.rates = {cpu: self._default_rates(cpu) for cpu in machine.ids}
        self.online = set(machine.ids) - set(machine.offline)
        # By path: (its CPUs, its share of each, the rates that differ while it runs).
        self.cgroups = {}
        for path, options in cgroups.items():
            self.place_cgroup(path, **options)
        self.past = {cpu: defaultdict(float) for cpu in machine.ids}
        self.current = {cpu: (now_ns, self.occupants(cpu)) for cpu in machine.ids}

    def _default_rates(self, cpu):
        rates = {**STEADY, **{signal: round(rate * spread(cpu)) for signal, rate in WITH_CYCLES.items()},
                 **{signal: round(rate * spread(signal, cpu)) for signal, rate in VARIED.items()}}
        return {signal: rate if cpu in self.homes.get(signal, [cpu]) else 0 for signal, rate in rates.items()}

    def place_cgroup(self, path, cpus=(), share=0, rates=None):
        """Returns the CPUs that this concerns."""
        old_cpus = self.cgroups.get(path, [()])[0]
        self.cgroups[path] = (tuple(cpus), share, rates or {})
        return sorted({*old_cpus, *cpus})

    def occupants(self, cpu):
        """(cgroup or None, share of the time, rates) for all that runs on the CPU."""
        rates = self.rates[cpu]
        if cpu not in self.online:
            return [(None, 1, {signal: rate if signal in self.homes else 0 for signal, rate in rates.items()})]
        busy = [(path, share, {**rates, **own}) for path, (cpus, share, own) in self.cgroups.items()
                if cpu in cpus and share > 0]
        rest = 1 - sum(share for _, share, _ in busy)
        assert rest > -1e-9, f"the cgroups' shares of CPU {cpu} add up to more than 1"
        return [(None, max(rest, 0), dict(rates)), *busy]

    def commit(self, cpu, now_ns):
        since_ns, occupants = self.current[cpu]
        for path, share, rates in occupants if now_ns > since_ns else []:
            for owner in [None, *ancestors(path)]:
                for signal, rate in rates.items():
                    self.past[cpu][owner, signal] += rate * share * (now_ns - since_ns) / 1e9
        self.current[cpu] = (now_ns, self.occupants(cpu))

    def count(self, signal, cpu, cgroup, now_ns):
        assert signal in SIGNALS, f"no signal is called {signal}"
        since_ns, occupants = self.current[cpu]
        return (self.past[cpu][cgroup, signal] +
                sum(rates[signal] * share * (now_ns - since_ns) / 1e9 for path, share, rates in occupants
                    if not cgroup or cgroup in ancestors(path)))
