"""Random hotplug, rivals, reloads, pauses, stalls, clock steps and cgroups, on counters that start near 2^64.

SOAK_SEED and SOAK_DAYS choose another run than the short ones that are always made."""

import os
import random

import pytest

from harness import machines
from harness.truth import NeverFalls, assert_counts_from_now, by_cpu, column, fresh
from harness.workload import VARIED

MACHINES = [machines.skylake, machines.sapphire_rapids, machines.zen4, machines.alder_lake, machines.neoverse]
SEEDS = [int(os.environ["SOAK_SEED"])] if "SOAK_SEED" in os.environ else range(len(MACHINES))
SECONDS = float(os.environ.get("SOAK_DAYS", 1 / 12)) * 86400

# The first two keep their rate, so that every value in their history can be checked.
STEADY, CHANGING = ["dtlb-walks", "page-faults"], ["instructions", "l3-misses", "context-switches"]
INTERVALS = {"100ms": 0.1, "250ms": 0.25, "1s": 1, "auto": 0.1}
EXTRAS = ["", "profiles = default, tlb, power", "profiles = default, topdown, branch, memory",
          "[group pin]\nevents = l3-misses\npinned = yes", "history_memory = 2MiB"]
# Reopening, and a starved group's return, take a few intervals. A CPU that is new takes a second more.
RECOVERY_SECONDS = 5


def config(interval="100ms", extra=""):
    return f"[cgroups]\nmatch = /*\nevents = page-faults, instructions\n[daemon]\ninterval = {interval}\n{extra}"


def outlives(series):
    """Whether every configuration here has it. The others can end with a reload, and begin anew with a later one."""
    is_of_a_lasting_event = any(f'"{event}"' in series for event in STEADY + CHANGING)
    return "group=" not in series and (is_of_a_lasting_event or "event=" not in series)


class Soak:
    """Makes trouble, and keeps for each CPU and event how much of the truth the daemon may have missed."""

    def __init__(self, daemon, seed):
        self.daemon = daemon
        self.random = random.Random(seed)
        self.never_falls = NeverFalls(daemon, may_vanish=["cgroup="])
        self.cpus = daemon.machine.ids
        self.rivals = []
        self.now = 0
        self.blind_until = dict.fromkeys(self.cpus, RECOVERY_SECONDS)
        self.excused = {(event, cpu): 0 for event in STEADY + CHANGING for cpu in self.cpus}
        self.misjudged, self.missing = dict(self.excused), dict(self.excused)

    def disturb(self, cpus, seconds=0):
        for cpu in cpus:
            self.blind_until[cpu] = max(self.blind_until[cpu], self.now + seconds + RECOVERY_SECONDS)
            for event in STEADY + CHANGING:
                self.excused[event, cpu] += self.top_rate(event, cpu) * 3

    def top_rate(self, event, cpu):
        return VARIED[event] * 2 if event in CHANGING else self.daemon.rate(event, cpu)

    def pass_time(self, seconds, how):
        for (event, cpu) in self.excused:
            blocked = event not in ("page-faults", "context-switches") and any(
                cpu == its_cpu and pinned for _, its_cpu, pinned in self.rivals)
            blind = seconds if blocked else min(max(self.blind_until[cpu] - self.now, 0), seconds)
            self.excused[event, cpu] += blind * self.daemon.rate(event, cpu) * (cpu in self.daemon.workload.online)
        how(seconds)
        self.now += seconds

    def hotplug(self):
        cpu, daemon = self.random.choice(self.cpus[1:]), self.daemon
        if cpu in daemon.workload.online:
            daemon.offline(cpu)
        if self.random.random() < 0.7:
            daemon.online(cpu)
        self.disturb([cpu])

    def rival_comes(self):
        cpu, pinned = self.random.choice(sorted(self.daemon.workload.online)), self.random.random() < 0.2
        if len(self.rivals) < 5:
            self.rivals.append((self.daemon.rival(self.random.randint(1, 4), [cpu], pinned), cpu, pinned))
            self.disturb([cpu])

    def rival_goes(self):
        if self.rivals:
            rival, cpu, _ = self.rivals.pop(self.random.randrange(len(self.rivals)))
            rival.close()
            self.disturb([cpu], 10)

    def reload(self):
        self.daemon.reload(config(self.random.choice(list(INTERVALS)), self.random.choice(EXTRAS)))
        self.never_falls.highest = {name: value for name, value in self.never_falls.highest.items() if outlives(name)}
        self.disturb(self.cpus)

    def pause(self):
        seconds = self.random.uniform(0.001, 20)
        self.daemon.call("Pause", duration_us=round(seconds * 1e6))
        self.disturb(self.cpus, seconds)

    def stall(self):
        seconds = self.random.uniform(0.1, 60)
        self.disturb([cpu for cpu in self.cpus if self.blind_until[cpu] > self.now], seconds)
        self.pass_time(seconds, self.daemon.stall)

    def step_clock(self):
        self.daemon.step_wall_clock(self.random.uniform(-1, 1) * 10 ** self.random.randint(0, 5))

    def change_load(self):
        event, cpu = self.random.choice(CHANGING), self.random.choice(self.cpus)
        self.daemon.set_rate(event, VARIED[event] * self.random.uniform(0, 2), [cpu])
        # An estimate takes the rate to be even over its stretch.
        self.misjudged[event, cpu] += self.top_rate(event, cpu)

    def cgroup(self):
        paths = list(self.daemon.workload.cgroups)
        if self.random.randrange(4) < len(paths):
            self.daemon.remove_cgroup(self.random.choice(paths))
        else:
            self.daemon.add_cgroup(f"/{self.now:.3f}", self.random.sample(self.cpus, 2), 0.2)

    def step(self):
        self.random.choice([self.hotplug, self.rival_comes, self.rival_goes, self.rival_goes, self.reload, self.pause,
                            self.stall, self.step_clock, self.change_load, self.cgroup])()
        self.pass_time(10 ** self.random.uniform(-3, 3), self.daemon.advance)
        if self.random.random() < 0.5:
            self.check()

    def check_total(self, event, cpu, total):
        """Each stretch between two checks is judged alone, so that old excuses hide no new loss. At either end, an
        estimate for up to 2 s can be still to come."""
        key, truth = (event, cpu), self.daemon.truth(event, cpu)
        slack = self.misjudged[key] + 2.1 * self.top_rate(event, cpu)
        assert -slack <= truth - total - self.missing[key] <= self.excused[key] + slack, key
        assert total <= truth * (1 + 1e-6) or event in CHANGING, key
        self.missing[key], self.excused[key], self.misjudged[key] = truth - total, 0, 0

    def check(self):
        metrics = self.never_falls(fresh(self.daemon))
        for event in STEADY + CHANGING:
            totals = by_cpu(metrics, event)
            for cpu in self.cpus:
                self.check_total(event, cpu, totals.get(cpu, 0))
        event, cpu = self.random.choice(STEADY), self.random.choice(self.cpus)
        values = {row["value"] for row in column(self.daemon, event, cpu, since_us=5 * 10**6)} - {None}
        assert list(values) == pytest.approx([self.daemon.rate(event, cpu)] * len(values), rel=0.01), (event, cpu)
        peaks = [row["peak"] or 0 for row in column(self.daemon, event, since_us=5 * 10**6)]
        peaks += [value for _, value in metrics.select("pmu_event_peak_rate", event=event)]
        assert max(peaks, default=0) <= 1.01 * sum(self.daemon.rate(event, cpu) for cpu in self.cpus), event

    def calm(self):
        """Back to how it began. Gives what the daemon then holds."""
        daemon = self.daemon
        while self.rivals:
            self.rival_goes()
        daemon.online(*(set(self.cpus) - daemon.workload.online))
        for path in list(daemon.workload.cgroups):
            daemon.remove_cgroup(path)
        daemon.reload(config())
        self.never_falls = NeverFalls(daemon, may_vanish=["cgroup="])
        self.disturb(self.cpus)
        self.pass_time(100, daemon.advance)
        self.check()
        return daemon.use()


@pytest.mark.parametrize("seed", [SEEDS[-1], *(pytest.param(seed, marks=pytest.mark.once) for seed in SEEDS[:-1])])
def test_totals_stay_true_and_resources_flat(sim, seed):
    print(f"to run this again: SOAK_SEED={seed} SOAK_DAYS={SECONDS / 86400}")
    daemon = sim(MACHINES[seed % len(MACHINES)](), config=config(), before=[["first_count", -10**12]])
    # So high that one whole event more or less is nothing, even in a turn of a microsecond.
    for event in STEADY:
        daemon.set_rates(event, {cpu: 1e9 + 1e8 * cpu for cpu in daemon.machine.ids})
    soak = Soak(daemon, seed)
    first = soak.calm()
    steps = 0
    while soak.now < SECONDS:
        soak.step()
        steps += 1
    last = soak.calm()

    metrics = fresh(daemon)
    shares = {event: round(metrics.sum("pmu_events_total", event=event) / daemon.truth(event), 4)
              for event in STEADY + CHANGING}
    print(f"simulated: {steps} steps; counted share of the truth {shares}; at first {first}; at last {last}")
    assert_counts_from_now(daemon, "l3-misses")
    assert last["descriptors"] == first["descriptors"]
    assert last["heap_blocks"] <= first["heap_blocks"] + 10 and last["heap_bytes"] <= first["heap_bytes"] + (256 << 10)
