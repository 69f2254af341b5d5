"""pmud-sim: the daemon on a simulated machine, and the test's hand on that machine."""

import contextlib
import json
import socket
import statistics

from .build import program
from .commands import (UPTIME_NS, boot_commands, nanoseconds, open_command, signed, watchdog_commands, workload_command,
                       write_command)
from .daemon import Daemon
from .process import run
from .wait import TIMEOUT
from .workload import SIGNALS, Workload


class DaemonEnded(AssertionError):
    pass


class Rival:
    """Groups that somebody else has opened."""

    def __init__(self, daemon, descriptors):
        self.daemon = daemon
        self.descriptors = descriptors

    def close(self):
        self.daemon.control(*(["close", fd] for fd in reversed(self.descriptors)))


class SimulatedDaemon(Daemon):
    """Time stands still but for advance() and realtime(). `before` are commands to run before the daemon starts, and
    `cgroups` maps the paths of those that are there by then to arguments of add_cgroup(). Durations are in seconds."""

    PROGRAM = "pmud-sim"

    def __init__(self, machine, *arguments, before=(), cgroups=None, **options):
        super().__init__(*arguments, **options)
        self.machine = machine
        self.before = list(before)
        self.first_cgroups = cgroups or {}
        self.machine_path = self.directory / "machine.json"
        self.env.update(PMUD_SIM_MACHINE=self.machine_path, PMUD_SIM_REPORT=self.directory / "report.json")
        self.channel = self.replies = None
        self.boot()

    def boot(self):
        self.kernel_ns = UPTIME_NS
        self.scraped_ns = self.fresh_ns = 0
        self.workload = Workload(self.machine, UPTIME_NS, self.first_cgroups)
        self.files = self.machine.files(self.workload.online)
        self.machine_path.write_text(json.dumps([*boot_commands(self.machine, self.workload), *self.before]))

    def spawn(self, **variables):
        if self.channel:
            self._close_channel()
            self.boot()
        self.channel, theirs = socket.socketpair()
        self.channel.settimeout(TIMEOUT)
        self.replies = self.channel.makefile("rb")
        with theirs:
            self.env["PMUD_SIM_CHANNEL"] = theirs.fileno()
            self.popen["pass_fds"] = [theirs.fileno()]
            super().spawn(**variables)

    def _close_channel(self):
        self.replies.close()
        self.channel.close()

    def close(self):
        try:
            super().close()
        finally:
            if self.channel:
                self._close_channel()

    def run_once(self, *arguments, **options):
        """Runs the daemon to its end instead of starting it, as for --check. The options are those of process.run()."""
        return run(*self.command, *arguments, env=self.env, **options)

    def run_local(self, *arguments, **options):
        """Runs a command of pmctl that needs no daemon, such as list or doctor, on this machine as it was at boot."""
        return run(program("pmctl-sim"), *arguments, env=self.env, **options)

    def _request(self, commands=(), advance_ns=0, timed=False):
        request = {"commands": commands, "advance_ns": advance_ns, "timed": timed}
        line = None
        with contextlib.suppress(ConnectionError):
            self.channel.sendall(json.dumps(request).encode() + b"\n")
            line = self.replies.readline()
        if not line:
            raise DaemonEnded(f"pmud-sim has ended:\n{self.log}")
        reply = json.loads(line)
        self.kernel_ns = reply["kernel_ns"]
        return reply

    def control(self, *commands):
        """Runs commands of tests/sim/kernel/commands.c in one instant, and returns their results."""
        return self._request(commands)["results"]

    def get(self, *arguments, **options):
        self.scraped_ns = self.kernel_ns
        return super().get(*arguments, **options)

    # Time

    def advance(self, seconds):
        self._request(advance_ns=nanoseconds(seconds))

    def realtime(self):
        """From now on, time also passes by itself."""
        self.control(["flow"])

    def stall(self, seconds):
        """Time passes while the daemon does not run, as under SIGSTOP."""
        self.control(["pass", nanoseconds(seconds)])

    def suspend(self, seconds):
        others = sorted(self.workload.online)[1:]
        self.offline(*others)
        self.control(["suspend", nanoseconds(seconds)])
        self.online(*others)

    def step_wall_clock(self, seconds):
        self.control(["step_wall", nanoseconds(seconds)])

    def wall_us(self):
        return self.control(["clocks"])[0][2] // 1000

    # The workload

    def _commit(self, cpus, *commands):
        results = self.control(*commands, *(workload_command(self.machine, self.workload, cpu) for cpu in cpus))
        for cpu in cpus:
            self.workload.commit(cpu, self.kernel_ns)
        return results

    def rate(self, signal, cpu):
        return self.workload.rates[cpu][signal]

    def set_rate(self, signal, per_second, cpus=None):
        """Sets the rate on each of these CPUs, or of all. The signals are listed in workload.py."""
        self.set_rates(signal, dict.fromkeys(cpus or self.workload.homes.get(signal) or self.machine.ids, per_second))

    def set_rates(self, signal, by_cpu):
        assert signal in SIGNALS, f"no signal is called {signal}"
        for cpu, rate in by_cpu.items():
            self.workload.rates[cpu][signal] = rate
        self._commit(list(by_cpu))

    def burst(self, signal, per_second, seconds, cpus=None):
        """Advances by `seconds` at that rate, then goes back to the old one."""
        old = {cpu: self.rate(signal, cpu) for cpu in cpus or self.machine.ids}
        self.set_rate(signal, per_second, cpus)
        self.advance(seconds)
        self.set_rates(signal, old)

    def truth(self, signal, cpu=None, cpus=None, cgroup=None):
        """How often it has happened since boot: everywhere, on some CPUs, or in a cgroup and those below it."""
        cpus = [cpu] if cpu is not None else cpus or self.machine.ids
        return sum(self.workload.count(signal, each, cgroup, self.kernel_ns) for each in cpus)

    def add_cgroup(self, path, cpus=(), share=0, rates=None):
        """Makes or changes a cgroup. It runs for `share` of the time on each of `cpus`, at the CPU's own rates but for
        those in `rates`. In its path, ~ stands for the byte 0xff."""
        changed = self.workload.place_cgroup(path, cpus, share, rates)
        self._commit(changed, ["write", self.machine.cgroup_root + path, None])

    def remove_cgroup(self, path):
        self._commit(self.workload.cgroups.pop(path)[0], ["remove", self.machine.cgroup_root + path])

    # Hotplug

    def _file_commands(self):
        old, self.files = self.files, self.machine.files(self.workload.online)
        return [*(["remove", path] for path in old if path not in self.files),
                *(write_command(path, text) for path, text in self.files.items() if old.get(path) != text)]

    def offline(self, *cpus):
        self.workload.online -= set(cpus)
        self._commit(cpus, *(["offline", cpu] for cpu in cpus), *self._file_commands())

    def online(self, *cpus):
        assert self.workload.online.isdisjoint(cpus)
        self.workload.online |= set(cpus)
        self._commit(cpus, *(["online", cpu] for cpu in cpus), *self._file_commands(),
                     *watchdog_commands(self.machine, cpus))

    # Other users of the PMU, and trouble

    def rival(self, counters, cpus=None, pinned=False, exclusive=False):
        """Opens a group on each CPU that takes this many general counters, the most constrained ones first."""
        descriptors = []
        for cpu in cpus or sorted(self.workload.online):
            pmu = self.machine.core_pmu(cpu)
            codes = [pmu.config_of("l3-misses" if index < 4 else "branches") for index in range(counters)]
            leader, = self.control(open_command(cpu, pmu.type, codes[0], disabled=True, pinned=pinned,
                                                exclusive=exclusive))
            *siblings, _ = self.control(*(open_command(cpu, pmu.type, code, leader) for code in codes[1:]),
                                        ["enable", leader])
            descriptors += [leader, *siblings]
        assert min(descriptors) >= 0, f"the rival's group was refused: {descriptors}"
        return Rival(self, descriptors)

    def glitch(self, cpu, value=0, enabled=0, running=0, lasting=False):
        """Adds to the counts and times of each group's next reading on the CPU: to that one alone, or from then on."""
        self.control(["glitch", cpu, signed(value), nanoseconds(enabled), nanoseconds(running), lasting])

    def set_read_cost(self, seconds):
        self.control(["read_cost", nanoseconds(seconds)])

    def set_open_cost(self, seconds):
        """Of each event. A reload then takes virtual time, in which the daemon's ticks go on."""
        self.control(["open_cost", nanoseconds(seconds)])

    # What the daemon does, as the kernel sees it

    def use(self):
        """{allocations, heap_blocks, heap_bytes, descriptors, opens, hardware_opens, reads, reservations, listings},
        libraries included."""
        return self.control(["use"])[0]

    def report(self):
        """{use, fault}, as they were when the daemon exited."""
        return json.loads((self.directory / "report.json").read_text())

    def groups(self, cpu):
        """The daemon's groups on the CPU: {signals, members, pinned, exclusive, enabled, cgroup}.

        `signals` leaves out the clock that attribution puts at the end of a hardware group."""
        groups = self.control(["describe_cpu", cpu])[0]["groups"]
        for group in groups:
            group["signals"] = [SIGNALS[member[2]] for member in group["members"]]
            if group["signals"][-1] == "nanoseconds" and any(member[0] != 1 for member in group["members"]):
                group["signals"].pop()
        return groups

    def disturbances(self, cpu):
        return self.control(["describe_cpu", cpu])[0]["disturbances"]

    def time_ticks(self, seconds):
        """Advances, and times each tick on the real clock: {ticks, reads, own_us, mean_own_us, simulator_us}. own_us
        is the median of a tick's time less that of the simulator's reads alone."""
        ticks = {}
        for at_ns, wake_ns, simulator_ns, reads in self._request([], nanoseconds(seconds), timed=True)["timings"]:
            ticks.setdefault(at_ns, []).append((wake_ns - simulator_ns, simulator_ns, reads))
        own, simulator, reads = zip(*(map(sum, zip(*wakes)) for wakes in ticks.values() if any(w[2] for w in wakes)))
        return {"ticks": len(own), "reads": statistics.median(reads), "own_us": statistics.median(own) / 1000,
                "mean_own_us": statistics.mean(own) / 1000, "simulator_us": statistics.median(simulator) / 1000}
