#!/usr/bin/python3
"""compare-vendor-names.py PMCTL LINUX_SOURCE: compares what each vendor's name resolves to with the kernel's lists.

The lists are read by perf's own jevents.py, and not as `pmctl import-events` reads them. Each core event of each CPU in
our tables must give the list's config and config1, and each uncore event that we ship the list's fields. It is no part
of `make test`, as it needs the kernel's source. Exits 1 when one differs."""

import collections
import importlib
import json
import re
import subprocess
import sys
from pathlib import Path

# Each field's word and bits, from arch/x86/events/{intel,amd}/core.c and drivers/perf/arm_pmuv3.c.
X86 = {"umask": (0, [*range(8, 16), *range(40, 48)]), "edge": (0, [18]), "any": (0, [21]), "inv": (0, [23]),
       "cmask": (0, range(24, 32)), "offcore_rsp": (1, range(64)), "ldlat": (1, range(16)), "frontend": (1, range(24))}
FORMATS = {"Genuine": {**X86, "event": (0, range(8))}, "Authentic": {**X86, "event": (0, [*range(8), *range(32, 36)])},
           "0x": {"event": (0, range(16))}}
# The model of each AMD generation that is sold most. cpus.conf says where we differ from perf about the others.
AMD_MODELS = ["23-1", "23-31", "25-1", "25-11", "26-2", "26-50"]


def pmctl(cpu, *arguments):
    command = [sys.argv[1], *arguments, "--cpu-model", cpu, "--json"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def explain(name, cpu):
    return pmctl(cpu, "explain", name)["codes"]


def sources(name, cpu):
    return {code.get("source") for code in explain(name, cpu)}


def kernel_models(root):
    """Yields (directory, CPU id) for each model that the kernel has a list for."""
    intel = [f"GenuineIntel-6-{model:X}-{stepping}" for model in range(256)
             for stepping in ((4, 7) if model == 0x55 else (4,))]
    rows = [line.split(",") for line in (root / "x86/mapfile.csv").read_text().splitlines()[1:]]
    for cpu in [*intel, *(f"AuthenticAMD-{model}-0" for model in AMD_MODELS)]:
        for pattern, _, directory, _ in rows:
            if re.fullmatch(pattern.replace("[:xdigit:]", "0-9A-F") + r"(-\d)?", cpu):
                yield root / "x86" / directory, cpu
                break
    for line in (root / "arm64/mapfile.csv").read_text().splitlines():
        if line.startswith("0x"):
            yield root / "arm64" / line.split(",")[2], line.split(",")[0]


def is_in_our_tables(cpu):
    return any(code["cpu"] and "without" not in code["cpu"] for code in explain("cycles", cpu))


def kernel_events(jevents, directory):
    for path in sorted(directory.glob("*.json")):
        entries = json.loads(path.read_text())
        for entry in entries if isinstance(entries, list) else []:
            if "EventName" in entry or ("ArchStdEvent" in entry and "MetricExpr" not in entry):
                event = jevents.JsonEvent(entry)
                if event.name:
                    yield event


def fields(terms):
    pairs = {name: int(value, 0) for name, value in re.findall(r"(\w+)=(\w+)", terms)}
    return {name: value for name, value in pairs.items() if name != "period" and value}


def encode(cpu, terms):
    formats = next(formats for vendor, formats in FORMATS.items() if cpu.startswith(vendor))
    words = [0, 0]
    for name, value in fields(terms).items():
        word, bits = formats[name]
        assert value >> len(bits) == 0, terms
        words[word] |= sum((value >> index & 1) << bit for index, bit in enumerate(bits))
    return [hex(word) for word in words]


def compare(cpu, event, codes):
    pmu = event.pmu.replace("uncore_cpu_", "cpu_")
    if pmu == "default_core" or pmu.startswith("cpu"):
        ours = [[code["config"], code.get("config1")] for code in codes if pmu in ("default_core", code["pmu"])]
        return "core events", "agree" if ours == [encode(cpu, event.event)] else "DIFFER"
    if not codes or not codes[0].get("spelling"):
        return "uncore events", "are not shipped"
    agrees = codes[0]["pmu"] == pmu and fields(codes[0]["spelling"]) == fields(event.event)
    return "uncore events", "agree" if agrees else "DIFFER"


def main():
    tools = Path(sys.argv[2]) / "tools/perf/pmu-events"
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(tools))
    jevents = importlib.import_module("jevents")
    jevents.preprocess_arch_std_files(str(tools / "arch/arm64"))

    models = collections.defaultdict(list)
    for directory, cpu in kernel_models(tools / "arch"):
        if is_in_our_tables(cpu):
            models[directory].append(cpu)

    totals = collections.Counter()
    for directory, (first, *others) in models.items():
        ours = {item["name"].lower(): item["codes"] for item in pmctl(first, "list", "vendor")["items"]
                if item["kind"] == "vendor"}
        events = list(kernel_events(jevents, directory))
        results = [compare(first, event, ours.get(event.name, [])) for event in events]
        for event, (_, verdict) in zip(events, results):
            if verdict == "DIFFER":
                print(f"DIFFERS: {event.name} on {first} is {event.pmu}/{event.event}/")
        # The other IDs share the list, which one name shows.
        name = next(iter(ours))
        for cpu in others:
            if sources(name, cpu) != sources(name, first):
                print(f"DIFFERS: {cpu} does not have the list of {first}")
                totals["models", "DIFFER"] += 1
        core, uncore = (results.count((kind, "agree")) for kind in ("core events", "uncore events"))
        print(f"{directory.name}: {core} core and {uncore} uncore events agree; {1 + len(others)} IDs", flush=True)
        totals.update(results)
    counts = [f"{count} {kind} {verdict}" for (kind, verdict), count in sorted(totals.items())]
    print(f"{len(models)} lists:", ", ".join(counts))
    return not totals or any(verdict == "DIFFER" for _, verdict in totals)


if __name__ == "__main__":
    sys.exit(main() if len(sys.argv) == 3 else __doc__)
