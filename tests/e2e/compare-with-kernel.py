#!/usr/bin/python3
"""compare-with-kernel.py PMCTL LINUX_SOURCE: compares each code of our tables with the kernel's pmu-events files.

It is no part of `make test`, as it needs the kernel's source. Exits 1 when a code differs."""

import collections
import functools
import json
import re
import subprocess
import sys
from pathlib import Path

# Where the kernel's files have the same event under another name: (directory, ours) gives theirs.
L2_TLB_MISSES = [f"ls_l1_d_tlb_miss.tlb_reload_{size}_l2_miss" for size in ("4k", "2m", "1g")]
OTHER_NAMES = {
    ("amdzen1", "ls_l1_d_tlb_miss.all_l2_miss"): [*L2_TLB_MISSES, "ls_l1_d_tlb_miss.tlb_reload_32k_l2_miss"],
    **{(zen, "ls_l1_d_tlb_miss.all_l2_miss"): [*L2_TLB_MISSES, "ls_l1_d_tlb_miss.tlb_reload_coalesced_page_miss"]
       for zen in ("amdzen2", "amdzen3")},
    ("amdzen3", "bp_l1_tlb_miss_l2_tlb_miss.all"):
        [f"bp_l1_tlb_miss_l2_tlb_miss.{size}" for size in ("if4k", "if2m", "if1g", "coalesced_4k")],
    **{(zen, "l3_lookup_state.l3_miss"): ["l3_misses"] for zen in ("amdzen1", "amdzen2", "amdzen3")},
    **{(zen, "l3_lookup_state.all_coherent_accesses_to_l3"): ["l3_accesses"] for zen in ("amdzen1", "amdzen2")},
    ("amdzen3", "l3_lookup_state.all_coherent_accesses_to_l3"): ["l3_cache_accesses"],
    ("amdzen6", "ls_l1_d_tlb_miss.all_l2_miss"): ["ls_l1_d_tlb_miss.l2_miss_all"],
    ("amdzen6", "ls_dmnd_fills_from_sys.alternate_memories"): ["ls_dmnd_fills_from_sys.alt_mem"],
}
# Every model of one of perf's AMD patterns would be many, and cpus.conf says where we differ from them on purpose.
AMD_MODELS = ["23-1", "23-31", "25-1", "25-11", "26-2", "26-50"]
FIELDS = {"umask": "UMask", "cmask": "CounterMask", "edge": "EdgeDetect", "rdwrmask": "RdWrMask", "sliceid": "SliceId",
          "threadmask": "ThreadMask", "enallcores": "EnAllCores", "enallslices": "EnAllSlices"}


@functools.cache
def pmctl(*arguments):
    return json.loads(subprocess.run([sys.argv[1], *arguments, "--json"], check=True, capture_output=True).stdout)


def models(root):
    """Yields (CPU id, directory) for each model that the kernel has files for."""
    ids = [f"GenuineIntel-6-{model:X}-{stepping}" for model in range(256) for stepping in (4, 7)[:1 + (model == 0x55)]]
    rows = [line.split(",") for line in (root / "x86/mapfile.csv").read_text().splitlines()[1:]]
    for cpu in [*ids, *(f"AuthenticAMD-{model}-0" for model in AMD_MODELS)]:
        for pattern, _, directory, _ in rows:
            if re.fullmatch(pattern.replace("[:xdigit:]", "0-9A-F") + r"(-\d)?", cpu):
                yield cpu, root / "x86" / directory
                break
    for line in (root / "arm64/mapfile.csv").read_text().splitlines():
        if line.startswith("0x"):
            yield line.split(",")[0], root / "arm64" / line.split(",")[2]


def entries(*paths):
    return [entry for path in paths for entry in json.loads(path.read_text()) if isinstance(entry, dict)]


@functools.cache
def kernel_events(directory, root):
    """Maps a name to its entries: a hybrid CPU has one for each core type."""
    standard = {entry["EventName"]: entry for entry in entries(root / "arm64/common-and-microarch.json")}
    events = collections.defaultdict(list)
    for entry in entries(*directory.glob("*.json")):
        entry = {**standard.get(entry.get("ArchStdEvent"), {}), **entry}
        events[entry.get("EventName")].append(entry)
    return events


def kernel_fields(entry, is_amd_core):
    event = int(entry["EventCode"], 0)
    return {"event": event & 0xff | (event >> 8) << 32 if is_amd_core else event,
            **{field: int(entry.get(key, "0"), 0) for field, key in FIELDS.items()}}


def our_fields(code, is_arm):
    fields = dict.fromkeys(("event", *FIELDS), 0)
    if code["config"] is None:
        return fields | {name: int(value, 0) for name, value in re.findall(r"(\w+)=(\w+)", code["spelling"])}
    config = int(code["config"], 0)
    if is_arm:
        return fields | {"event": config}
    return fields | {"event": config & ~0xff04ff00, "umask": config >> 8 & 0xff, "edge": config >> 18 & 1,
                     "cmask": config >> 24 & 0xff}


def compare(code, directory, root):
    vendor_name, _, cmask = code["vendor_name"].partition(":cmask=")
    first, *masks = vendor_name.split(" + ")
    names = OTHER_NAMES.get((directory.name, code["vendor_name"]),
                            [first, *(f"{first.split('.')[0]}.{mask}" for mask in masks)])
    joined = collections.defaultdict(int, cmask=int(cmask or 0))
    for name in names:
        name, = OTHER_NAMES.get((directory.name, name), [name])
        found = [entry for entry in kernel_events(directory, root)[name]
                 if not entry.get("Unit", "").startswith("cpu_") or entry["Unit"] == code["pmu"]]
        if not found:
            return "not in these files"
        for field, value in kernel_fields(found[0], "amd" in directory.name and "Unit" not in found[0]).items():
            joined[field] |= value
    return "agrees" if joined == our_fields(code, "arm64" in directory.parts) else "DIFFERS"


def main():
    root = Path(sys.argv[2]) / "tools/perf/pmu-events/arch"
    events = [item["name"] for item in pmctl("list", "portable")["items"]]
    results = collections.defaultdict(dict)
    for cpu, directory in models(root):
        for event in events:
            for code in pmctl("explain", event, "--cpu-model", cpu)["codes"]:
                if code.get("vendor_name"):
                    results[compare(code, directory, root)][directory.name, code["pmu"], event] = code
    for verdict in ("not in these files", "DIFFERS"):
        by_entry = collections.defaultdict(list)
        for (directory, _, event), code in results[verdict].items():
            by_entry[event, code["vendor_name"], code["source"]].append(directory)
        for (event, name, source), directories in by_entry.items():
            print(f"{verdict}: {event} ({name}) on {', '.join(directories)}\n    source: {source}")
    print(", ".join(f"{verdict}: {len(codes)}" for verdict, codes in results.items()))
    return bool(results["DIFFERS"])


if __name__ == "__main__":
    sys.exit(main() if len(sys.argv) == 3 else __doc__)
