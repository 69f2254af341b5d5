"""The machines of the x86 tier: Linux's own drivers on the registers of tests/vm/x86/pmu-model.c."""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from .build import BUILD, ROOT, program
from .guest import Guest
from .process import run

FOLDER = ROOT / "tests/vm/x86"
CPUS = (0, 1)
# The clock's rate is known, and to measure it takes seconds under emulation. Fixed addresses spare QEMU translations.
KERNEL_OPTIONS = "console=ttyS0 loglevel=1 panic=-1 tsc=reliable tsc_early_khz=1000000 no_timer_check norandmaps"
CGROUP_ROOT = "/sys/fs/cgroup"

# What the model counts in a second. Any other event counts 1000 times its code: see rate_of().
CYCLES, INSTRUCTIONS, SLOTS = 2e9, 3e9, 12e9
# Retiring, bad speculation, front end and back end; then heavy operations, mispredicts, fetch latency and memory.
TOPDOWN_SHARES = (0.4, 0.1, 0.2, 0.3, 0.1, 0.08, 0.15, 0.2)
PACKAGE_WATTS, DRAM_WATTS = 100, 20


def rate_of(code):
    """`code` is the unit mask and the event, as in 0x20d1. AMD's ninth to twelfth bits of the event go above them."""
    return 1000 * code


@dataclass(frozen=True)
class X86Machine:
    name: str
    vendor: str
    family: int
    model: int
    # Of the architectural PMU: its version, and how many counters it has.
    version: int
    general: int
    fixed: int = 0
    perf_metrics: bool = False
    stepping: int = 1
    threads: int = 1
    # CPU 1 is an E-core, with the counters above. The driver gives the P-core two more, and one more fixed.
    hybrid: bool = False
    guest: bool = False
    # All but cycles and instructions read 0.
    filtered: bool = False

    def rate_of_config(self, config):
        """What a core's counter counts in a second with this raw config. The model ignores cmask, edge and the like."""
        if self.vendor == AMD:
            code = config & 0xffff | (config >> 32 & 0xf) << 16
            return {0x76: CYCLES, 0xc0: INSTRUCTIONS}.get(code, rate_of(code))
        known = {0x3c: CYCLES, 0x13c: CYCLES, 0x300: CYCLES, 0xc0: INSTRUCTIONS, 0x400: SLOTS}
        known |= {0x8000 + (index << 8): share * SLOTS for index, share in enumerate(TOPDOWN_SHARES)}
        return known.get(config & 0xffff, rate_of(config & 0xffff))

    def boot_command(self, kernel, initrd):
        leaves = "level=0x1f" if self.vendor == INTEL else "xlevel=0x80000022"
        # Without RDRAND, the first program that wants random bytes would spin for a second.
        cpu = (f"qemu64,+rdrand,vendor={self.vendor},family={self.family},model={self.model},stepping={self.stepping},"
               f"{leaves},hypervisor={'on' if self.guest else 'off'}")
        pmu = (self.version, self.general, self.fixed, self.perf_metrics, self.hybrid, self.filtered)
        options = f"{KERNEL_OPTIONS} labpmu={','.join(f'{number:d}' for number in pmu)}"
        return ["qemu-system-x86_64", "-accel", "tcg", "-cpu", cpu, "-smp", f"{len(CPUS)},threads={self.threads}",
                "-m", "512", "-icount", "shift=0,sleep=off", "-nodefaults", "-nic", "none", "-display", "none",
                "-no-reboot", "-chardev", "stdio,id=console,signal=off", "-serial", "chardev:console",
                "-kernel", kernel, "-initrd", initrd, "-append", options]


INTEL, AMD = "GenuineIntel", "AuthenticAMD"
MACHINES = {machine.name: machine for machine in [
    X86Machine("skylake", INTEL, 6, 0x55, version=4, general=4, fixed=3, stepping=7, threads=2),
    X86Machine("icelake", INTEL, 6, 0x6a, version=5, general=8, fixed=4, perf_metrics=True, stepping=6),
    X86Machine("sapphire", INTEL, 6, 0x8f, version=5, general=8, fixed=4, perf_metrics=True, stepping=8),
    X86Machine("granite", INTEL, 6, 0xad, version=5, general=8, fixed=4, perf_metrics=True),
    X86Machine("alder", INTEL, 6, 0x97, version=5, general=6, fixed=3, perf_metrics=True, stepping=2, hybrid=True),
    X86Machine("zen2", AMD, 23, 0x31, version=1, general=6),
    X86Machine("zen4", AMD, 25, 0x11, version=2, general=6),
    X86Machine("zen5", AMD, 26, 0x02, version=2, general=6),
    X86Machine("guest-intel", INTEL, 6, 0x8f, version=2, general=8, fixed=3, stepping=8, guest=True),
    X86Machine("guest-filtered", INTEL, 6, 0x8f, version=2, general=8, fixed=3, stepping=8, guest=True, filtered=True),
    X86Machine("guest-amd", AMD, 25, 0x11, version=2, general=2, guest=True),
]}
BARE_METAL = [name for name, machine in MACHINES.items() if not machine.guest]


def on(*names):
    """Decorates a test that takes `guest`: it runs on each of these machines."""
    return pytest.mark.parametrize("guest", [pytest.param(MACHINES[name], id=name, marks=pytest.mark.xdist_group(name))
                                             for name in names], indirect=True)


def libraries_of(path):
    return re.findall(r"/\S+", run("ldd", path, status=None).stdout)


def pack_initrd(directory):
    """The host's own programs, with the libraries that they link."""
    root = directory / "root"
    for name in ("usr/bin", "dev", "proc", "sys", "run", "tmp", "etc", "var/log", "var/lib"):
        (root / name).mkdir(parents=True)
    (root / "tmp").chmod(0o1777)
    (root / "bin").symlink_to("usr/bin")
    (root / "etc/passwd").write_text("root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n")
    shutil.copy(FOLDER / "inside/init.sh", root / "init")
    shutil.copy(ROOT / "tests/vm/inside/agent.sh", root / "usr/bin/agent")
    (root / "usr/bin/agent").chmod(0o755)
    for path in (shutil.which("busybox"), program("pmud"), program("pmctl"), *(BUILD / "x86/bin").iterdir()):
        shutil.copy(path, root / "usr/bin")
        for library in libraries_of(path):
            copy = root / Path(library).relative_to("/")
            if not copy.exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(library, copy)
    subprocess.run("chmod -R a+rX . && find . | cpio --quiet -o -H newc -R 0:0 >../initrd", shell=True, cwd=root,
                   check=True)
    shutil.rmtree(root)
    return directory / "initrd"


class X86Guest(Guest):
    def __init__(self, machine, kernel, initrd):
        self.machine = machine
        super().__init__(*machine.boot_command(kernel, initrd))

    def pmctl(self, arguments):
        """The JSON that pmctl prints. `arguments` is shell text."""
        return json.loads(self.run(f"pmctl {arguments}").stdout)

    def cells(self, by="cpu", seconds=1, events="*"):
        """Lets that much time pass, and gives history's {value, coverage, gap} over it, by event or metric and row."""
        steps = self.pmctl(f"stat -I {seconds}s -n 1 --json --by {by} -e '{events}' | tail -n 1")
        cells = {}
        for row in steps["rows"]:
            for name, cell in row["values"].items():
                cells.setdefault(name, {})[row["id"]] = cell
        return cells

    def rates(self, event, **options):
        """One event's or metric's value by row, such as {"0": 3e9, "1": 3e9}. A gap is None."""
        return {row: cell["value"] for row, cell in self.cells(events=event, **options)[event].items()}

    def registers(self, cpu, bank="general"):
        """The control registers of the counters that run on the CPU just now. The banks are general, fixed, l3,
        fabric and memory."""
        rows = (line.split() for line in self.run("cat /proc/labpmu").stdout.splitlines())
        return sorted(int(control, 16) for where, kind, control in rows if (int(where), kind) == (cpu, bank))

    def cause(self, code, count, cpu=0, cgroup=None):
        """A new process on that CPU, in that cgroup, has so many events of that code at once."""
        enter = f"mkdir -p {CGROUP_ROOT}{cgroup}; echo 0 >{CGROUP_ROOT}{cgroup}/cgroup.procs" if cgroup else ":"
        self.run(f"({enter}; exec taskset -c {cpu} sh -c 'echo {code:x} {count} >/proc/labpmu')")

    def set_online(self, cpu, online):
        self.run(f"echo {online:d} >/sys/devices/system/cpu/cpu{cpu}/online")

    def set_watchdog(self, enabled):
        self.run(f"echo {enabled:d} >/proc/sys/kernel/nmi_watchdog")

    def start_rival(self, cpu, counters, pinned=False):
        """Another user takes that many general counters, as one group. Returns the pid to kill."""
        return int(self.run(f"""
            rm -f /tmp/rival
            rival {cpu} {'pinned' if pinned else 'flexible'} 1 {counters} sh -c 'touch /tmp/rival; exec sleep 1000000' &
            await test -e /tmp/rival
            echo $!
        """).stdout)

    def reset(self):
        """Also ends every process that a test left, and removes its cgroups."""
        self.stop_daemon()
        self.run(f"""
            read -r self _ </proc/self/stat
            are_gone() {{
                gone=0
                for exe in /proc/[0-9]*/exe; do
                    pid=${{exe#/proc/}} pid=${{pid%/exe}}
                    case $pid in 1 | $$ | $self) continue ;; esac
                    [ ! -e $exe ] || {{ kill -9 $pid || :; gone=1; }}
                done
                return $gone
            }}
            await are_gone
            find {CGROUP_ROOT} -depth -mindepth 1 -type d -exec rmdir {{}} +
            rm -rf /tmp/* /etc/pmud /run/pmud /var/log/* /var/lib/*
            echo 1 >/sys/devices/system/cpu/cpu1/online
            echo 1 >/proc/sys/kernel/nmi_watchdog
            echo 2 >/proc/sys/kernel/perf_event_paranoid
        """)
