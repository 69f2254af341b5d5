#!/usr/bin/python3
"""compare-formulas.py PMCTL LINUX_SOURCE: compares our formulas with the vendors' in the kernel's pmu-events files.

Both are worked out on the same made-up counts, in which an event is known by its code. It is no part of `make test`, as
it needs the kernel's source. Exits 1 when a result differs."""

import collections
import importlib
import math
import random
import re
import sys
from pathlib import Path

codes = importlib.import_module("compare-with-kernel")

# For each of our metrics, what Intel, AMD and Arm call it. The first that a CPU's files can work out is compared.
THEIRS = {
    "dtlb-walk-share": ["tma_load_stlb_miss"],
    "memory-stall-share": ["tma_l3_miss_bound", "tma_dram_bound"],
    "l3-miss-latency": ["tma_info_memory_latency_load_l3_miss_latency", "l3_read_miss_latency"],
    "topdown-retiring-share": ["tma_retiring", "retiring"],
    "topdown-bad-speculation-share": ["tma_bad_speculation", "bad_speculation"],
    "topdown-frontend-share": ["tma_frontend_bound", "frontend_bound"],
    "topdown-backend-share": ["tma_backend_bound", "backend_bound"],
    "topdown-memory-share": ["tma_memory_bound", "backend_bound_memory", "backend_bound_by_memory",
                             "backend_bound * backend_mem_bound"],
    "topdown-core-share": ["tma_core_bound", "backend_bound_cpu", "backend_bound_by_cpu",
                           "backend_bound * backend_core_bound"],
    "topdown-fetch-latency-share": ["tma_fetch_latency", "tma_ifetch_latency", "frontend_bound_latency",
                                    "frontend_bound_by_latency"],
    "topdown-fetch-bandwidth-share": ["tma_fetch_bandwidth", "tma_frontend_bound - tma_ifetch_latency",
                                      "frontend_bound_bandwidth", "frontend_bound_by_bandwidth"],
    "topdown-mispredict-share": ["tma_branch_mispredicts", "bad_speculation_mispredicts",
                                 "bad_speculation_from_mispredicts"],
    "topdown-machine-clear-share": ["tma_bad_speculation - tma_branch_mispredicts", "bad_speculation_pipeline_restarts",
                                    "bad_speculation_from_pipeline_restarts"],
    "topdown-heavy-ops-share": ["tma_heavy_operations", "retiring_microcode", "retiring_from_microcode"],
    "topdown-light-ops-share": ["tma_light_operations", "retiring_fastpath", "retiring_from_fastpath"],
}
# Events that the two sides know by other names, with the codes of those that are in no file.
SAME = {"CPU_CLK_UNHALTED.THREAD": "cycles", "CPU_CLK_UNHALTED.CORE": "cycles", "ls_not_halted_cyc": "cycles",
        "CPU_CYCLES": "cycles", "cpu_cycles": "cycles", "BR_MISP_RETIRED.ALL_BRANCHES": "branch-misses",
        "ex_ret_brn_misp": "branch-misses", "INT_MISC.RECOVERY_CYCLES": "recovery-cycles"}
PERF_METRICS = {f"topdown-{name}": 0x8000 + (index << 8) for index, name in enumerate(
    ["retiring", "bad-spec", "fe-bound", "be-bound", "heavy-ops", "br-mispredict", "fetch-lat", "mem-bound"])}
# Corrections that our formulas leave out, as each would take a general counter. They are taken as 0.
LEFT_OUT = {"INT_MISC.UOP_DROPPING", "INT_MISC.CLEARS_COUNT"}
# Before Sapphire Rapids, tma_dram_bound adds an estimated part of the L2 stalls to the event that we use.
OTHER_MEASURE = {"tma_dram_bound": "CYCLE_ACTIVITY.STALLS_L2_"}
ARM_SLOTS = {"neoverse-v1": 8, "neoverse-n3": 5, "neoverse-v3": 10, "fd490": 5, "fd4f0": 8}
WORD = r"(?:\w+@)?[A-Za-z_](?:[\w.]|\\[-,=])*@?"


class Cpu:
    """A model's first core type, with a made-up count for each of its events."""

    def __init__(self, cpu, directory, root):
        self.cpu, self.directory, self.root = cpu, directory, root
        self.is_arm = "arm64" in directory.parts
        self.counts = {}
        standard = {entry["MetricName"]: entry for entry in codes.entries(root / "arm64/sbsa.json")}
        merged = [{**standard.get(entry.get("ArchStdEvent"), {}), **entry}
                  for entry in codes.entries(*directory.glob("*.json"))]
        self.metrics = {entry["MetricName"]: entry["MetricExpr"] for entry in merged
                        if "MetricExpr" in entry and entry.get("Unit") != "cpu_atom"}

    def count(self, fields):
        return self.counts[frozenset((field, value) for field, value in fields.items() if value)]

    def perf_metric(self, name):
        return self.count({"umask": PERF_METRICS[name] >> 8})

    def our_event(self, name):
        # The kernel's two aliases, as it defines them with SMT off.
        if name in ("topdown-total-slots", "topdown-recovery-bubbles"):
            return 4 * self.counts["cycles" if name == "topdown-total-slots" else "recovery-cycles"]
        if name in SAME.values():
            return self.counts[name]
        code = codes.pmctl("explain", name, "--cpu-model", self.cpu)["codes"][0]
        return self.count(codes.our_fields(code, self.is_arm)) * code["scale"]

    def their_word(self, word):
        name, _, cmask = re.sub(r"^\w+@|@$|\\", "", word).partition(",cmask=")
        if name in self.metrics:
            return self.theirs(self.metrics[name]) / (100 if self.is_arm else 1)
        if name == "CPU_CLK_UNHALTED.CORE" and self.directory.name == "alderlaken":
            # We take all slots as the sum of the four kinds, and Intel as five a cycle.
            return sum(map(self.our_event, list(PERF_METRICS)[:4])) / 5
        if name in SAME:
            return self.counts[SAME[name]]
        if name in PERF_METRICS:
            return self.perf_metric(name)
        if name in ("TOPDOWN.SLOTS", "slots"):
            return sum(map(self.perf_metric, list(PERF_METRICS)[:4]))
        if name in LEFT_OUT:
            return 0
        events = codes.kernel_events(self.directory, self.root)
        entry = next(entry for entry in events[name] or events[name.upper()] if entry.get("Unit") != "cpu_atom")
        fields = codes.kernel_fields(entry, "amd" in self.directory.name and "Unit" not in entry)
        return self.count(fields | ({"cmask": int(cmask, 0)} if cmask else {}))

    def theirs(self, expression):
        slots = next((count for name, count in ARM_SLOTS.items() if name in self.directory.name + self.cpu), 0)
        constants = {"slots": slots, "SMT_on": 0, "has_pmem": 0, "core_wide": 1}
        expression = re.sub(r"#(\w+)", lambda match: str(constants[match[1]]), expression)
        # True from the given revision of that part on, and our ids are all of revision 0.
        expression = re.sub(r"strcmp_cpuid_str\(0x(\w+)\)", lambda match: str(int(match[1] in self.cpu)), expression)
        expression = re.sub(rf"(?<![\w.])(?!(?:if|else|min|max|d_ratio)\b){WORD}", lambda match: f"word({match[0]!r})",
                            expression)
        return eval(expression, {"word": self.their_word, "d_ratio": lambda a, b: a / b})

    def ours(self, formula):
        return eval(re.sub(r"(?!min\(|max\()\b[a-z][\w-]*", lambda match: f"event({match[0]!r})", formula),
                    {"event": self.our_event})

    def compare(self, name):
        metric = codes.pmctl("explain", name, "--cpu-model", self.cpu)
        if metric["unavailable"]:
            return "we have none"
        for theirs in THEIRS[name]:
            if not set(re.findall(WORD, theirs)) <= set(self.metrics):
                continue
            if OTHER_MEASURE.get(theirs, "\0") in self.metrics.get(theirs, ""):
                break
            # Only we clamp every share, so counts that put one out of range are drawn again.
            for _ in range(500):
                self.counts = collections.defaultdict(lambda: random.uniform(0.01, 1.3) ** 3, cycles=1)
                expected = self.theirs(theirs)
                if expected > 0 and math.isclose(self.ours(metric["formula"]), expected):
                    return "agrees"
            return "DIFFERS"
        return "the vendor has none"


def main():
    random.seed(1)
    root = Path(sys.argv[2]) / "tools/perf/pmu-events/arch"
    results = collections.defaultdict(lambda: collections.defaultdict(set))
    seen = set()
    for cpu, directory in codes.models(root):
        if directory not in seen or "neoverse" in directory.name:
            model = Cpu(cpu, directory, root)
            for name in THEIRS:
                results[model.compare(name)][name].add(directory.name)
        seen.add(directory)
    for verdict in ("the vendor has none", "DIFFERS"):
        for name, directories in results[verdict].items():
            print(f"{verdict}: {name} on {', '.join(sorted(directories))}")
    print(", ".join(f"{verdict}: {sum(map(len, names.values()))}" for verdict, names in results.items()))
    return bool(results["DIFFERS"])


if __name__ == "__main__":
    sys.exit(main() if len(sys.argv) == 3 else __doc__)
