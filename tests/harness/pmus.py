"""The PMUs of the simulated machines: what each code counts, and on which counters.

Generic events and constraints follow Linux 6.12's drivers (arch/x86/events/, drivers/perf/arm_pmuv3.c), and raw codes
its tools/perf/pmu-events. A raw code that is not listed opens and counts nothing, as on the real thing.
tests/vm/x86/test_x86_simulator.py compares the x86 ones with those drivers."""

import errno
from dataclasses import dataclass, field

SOFTWARE, CORE, UNCORE = range(3)
TYPE_HARDWARE, TYPE_SOFTWARE, TYPE_TRACEPOINT, TYPE_CACHE, TYPE_RAW = range(5)

HARDWARE_EVENTS = ["cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses",
                   "bus-cycles", "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"]
CACHES = ["L1D", "L1I", "LL", "DTLB", "ITLB", "BPU", "NODE"]
SCHED_SWITCH_ID = 316

X86_FORMAT = {"event": "config:0-7", "umask": "config:8-15", "edge": "config:18", "inv": "config:23",
              "cmask": "config:24-31"}


@dataclass
class Pmu:
    name: str
    type: int
    kind: int
    # Raw config: a signal, or (signal, weight).
    codes: dict
    # The sets of CPUs that share counters.
    domains: list
    # "cycles" or "DTLB read miss": a raw config.
    generic: dict = field(default_factory=dict)
    # (mask, value, counters): the first whose value is config & mask. Fixed counters begin at bit 32.
    constraints: list = field(default_factory=list)
    format: dict = field(default_factory=dict)
    # Files in events/.
    events: dict = field(default_factory=dict)
    snapshots: tuple = ()
    unknown_errno: int = 0
    no_exclude: bool = False
    perf_metrics: bool = False
    # The code of Intel's offcore event, which also needs one of two registers for the responses that it counts.
    offcore: int = 0
    arm: bool = False
    has_cpus_file: bool = False

    def signal_of(self, config):
        code = self.codes[config]
        return code if isinstance(code, tuple) else (code, 1)

    def config_of(self, signal):
        return next(config for config in self.codes if self.signal_of(config)[0] == signal)

    def generic_rows(self):
        for name, raw in self.generic.items():
            if name in HARDWARE_EVENTS:
                yield [TYPE_HARDWARE, HARDWARE_EVENTS.index(name), raw]
            else:
                cache, operation, result = name.split()
                yield [TYPE_CACHE, CACHES.index(cache) | ["read", "write", "prefetch"].index(operation) << 8 |
                       ["access", "miss"].index(result) << 16, raw]


def each(cpus):
    return [[cpu] for cpu in cpus]


def general(count):
    return (1 << count) - 1


def fixed(index):
    return 1 << 32 + index


def software(cpus):
    signals = ["nanoseconds", "nanoseconds", "page-faults", "context-switches", "cpu-migrations", "minor-faults",
               "major-faults", "nothing", "nothing", "nothing", "nothing", "nothing"]
    return [Pmu("software", TYPE_SOFTWARE, SOFTWARE, dict(enumerate(signals)), each(cpus), unknown_errno=errno.ENOENT),
            Pmu("tracepoint", TYPE_TRACEPOINT, SOFTWARE, {SCHED_SWITCH_ID: "context-switches"}, each(cpus),
                unknown_errno=errno.EINVAL)]


def msr(cpus):
    return Pmu("msr", 11, SOFTWARE, {0: "tsc", 1: "cycles", 2: "awake-tsc", 7: "thermal-margin"}, each(cpus),
               format={"event": "config:0-63"},
               events={"tsc": "event=0x00", "aperf": "event=0x01", "mperf": "event=0x02",
                       "cpu_thermal_margin": "event=0x07", "cpu_thermal_margin.snapshot": "1",
                       "cpu_thermal_margin.unit": "C"}, snapshots=(7,), unknown_errno=errno.EINVAL, no_exclude=True)


def refused(*operations):
    """The drivers give EINVAL for an operation that makes no sense on a cache, and ENOENT for one that they lack."""
    return {f"{operation} {result}": -errno.EINVAL for operation in operations for result in ("access", "miss")}


def by_offcore(code, *operations):
    return {f"{operation} {result}": code for operation in operations for result in ("access", "miss")}


X86_REFUSED = refused("L1I write", "ITLB write", "ITLB prefetch", "BPU write", "BPU prefetch")
INTEL_CODES = {0x003c: "cycles", 0x00c0: "instructions", 0x0300: "awake-tsc", 0x013c: ("tsc", 1 / 128),
               0x00c4: "branches", 0x00c5: "branch-misses", 0x4f2e: "all-l3-accesses", 0x412e: "all-l3-misses",
               0x81d0: "loads", 0x82d0: "stores", 0x10d1: "l3-accesses"}
INTEL_GENERIC = {"cycles": 0x003c, "instructions": 0x00c0, "cache-references": 0x4f2e, "cache-misses": 0x412e,
                 "branches": 0x00c4, "branch-misses": 0x00c5, "bus-cycles": 0x013c, "ref-cycles": 0x0300,
                 "L1D read access": 0x81d0, "L1D write access": 0x82d0, "DTLB read access": 0x81d0,
                 "DTLB write access": 0x82d0, "BPU read access": 0x00c4, "BPU read miss": 0x00c5, **X86_REFUSED}
INTEL_EVENTS = {"cpu-cycles": "event=0x3c", "instructions": "event=0xc0", "ref-cycles": "event=0x00,umask=0x03"}
WHOLE_CODE = 0xffffffff


def intel_fixed(counters):
    return [(WHOLE_CODE, 0x00c0, fixed(0) | general(counters)), (WHOLE_CODE, 0x003c, fixed(1) | general(counters)),
            (WHOLE_CODE, 0x0300, fixed(2))]


def skylake(cpus):
    """With SMT on: 4 general counters, and 2 of the core's 4 slots a cycle for each thread."""
    codes = {**INTEL_CODES, 0x20d1: "l3-misses", 0x02d3: "remote-dram-accesses", 0x0151: "l1d-misses",
             0x0e08: "dtlb-walks", 0x0e49: "dtlb-store-walks", 0x0e85: "itlb-walks", 0x20003c: "cycles",
             0x02c2: ("retiring", 2), 0x010e: ("issued", 2), 0x019c: ("frontend-bound", 2), 0x120010d: "recovering",
             0x20010d: "recovering", 0x1001008: "dtlb-walk-cycles", 0x60006a3: "memory-stall-cycles",
             0x1060: "l3-miss-wait-cycles", 0x10b0: "l3-miss-reads", 0x400019c: ("fetch-latency", 0.5),
             0x01b7: "all-l3-accesses", 0x0283: ("itlb-walks", 90), 0x2085: ("itlb-walks", 20)}
    generic = {**INTEL_GENERIC, "L1D read miss": 0x0151, "DTLB read miss": 0x0e08, "DTLB write miss": 0x0e49,
               "ITLB read miss": 0x0e85, "ITLB read access": 0x2085, "L1I read miss": 0x0283,
               **by_offcore(0x01b7, "LL read", "LL write", "NODE read", "NODE write")}
    events = {**INTEL_EVENTS, "topdown-total-slots": "event=0x3c,umask=0x0,any=1", "topdown-total-slots.scale": "2",
              "topdown-recovery-bubbles": "event=0xd,umask=0x1,cmask=1,any=1", "topdown-recovery-bubbles.scale": "2"}
    constraints = [*intel_fixed(4), (WHOLE_CODE, 0x20003c, fixed(1) | general(4)), (0, 0, general(4))]
    return Pmu("cpu", TYPE_RAW, CORE, codes, each(cpus), generic, constraints, {**X86_FORMAT, "any": "config:21"},
               events, offcore=0x01b7)


def golden_cove(cpus, name="cpu"):
    shares = ["retiring", "bad-speculation", "frontend-bound", "backend-bound",
              "heavy-ops", "mispredict", "fetch-latency", "memory-bound"]
    codes = {**INTEL_CODES, 0x20d1: "l3-misses", 0x02d3: "remote-dram-accesses", 0xe124: "l1d-misses",
             0x0e12: "dtlb-walks", 0x0e13: "dtlb-store-walks", 0x0e11: "itlb-walks", 0x0400: ("cycles", 6),
             0x1001012: "dtlb-walk-cycles", 0x9000947: "memory-stall-cycles", 0x1020: "l3-miss-wait-cycles",
             0x1021: "l3-miss-reads", 0x013c: "awake-tsc", 0x012a: "all-l3-accesses", 0xe424: ("itlb-walks", 90),
             0x04c4: "branches", 0x04c5: "branch-misses",
             **{0x8000 + (index << 8): (share, 6) for index, share in enumerate(shares)}}
    generic = {**INTEL_GENERIC, "L1D read miss": 0xe124, "DTLB read miss": 0x0e12, "DTLB write miss": 0x0e13,
               "ITLB read miss": 0x0e11, "ITLB read access": -errno.EINVAL, "L1I read miss": 0xe424,
               "ref-cycles": 0x013c, "BPU read access": 0x04c4, "BPU read miss": 0x04c5,
               **by_offcore(0x012a, "LL read", "LL write", "NODE read")}
    constraints = [*intel_fixed(8), (WHOLE_CODE, 0x013c, fixed(2) | general(8)), (WHOLE_CODE, 0x0400, fixed(3)),
                   *((WHOLE_CODE, 0x8000 + (index << 8), fixed(16 + index)) for index in range(8)),
                   (0xff, 0x2e, general(8)), (0xff, 0x3c, general(8)),
                   (0x80, 0x00, general(4)), (0xf0, 0x80, general(4)), (0xf0, 0xd0, general(4)), (0, 0, general(8))]
    events = {**INTEL_EVENTS, "slots": "event=0x00,umask=0x4", "topdown-retiring": "event=0x00,umask=0x80",
              "topdown-bad-spec": "event=0x00,umask=0x81", "topdown-fe-bound": "event=0x00,umask=0x82",
              "topdown-be-bound": "event=0x00,umask=0x83"}
    return Pmu(name, TYPE_RAW, CORE, codes, each(cpus), generic, constraints, X86_FORMAT, events, perf_metrics=True,
               offcore=0x012a, has_cpus_file=name != "cpu")


def gracemont(cpus):
    codes = {**INTEL_CODES, 0x80d1: "l3-misses", 0x0e08: "dtlb-walks", 0x0e49: "dtlb-store-walks",
             0x0e85: "itlb-walks", 0x00c2: ("retiring", 5), 0x0073: ("bad-speculation", 5),
             0x0071: ("frontend-bound", 5), 0x0074: ("backend-bound", 5), 0x0473: ("mispredict", 5),
             0x7271: ("fetch-latency", 5), 0xa005: "dtlb-walk-cycles", 0x0434: "memory-stall-cycles",
             0x013c: "awake-tsc", 0x01b7: "all-l3-accesses", 0x0380: ("instructions", 0.25),
             0x0280: ("itlb-walks", 90), 0x0481: ("itlb-walks", 20)}
    generic = {**INTEL_GENERIC, "DTLB read miss": 0x0e08, "DTLB write miss": 0x0e49, "ref-cycles": 0x013c,
               "L1I read access": 0x0380, "L1I read miss": 0x0280, "ITLB read access": -errno.EINVAL,
               "ITLB read miss": 0x0481, **by_offcore(0x01b7, "LL read", "LL write")}
    constraints = [*intel_fixed(6), (WHOLE_CODE, 0x013c, fixed(2) | general(6)), (0, 0, general(6))]
    return Pmu("cpu_atom", 10, CORE, codes, each(cpus), generic, constraints, X86_FORMAT, INTEL_EVENTS,
               offcore=0x01b7, has_cpus_file=True)


def zen4(cpus):
    """The generic cache events are about L2 here, and there are none for L3."""
    codes = {0x0076: "cycles", 0x00c0: "instructions", 0x00c2: "branches", 0x00c3: "branch-misses",
             0xff60: "all-l2-accesses", 0x0964: "all-l2-misses", 0x0864: "l2-misses", 0x0040: "loads",
             0xc860: "l1d-misses", 0xdc43: "l3-misses", 0xde43: "l3-accesses", 0x4043: "remote-dram-accesses",
             0xf045: "dtlb-walks", 0xff45: "l1-dtlb-misses", 0x0f85: "itlb-walks", 0xff85: "itlb-walks",
             0x00c1: ("retiring", 6), 0x07aa: ("speculated", 6), 0x1000001a0: ("frontend-bound", 6),
             0x100001ea0: ("backend-bound", 6), 0xa2d6: "memory-stall-cycles", 0x02d6: "incomplete-cycles",
             0x1060001a0: "fetch-latency", 0x1000000c2: ("heavy-ops", 6), 0x0096: "machine-clears",
             0x00a9: "frontend-bound", 0x100000120: "awake-tsc", 0xff5a: ("l1d-misses", 0.5),
             0x0080: ("instructions", 0.25), 0x0081: ("itlb-walks", 90), 0x0084: ("itlb-walks", 20)}
    generic = {"cycles": 0x0076, "instructions": 0x00c0, "cache-references": 0xff60, "cache-misses": 0x0964,
               "branches": 0x00c2, "branch-misses": 0x00c3, "L1D read access": 0x0040, "L1D read miss": 0xc860,
               "DTLB read access": 0xff45, "DTLB read miss": 0xf045, "ITLB read miss": 0xff85,
               "BPU read access": 0x00c2, "BPU read miss": 0x00c3, "stalled-cycles-frontend": 0x00a9,
               "ref-cycles": 0x100000120, "L1D prefetch access": 0xff5a, "L1I read access": 0x0080,
               "L1I read miss": 0x0081, "ITLB read access": 0x0084, **X86_REFUSED,
               **refused("NODE write", "NODE prefetch")}
    return Pmu("cpu", TYPE_RAW, CORE, codes, each(cpus), generic, [(0, 0, general(6))],
               {**X86_FORMAT, "event": "config:0-7,32-35"}, {"cpu-cycles": "event=0x76", "instructions": "event=0xc0"})


def neoverse_v2(cpus):
    """The generic cache and TLB misses are those of the first level here."""
    events = {"l1d_cache_refill": (0x03, "l1d-misses"), "l1d_cache": (0x04, "loads"),
              "l1d_tlb_refill": (0x05, "l1-dtlb-misses"), "inst_retired": (0x08, "instructions"),
              "br_mis_pred": (0x10, "flushes"), "cpu_cycles": (0x11, "cycles"), "l2d_cache_refill": (0x17, "l2-misses"),
              "br_retired": (0x21, "branches"), "br_mis_pred_retired": (0x22, "branch-misses"),
              "dtlb_walk": (0x34, "dtlb-walks"), "itlb_walk": (0x35, "itlb-walks"),
              "ll_cache_rd": (0x36, "l3-accesses"), "ll_cache_miss_rd": (0x37, "l3-misses"),
              "op_retired": (0x3a, ("retiring", 8)), "op_spec": (0x3b, ("issued", 8)),
              "stall_slot_backend": (0x3d, ("backend-stalled", 8)),
              "stall_slot_frontend": (0x3e, ("frontend-stalled", 8)), "stall_slot": (0x3f, ("stalled", 8)),
              "stall_backend_mem": (0x4005, "memory-stall-cycles")}
    generic = {"cycles": 0x11, "instructions": 0x08, "cache-references": 0x04, "cache-misses": 0x03, "branches": 0x21,
               "branch-misses": 0x10, "L1D read access": 0x04, "L1D read miss": 0x03, "DTLB read miss": 0x05,
               "LL read access": 0x36, "LL read miss": 0x37}
    return Pmu("armv8_pmuv3_0", 8, CORE, dict(events.values()), each(cpus), generic,
               [(0xffff, 0x11, fixed(0) | general(6)), (0, 0, general(6))], {"event": "config:0-15"},
               {name: f"event=0x{code:04x}" for name, (code, _) in events.items()}, arm=True, has_cpus_file=True)


def uncore(name, type_, codes, domains, counters, format_, events=None, **options):
    return Pmu(name, type_, UNCORE, codes, domains, constraints=[(0, 0, general(counters))], format=format_,
               events=events or {}, no_exclude=True, **options)


# How two memory channels share the traffic: unevenly, so that counting one of them twice shows.
CHANNEL_SHARES = (0.375, 0.625)


def intel_imc(sockets, read, write):
    events = {}
    for name, code in (("cas_count_read", read), ("cas_count_write", write)):
        events.update({name: f"event=0x{code & 0xff:02x},umask=0x{code >> 8:02x}", f"{name}.scale": "6.103515625e-5",
                       f"{name}.unit": "MiB"})
    channels = [uncore(f"uncore_imc_{index}", 20 + index, {read: ("dram-reads", share), write: ("dram-writes", share)},
                       sockets, 4, X86_FORMAT, events) for index, share in enumerate(CHANNEL_SHARES)]
    # It begins like the others, and is none of them.
    return [*channels, uncore("uncore_imc_free_running_0", 29, {}, sockets, 4, X86_FORMAT, unknown_errno=errno.EINVAL)]


def amd_uncore(sockets, l3_domains):
    channels = [uncore(f"amd_umc_{index}", 20 + index, {0x10a: ("dram-reads", share), 0x20a: ("dram-writes", share)},
                       sockets, 4, {"event": "config:0-7", "rdwrmask": "config:8-9"})
                for index, share in enumerate(CHANNEL_SHARES)]
    sampled = 3 << 56 | 3 << 48 | 3 << 46 | 0x3f00
    codes = {0x0104: "l3-slice-misses", 0xff04: "l3-slice-accesses", sampled | 0xac: "l3-sampled-wait",
             sampled | 0xad: "l3-sampled-fills"}
    fields = {"event": "config:0-7", "umask": "config:8-15", "enallslices": "config:46", "enallcores": "config:47",
              "sliceid": "config:48-50", "threadmask": "config:56-57"}
    return [*channels, uncore("amd_l3", 13, codes, l3_domains, 6, fields)]


def rapl(sockets, *domains):
    codes, events = {}, {}
    for domain in domains:
        code, signal = {"pkg": (2, "package-energy"), "ram": (3, "dram-energy")}[domain]
        codes[code] = signal
        events.update({f"energy-{domain}": f"event=0x{code:02x}", f"energy-{domain}.unit": "Joules",
                       f"energy-{domain}.scale": "2.3283064365386962890625e-10"})
    return uncore("power", 12, codes, sockets, 31, {"event": "config:0-7"}, events, unknown_errno=errno.EINVAL)
