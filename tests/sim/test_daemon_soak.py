"""Random hotplug, rivals, reloads, pauses, stalls, clock steps and cgroups, on counters that start near 2^64.

SOAK_SEED and SOAK_DAYS choose another run than the short ones that are always made. An even seed attributes by BPF,
with short jobs and storms of context switches too, and an odd one by counters for each cgroup."""

import json
import os
import random

import pytest

from harness import machines
from harness.attribution import OTHER, counts, place_of, run_process, set_switches
from harness.truth import NeverFalls, assert_counts_from_now, by_cpu, cgroup_rows, column, fresh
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
# The part of each of its CPUs that a cgroup takes.
CGROUP_SHARE = 0.2


def config(mode, interval="100ms", extra=""):
    """With mode = perf, the cgroups' events do not fit beside the machine's on most of these CPUs. With either, rivals
    and EXTRAS make groups take turns."""
    return (f"[cgroups]\nmatch = /*\nevents = {', '.join(STEADY)}, cycles, instructions, l3-misses\n"
            f"[attribution]\nmode = {mode}\n[daemon]\ninterval = {interval}\n{extra}")


def outlives(series):
    """Whether every configuration here has it. The others can end with a reload, and begin anew with a later one."""
    is_of_a_lasting_event = any(f'"{event}"' in series for event in STEADY + CHANGING)
    return "group=" not in series and (is_of_a_lasting_event or "event=" not in series)


def count_incidents(daemon):
    count, reply = 0, {"more_after_id": 0}
    while reply.get("more_after_id") is not None:
        reply = daemon.call("Incidents", after_id=reply["more_after_id"])
        count += len(reply["incidents"])
    return count


class Service:
    """A cgroup that works at a steady rate on its CPUs, and how much of that the daemon may have missed."""

    def __init__(self, path, cpus):
        self.path, self.cpus = path, cpus
        self.is_alive = False
        self.started_at = self.changed_at = 0
        self.blind_until = 0
        self.excused, self.missing = dict.fromkeys(STEADY, 0), dict.fromkeys(STEADY, 0)


class Soak:
    """Makes trouble, and keeps for each CPU and event how much of the truth the daemon may have missed."""

    def __init__(self, daemon, seed, mode):
        self.daemon = daemon
        self.mode = mode
        self.random = random.Random(seed)
        self.never_falls = NeverFalls(daemon, may_vanish=["cgroup="])
        self.cpus = daemon.machine.ids
        self.rivals = []
        self.services = []
        self.shares_compared = self.rows_compared = self.jobs_compared = 0
        self.now = 0
        self.blind_until = dict.fromkeys(self.cpus, RECOVERY_SECONDS)
        self.excused = {(event, cpu): 0 for event in STEADY + CHANGING for cpu in self.cpus}
        self.misjudged, self.missing = dict(self.excused), dict(self.excused)

    def disturb(self, cpus, seconds=0):
        for cpu in cpus:
            self.blind_until[cpu] = max(self.blind_until[cpu], self.now + seconds + RECOVERY_SECONDS)
            for event in STEADY + CHANGING:
                self.excused[event, cpu] += self.top_rate(event, cpu) * 3
        for service in self.services:
            if set(cpus) & set(service.cpus):
                self.disturb_service(service, seconds)

    def disturb_service(self, service, seconds=0):
        service.changed_at = self.now
        service.blind_until = max(service.blind_until, self.now + seconds + RECOVERY_SECONDS)
        # Its carry is measured in its own CPU time.
        for event in STEADY:
            service.excused[event] += self.rate_of(service, event) * 3 / CGROUP_SHARE

    def rate_of(self, service, event, cpus=None):
        return sum(CGROUP_SHARE * self.daemon.rate(event, cpu) for cpu in service.cpus if cpu in (cpus or self.cpus))

    def is_blocked(self, event, cpus):
        return event not in ("page-faults", "context-switches") and any(
            pinned and cpu in cpus for _, cpu, pinned in self.rivals)

    def top_rate(self, event, cpu):
        return VARIED[event] * 2 if event in CHANGING else self.daemon.rate(event, cpu)

    def pass_time(self, seconds, how):
        for (event, cpu) in self.excused:
            blind = seconds if self.is_blocked(event, [cpu]) else min(max(self.blind_until[cpu] - self.now, 0), seconds)
            self.excused[event, cpu] += blind * self.daemon.rate(event, cpu) * (cpu in self.daemon.workload.online)
        for service in self.services:
            for event in STEADY:
                blind = min(max(service.blind_until - self.now, 0), seconds)
                service.excused[event] += self.rate_of(service, event) * service.is_alive * (
                    seconds if self.is_blocked(event, service.cpus) else blind)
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
        self.daemon.reload(config(self.mode, self.random.choice(list(INTERVALS)), self.random.choice(EXTRAS)))
        self.never_falls.highest = {name: value for name, value in self.never_falls.highest.items() if outlives(name)}
        self.disturb(self.cpus)

    def pause(self):
        seconds = self.random.uniform(0.001, 20)
        self.daemon.call("Pause", duration_us=round(seconds * 1e6))
        self.disturb(self.cpus, seconds)

    def stall(self):
        seconds = self.random.uniform(0.1, 60)
        self.disturb([cpu for cpu in self.cpus if self.blind_until[cpu] > self.now], seconds)
        for service in self.services:
            if service.blind_until > self.now:
                self.disturb_service(service, seconds)
        self.pass_time(seconds, self.daemon.stall)

    def slow_sweeps(self):
        """The last cgroup is read later and later after the tick, and then at once again."""
        for cost in (0.0005, 0.002, 0):
            self.daemon.set_read_cost(cost)
            before_ns = self.daemon.kernel_ns
            self.pass_time(1.1, self.daemon.advance)
            self.now += (self.daemon.kernel_ns - before_ns) / 1e9 - 1.1

    def step_clock(self):
        self.daemon.step_wall_clock(self.random.uniform(-1, 1) * 10 ** self.random.randint(0, 5))

    def change_load(self):
        event, cpu = self.random.choice(CHANGING), self.random.choice(self.cpus)
        self.daemon.set_rate(event, VARIED[event] * self.random.uniform(0, 2), [cpu])
        # An estimate takes the rate to be even over its stretch.
        self.misjudged[event, cpu] += self.top_rate(event, cpu)

    def start(self, service):
        self.daemon.add_cgroup(service.path, service.cpus, CGROUP_SHARE)
        service.is_alive, service.started_at = True, self.now
        self.disturb_service(service)

    def stop(self, service):
        self.daemon.remove_cgroup(service.path)
        service.is_alive = False
        self.disturb_service(service)

    def living(self):
        return [service for service in self.services if service.is_alive]

    def service_comes(self):
        if len(self.living()) < 4:
            cpus = self.random.sample(self.cpus, 2)
            # With BPF, a service's rate on one CPU stands in for its unseen time on another. That estimate is exact
            # only if the two rates are the same, as they are on neighbours.
            if self.mode == "bpf":
                cpus[1] = cpus[0] ^ 1
            self.services.append(Service(f"/{self.now:.4f}", cpus))
            self.start(self.services[-1])

    def service_goes(self):
        if self.living():
            service = self.random.choice(self.living())
            self.stop(service)
            if self.random.random() < 0.5:
                self.start(service)

    def compare_shares(self):
        """Over a minute in which a service comes, one goes, and the daemon is paused and stalled."""
        while any(pinned for *_, pinned in self.rivals):
            self.rival_goes()
        self.pass_time(max(*self.blind_until.values(), self.now + RECOVERY_SECONDS) - self.now, self.daemon.advance)
        since_us = self.daemon.wall_us()
        before = {service.path: self.daemon.truth("dtlb-walks", cgroup=service.path) for service in self.services}
        for change in (self.service_comes, self.short_pause, self.service_goes, self.short_stall):
            change()
            self.pass_time(15, self.daemon.advance)
        work = {service.path: self.daemon.truth("dtlb-walks", cgroup=service.path) - before.get(service.path, 0)
                for service in self.services}
        seconds = (self.daemon.wall_us() - since_us) / 1e6
        if sum(work.values()) > 0:
            frames = json.loads(self.daemon.pmctl("history", "--by", "cgroup", "-e", "dtlb-walks", "--since",
                                                  f"{seconds:.0f}s", "--step", "10000d", "--json").stdout)
            if any(row["values"]["dtlb-walks"].get("gap") == "dropped" for row in frames[0]["rows"]):
                return
            shares = {row["id"]: row["share"] for row in frames[0]["rows"] if row["share"] and row["id"] != OTHER}
            shares = {path: share / sum(shares.values()) for path, share in shares.items()}
            # A service is found up to a second late, and a merged row is a second long.
            assert shares == pytest.approx({path: count / sum(work.values()) for path, count in work.items() if count},
                                           abs=0.025)
            self.shares_compared += len(shares) > 1

    def short_pause(self):
        self.daemon.call("Pause", duration_us=3 * 10**6)
        self.disturb(self.cpus, 3)

    def short_stall(self):
        self.pass_time(3, self.daemon.stall)

    def job(self):
        """A short process is never charged too much, and on a CPU that is left in peace it is charged in full."""
        daemon, cpu = self.daemon, self.random.choice(sorted(self.daemon.workload.online))
        name, is_seen = f"job:{self.random.randrange(10, 10**6)}", self.blind_until[cpu] < self.now
        run_process(daemon, "/", name, [cpu], 0.1)
        self.pass_time(10 ** self.random.uniform(-2, 0), daemon.advance)
        run_process(daemon, "/", name)
        self.pass_time(3, daemon.advance)
        truth = daemon.truth("page-faults", cgroup=place_of("/", name))
        count = counts(daemon, "page-faults", "process", since_us=6 * 10**6).get(name, 0)
        assert (0.99 * truth if is_seen else 0) <= count <= 1.01 * truth, name
        self.jobs_compared += is_seen

    def storm(self):
        """It costs the cgroups their counts until attribution is back, and the machine nothing."""
        def go_on(seconds):
            for service in self.services:
                self.disturb_service(service, seconds)
            self.pass_time(seconds, self.daemon.advance)

        set_switches(self.daemon, 10**6)
        go_on(self.random.uniform(0.1, 20))
        set_switches(self.daemon, 0)
        since = self.now
        go_on(2)
        while self.daemon.status()["attribution"]["detail"] != "processes":
            assert self.now - since < 2000, "it has not come back"
            go_on(10)
        self.disturb(self.cpus)

    def step(self):
        actions = [self.hotplug, self.rival_comes, self.rival_goes, self.rival_goes, self.reload, self.pause,
                   self.stall, self.slow_sweeps, self.step_clock, self.change_load, self.service_comes,
                   self.service_comes, self.service_goes, self.compare_shares]
        if self.mode == "bpf":
            actions += [self.job, self.job, self.storm]
        action = self.random.choice(actions)
        print(f"{self.now:.3f} s: {action.__name__}")
        action()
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

    def check_service_total(self, service, event, total):
        truth, slack = self.daemon.truth(event, cgroup=service.path), 2.1 * self.rate_of(service, event) / CGROUP_SHARE
        assert total <= truth * (1 + 1e-6), (service.path, event)
        # A new service's totals read as zero for one scrape.
        if total > 0:
            assert -slack <= truth - total - service.missing[event] <= service.excused[event] + slack, service.path
            service.missing[event], service.excused[event] = truth - total, 0

    def check_service_history(self, service, event, rows):
        """No row is ever too high, and one that claims to be whole is right."""
        highest = max((row[key] or 0 for row in rows for key in ("value", "peak")), default=0)
        assert highest <= 1.01 * self.rate_of(service, event), (service.path, event)
        since_us = self.daemon.wall_us() - 1e6 * (self.now - service.changed_at)
        whole = [row["value"] for row in rows if row["start_us"] > since_us and not row["gap"] and service.is_alive]
        # Until the next listing, the counters of a restarted service are those of its dead cgroup, and read as idle.
        if self.mode == "perf" and self.now - service.started_at < RECOVERY_SECONDS:
            return
        true_rate = self.rate_of(service, event, self.daemon.workload.online)
        assert whole == pytest.approx([true_rate] * len(whole), rel=0.01), (service.path, event)
        self.rows_compared += len(whole)

    def check_services(self, metrics):
        self.services = [each for each in self.services if each.is_alive or each.changed_at > self.now - 200]
        for event in STEADY:
            totals = metrics.by("cgroup", "pmu_cgroup_events_total", event=event)
            rows = cgroup_rows(self.daemon, event, since_us=5 * 10**6)
            for service in self.services:
                assert service.path in totals or service.blind_until > self.now or not service.is_alive, service.path
                self.check_service_total(service, event, totals.get(service.path, 0))
                self.check_service_history(service, event, rows.get(service.path, []))

    def check(self):
        metrics = self.never_falls(fresh(self.daemon))
        self.check_services(metrics)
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

    def warm_up(self):
        """Some memory is taken once and kept, such as the count of incidents of each event that was ever counted."""
        self.service_comes()
        for extra in EXTRAS:
            self.daemon.reload(config(self.mode, extra=extra))
            self.disturb(self.cpus)
            self.pass_time(5, self.daemon.advance)

    def calm(self):
        """Back to how it began. Gives what the daemon then holds."""
        daemon = self.daemon
        while self.rivals:
            self.rival_goes()
        daemon.online(*(set(self.cpus) - daemon.workload.online))
        for service in self.living():
            self.stop(service)
        # What is no longer counted stays for as long as history does, and its name until the next reload.
        for _ in range(2):
            daemon.reload(config(self.mode, extra="history_seconds = 1s\nhistory_minutes = 1m"))
            self.disturb(self.cpus)
            self.pass_time(200, daemon.advance)
        self.never_falls = NeverFalls(daemon, may_vanish=["cgroup="])
        self.check()
        return daemon.use()


@pytest.mark.parametrize("seed", [SEEDS[-1], *(pytest.param(seed, marks=pytest.mark.once) for seed in SEEDS[:-1])])
def test_totals_stay_true_and_resources_flat(sim, seed):
    print(f"to run this again: SOAK_SEED={seed} SOAK_DAYS={SECONDS / 86400}")
    mode = ("bpf", "perf")[seed % 2]
    daemon = sim(MACHINES[seed % len(MACHINES)](), config=config(mode), before=[["first_count", -10**12]])
    # So high that one whole event more or less is nothing, even in a turn of a microsecond.
    for event in STEADY:
        daemon.set_rates(event, {cpu: 1e9 + 1e8 * (cpu // 2) for cpu in daemon.machine.ids})
    soak = Soak(daemon, seed, mode)
    soak.warm_up()
    first = soak.calm()
    daemon.reload(config(mode))
    soak.disturb(soak.cpus)
    steps = 0
    while soak.now < SECONDS:
        soak.step()
        steps += 1
    while soak.shares_compared == 0:
        soak.reload()
        soak.service_comes()
        soak.compare_shares()
    last = soak.calm()
    assert mode != "bpf" or (soak.jobs_compared > 0 and daemon.status()["attribution"]["back_offs"] > 0)

    metrics = fresh(daemon)
    shares = {event: round(metrics.sum("pmu_events_total", event=event) / daemon.truth(event), 4)
              for event in STEADY + CHANGING}
    print(f"simulated: {steps} steps; counted share of the truth {shares}; at first {first}; at last {last}")
    assert soak.rows_compared > 0
    assert_counts_from_now(daemon, "l3-misses")
    assert last["descriptors"] == first["descriptors"]
    # Incidents outlast history, up to a limit of their own.
    incidents = count_incidents(daemon)
    assert last["heap_blocks"] <= first["heap_blocks"] + 10 + 20 * incidents
    assert last["heap_bytes"] <= first["heap_bytes"] + (256 << 10) + 4096 * incidents
