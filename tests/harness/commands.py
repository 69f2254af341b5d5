"""Commands for the simulated kernel, which tests/sim/kernel/commands.c runs."""

import errno
import re
import zlib
from datetime import datetime, timezone

from .pmus import TYPE_HARDWARE
from .workload import SIGNALS

# Neither clock starts on a round number, as on a real machine.
UPTIME_NS = 1000_037_100_000
WALL_NS = int(datetime(2025, 6, 2, 12, tzinfo=timezone.utc).timestamp()) * 10**9 + 12_300_000
FAULT_KINDS = {None: 0, "allocation": 1, "os": 2}


def nanoseconds(seconds):
    return round(seconds * 1e9)


def signed(number):
    return (number + 2**63) % 2**64 - 2**63


def describe_pmu(pmu):
    codes = [[config, SIGNALS.index(pmu.signal_of(config)[0]), pmu.signal_of(config)[1], config in pmu.snapshots]
             for config in pmu.codes]
    return {"type": pmu.type, "kind": pmu.kind, "unknown_errno": pmu.unknown_errno, "no_exclude": pmu.no_exclude,
            "arm": pmu.arm, "perf_metrics": pmu.perf_metrics, "generic": list(pmu.generic_rows()), "codes": codes,
            "offcore": pmu.offcore, "constraints": pmu.constraints, "domains": pmu.domains}


def write_command(path, text):
    return ["write", path, None if path.endswith("/") else text]


def open_command(cpu, type_, config, leader=-1, cgroup=None, disabled=False, pinned=False, exclusive=False,
                 exclude_guest=False):
    return ["open", cpu, type_, config, leader, cgroup, disabled, pinned, exclusive, exclude_guest]


def fault_command(kind, nth=0, lasting=False, errnum=errno.ENOMEM):
    """Fails the nth "allocation" or "os" call from now on. With nth 0 it only counts them; with kind None it ends."""
    return ["fault", FAULT_KINDS[kind], nth, lasting, errnum]


def process_of(place):
    """(cgroup, name, pid) of what runs at a place of the workload. That is CGROUP/#NAME:PID, or a cgroup's path, whose
    one process is named after it."""
    cgroup, _, process = place.partition("/#")
    if not process:
        return cgroup, re.sub(r"\W.*", "", cgroup.rpartition("/")[2], flags=re.S | re.A)[:15] or "task", \
            1000 + zlib.crc32(cgroup.encode()) % 4_000_000
    name, _, pid = process.rpartition(":")
    return cgroup or "/", name, int(pid)


def workload_command(machine, workload, cpu):
    occupants = []
    for place, share, rates in workload.occupants(cpu):
        cgroup, name, pid = process_of(place) if place else (None, "", 0)
        occupants.append([cgroup and machine.cgroup_root + cgroup, share, [rates[each] for each in SIGNALS], pid, name])
    return ["workload", cpu, occupants]


def watchdog_commands(machine, cpus):
    return [open_command(cpu, TYPE_HARDWARE, machine.core_pmu(cpu).type << 32, pinned=True)
            for cpu in cpus if machine.watchdog]


def boot_commands(machine, workload):
    online = sorted(workload.online)
    return [["pass", UPTIME_NS], ["step_wall", WALL_NS - UPTIME_NS],
            *(write_command(path, text) for path, text in machine.files(workload.online).items()),
            *(["write", machine.cgroup_root + process_of(place)[0], None] for place in workload.cgroups),
            *(["add_cpu", cpu] for cpu in machine.ids), *(["online", cpu] for cpu in online),
            *(["add_pmu", describe_pmu(pmu)] for pmu in machine.pmus),
            *(workload_command(machine, workload, cpu) for cpu in machine.ids), *watchdog_commands(machine, online)]
