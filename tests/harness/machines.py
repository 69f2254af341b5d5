"""Simulated machines: their CPUs, their PMUs and the files that their kernel shows. None of this was measured."""

from dataclasses import dataclass, field

from . import pmus

CPU_ROOT = "/sys/devices/system/cpu"
PMU_ROOT = "/sys/bus/event_source/devices"


@dataclass(frozen=True)
class Cpu:
    id: int
    socket: int
    core: int
    l3: int


def cpu_list(cpus):
    ranges = []
    for cpu in sorted(cpus):
        if ranges and ranges[-1][1] == cpu - 1:
            ranges[-1][1] = cpu
        else:
            ranges.append([cpu, cpu])
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in ranges)


@dataclass
class Machine:
    name: str
    cpus: list
    pmus: list
    # (vendor, family, model, stepping), or an Arm MIDR.
    model: object
    watchdog: bool = False
    guest: bool = False
    paranoid: int = 2
    offline: tuple = ()
    isolated: tuple = ()
    nohz_full: tuple = ()
    # "v2", "hybrid" or "v1".
    cgroups: str = "v2"
    # These replace or add to the rest. None removes one.
    extra_files: dict = field(default_factory=dict)

    @property
    def ids(self):
        return [cpu.id for cpu in self.cpus]

    @property
    def cgroup_root(self):
        return "/sys/fs/cgroup/unified" if self.cgroups == "hybrid" else "/sys/fs/cgroup"

    def core_pmu(self, cpu):
        return next(pmu for pmu in self.pmus if pmu.kind == pmus.CORE and [cpu] in pmu.domains)

    def files(self, online):
        """Every file, by path, while these CPUs are online. A path that ends in / is a directory."""
        files = {**self._proc_files(online), **self._cgroup_files(), **self._cpu_files(online),
                 "/sys/kernel/tracing/events/sched/sched_switch/id": pmus.SCHED_SWITCH_ID}
        for pmu in self.pmus:
            files.update({f"{PMU_ROOT}/{pmu.name}/{name}": text for name, text in pmu_files(pmu, online).items()})
        files.update(self.extra_files)
        return {path: f"{text}\n" for path, text in files.items() if text is not None}

    def _proc_files(self, online):
        if isinstance(self.model, int):
            cpuinfo = f"model name\t: {self.name} (simulated)\nCPU implementer\t: 0x{self.model >> 24:02x}"
        else:
            cpuinfo = ("vendor_id\t: {}\ncpu family\t: {}\nmodel\t\t: {}\nstepping\t: {}\n".format(*self.model) +
                       f"model name\t: {self.name} (simulated)\nflags\t\t: fpu tsc{' hypervisor' * self.guest} sse2")
        return {"/proc/cpuinfo": f"processor\t: {min(online)}\n{cpuinfo}\n",
                "/proc/sys/kernel/nmi_watchdog": int(self.watchdog),
                "/proc/sys/kernel/perf_event_paranoid": self.paranoid}

    def _cgroup_files(self):
        mounts = ["tracefs /sys/kernel/tracing tracefs rw 0 0"]
        if self.cgroups != "v2":
            mounts += ["tmpfs /sys/fs/cgroup tmpfs ro 0 0", "cgroup /sys/fs/cgroup/memory cgroup rw,memory 0 0"]
        if self.cgroups == "v1":
            mounts.append("cgroup /sys/fs/cgroup/perf_event cgroup rw,perf_event 0 0")
        else:
            mounts.append(f"cgroup2 {self.cgroup_root} cgroup2 rw,nosuid 0 0")
        return {"/proc/self/mounts": "\n".join(mounts), f"{self.cgroup_root}/": "",
                f"{self.cgroup_root}/cgroup.controllers": None if self.cgroups == "v1" else "cpu memory",
                "/proc/cgroups": "#subsys_name\thierarchy\tnum_cgroups\tenabled\n"
                                 f"perf_event\t{7 if self.cgroups == 'v1' else 0}\t1\t1"}

    def _cpu_files(self, online):
        files = {"online": cpu_list(online), "present": cpu_list(self.ids), "possible": cpu_list(self.ids),
                 "isolated": cpu_list(self.isolated), "nohz_full": cpu_list(self.nohz_full) or "(null)"}
        sharing = {l3: cpu_list(set(ids) & set(online)) for l3, ids in grouped(self.cpus, "l3").items()}
        for cpu in self.cpus:
            own = {f"node{cpu.socket}/": ""}
            # An offline CPU has no topology and no caches.
            if cpu.id in online:
                own.update({"topology/physical_package_id": cpu.socket, "topology/die_id": 0,
                            "topology/core_id": cpu.core, "cache/index0/level": 1, "cache/index1/level": 1,
                            "cache/index2/level": 2, "cache/index3/level": 3, "cache/index3/id": cpu.l3,
                            "cache/index3/size": "32768K", "cache/index3/shared_cpu_list": sharing[cpu.l3]})
                if isinstance(self.model, int):
                    own["regs/identification/midr_el1"] = f"0x{self.model:016x}"
            files.update({f"cpu{cpu.id}/{name}": text for name, text in own.items()})
        return {f"{CPU_ROOT}/{name}": text for name, text in files.items()}


def pmu_files(pmu, online):
    files = {"type": pmu.type, **{f"format/{name}": text for name, text in pmu.format.items()},
             **{f"events/{name}": text for name, text in pmu.events.items()}}
    serving = [min(cpus) for domain in pmu.domains if (cpus := online.intersection(domain))]
    if pmu.kind == pmus.UNCORE:
        files["cpumask"] = cpu_list(serving)
    elif pmu.has_cpus_file:
        # Intel's driver lists only online CPUs.
        files["cpus"] = cpu_list([cpu for cpu, in pmu.domains] if pmu.arm else serving)
    return files


def grouped(cpus, attribute):
    groups = {}
    for cpu in cpus:
        groups.setdefault(getattr(cpu, attribute), []).append(cpu.id)
    return groups


def sockets_of(cpus):
    return list(grouped(cpus, "socket").values())


def layout(sockets, cores, threads, l3s=1, number=lambda index: index):
    """As x86 firmware numbers them: every core's first thread, then every second one. `l3s` is per socket."""
    places = [(socket, core) for _ in range(threads) for socket in range(sockets) for core in range(cores)]
    return [Cpu(number(index), socket, core, socket * l3s + core * l3s // cores)
            for index, (socket, core) in enumerate(places)]


def x86(name, model, cpus, own_pmus, **options):
    ids = [cpu.id for cpu in cpus]
    return Machine(name, cpus, [*pmus.software(ids), pmus.msr(ids), *own_pmus], model, **options)


def skylake(cores=2, **options):
    """Four general counters, and the NMI watchdog on the fixed one for cycles."""
    cpus = layout(1, cores, 2)
    own = [pmus.skylake([cpu.id for cpu in cpus]), *pmus.intel_imc(sockets_of(cpus), 0x0304, 0x0c04),
           pmus.rapl(sockets_of(cpus), "pkg", "ram")]
    return x86("Skylake-SP", ("GenuineIntel", 6, 0x55, 4), cpus, own, **{"watchdog": True, **options})


def sapphire_rapids(cpus=None, **options):
    """Two sockets: CPUs 0, 1, 4, 5 and 2, 3, 6, 7."""
    cpus = cpus or layout(2, 2, 2)
    own = [pmus.golden_cove([cpu.id for cpu in cpus]), *pmus.intel_imc(sockets_of(cpus), 0xcf05, 0xf005),
           pmus.rapl(sockets_of(cpus), "pkg", "ram")]
    return x86("Sapphire Rapids", ("GenuineIntel", 6, 0x8f, 8), cpus, own, **{"watchdog": True, **options})


def sparse_512(count=512, **options):
    """Sapphire Rapids, with holes among CPU numbers that go up to 1215. `count` keeps only the first so many."""
    cpus = layout(2, 128, 2, number=lambda index: index + index // 8 + (index >= 256) * 641)
    return sapphire_rapids(cpus[:count], **options)


def zen4(**options):
    """One socket with two L3 caches: CPUs 0, 1, 4, 5 and 2, 3, 6, 7. The watchdog takes one of the six counters."""
    cpus = layout(1, 4, 2, l3s=2)
    own = [pmus.zen4([cpu.id for cpu in cpus]), pmus.rapl(sockets_of(cpus), "pkg"),
           *pmus.amd_uncore(sockets_of(cpus), list(grouped(cpus, "l3").values()))]
    return x86("Zen 4", ("AuthenticAMD", 25, 0x11, 1), cpus, own, **{"watchdog": True, **options})


def alder_lake(**options):
    """CPUs 0 to 3 are the threads of two P-cores, and 4 to 7 are E-cores."""
    cpus = [Cpu(index, 0, core, 0) for index, core in enumerate([0, 0, 4, 4, 8, 9, 10, 11])]
    own = [pmus.golden_cove(range(4), "cpu_core"), pmus.gracemont(range(4, 8)), pmus.rapl(sockets_of(cpus), "pkg")]
    return x86("Alder Lake", ("GenuineIntel", 6, 0x97, 2), cpus, own, **{"watchdog": True, **options})


def neoverse(**options):
    cpus = layout(1, 4, 1)
    return Machine("Neoverse V2", cpus, [*pmus.software(range(4)), pmus.neoverse_v2(range(4))], 0x410fd4f0, **options)


def no_pmu(**options):
    """A virtual machine whose hypervisor hides the PMU."""
    return x86("Guest without a PMU", ("AuthenticAMD", 25, 0x11, 1), layout(1, 2, 1), [], **{"guest": True, **options})
