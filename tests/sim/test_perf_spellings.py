"""What `perf stat -e` takes means the same here, or is refused with the reason. Both see one made-up Skylake-SP.

SPELLING_SEED and SPELLING_CASES choose other or more generated lists, and PERF another perf."""

import json
import os
import platform
import random
import re
import shutil
import subprocess

import pytest

from harness import machines, pmus, program, run
from harness.commands import UPTIME_NS, boot_commands
from harness.workload import Workload

PERF = shutil.which(os.environ.get("PERF", "perf"))
SEED = int(os.environ.get("SPELLING_SEED", 1))
CASES = int(os.environ.get("SPELLING_CASES", 250))

pytestmark = [pytest.mark.once, pytest.mark.skipif(not PERF, reason="perf is not installed"),
              pytest.mark.skipif(platform.machine() != "x86_64", reason="perf has Intel's names only on x86")]

GENERIC = ["cycles", "cpu-cycles", "instructions", "branches", "branch-instructions", "branch-misses", "cache-misses",
           "ref-cycles", "idle-cycles-frontend", "L1-dcache-load-misses", "l1d-loads", "LLC-store-misses", "dTLB-loads",
           "Data-TLB-read-miss", "iTLB-load-misses", "node-prefetches", "bpu-load-Reference",
           "L1-data-speculative-read"]
SOFTWARE = ["cs", "context-switches", "faults", "page-faults", "cpu-clock", "task-clock", "migrations", "dummy"]
# Names that have had one code in every version of perf, and an alias of the made-up sysfs.
CORE_NAMES = ["inst_retired.any", "cpu_clk_unhalted.thread", "cpu_clk_unhalted.ref_tsc", "l2_rqsts.miss",
              "mem_load_retired.l3_miss", "uops_retired.stall_cycles", "cycle_activity.stalls_l3_miss",
              "machine_clears.count", "frontend_retired.l2_miss", "mem_trans_retired.load_latency_gt_32",
              "offcore_response.demand_data_rd.any_response", "made-up"]
CORE_FIELDS = {"event": 8, "umask": 8, "cmask": 8, "edge": 1, "inv": 1, "any": 1, "offcore_rsp": 40, "ldlat": 16,
               "scattered": 7, "config": 20, "config1": 40, "config2": 64}
# Each PMU as it may be written, its names, and the bits of its fields.
OTHER_PMUS = [
    (["msr"], ["tsc", "cpu_thermal_margin"], {"event": 4}),
    (["power"], ["energy-pkg", "energy-ram"], {"event": 4}),
    (["uncore_imc", "imc", "uncore_imc_1", "imc_0", "uncore_imc_?"],
     ["cas_count_read", "cas_count_write", "unc_m_cas_count.rd", "unc_m_act_count.wr"],
     {"event": 8, "umask": 8, "inv": 1}),
]
# The only reasons to refuse a generated list that perf takes.
FAIR_REASONS = ["are given twice", "takes no fields", "take no fields", "is a second event", "no top-down register"]


def skylake():
    """With all of the real one's fields, and a field and an alias that no real one has."""
    machine = machines.skylake(cores=1)
    core = machine.core_pmu(0)
    core.format = {**core.format, "offcore_rsp": "config1:0-63", "ldlat": "config1:0-15", "frontend": "config1:0-23",
                   "scattered": "config2:1,6-10,44"}
    core.events = {"made-up": "event=0xcd,umask=0x1,ldlat=3"}
    machine.pmus = [pmu for pmu in machine.pmus if "free_running" not in pmu.name]
    return machine


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def chance(self, share):
        return self.random.random() < share

    def pick(self, choices):
        return self.random.choice(list(choices))

    def letter_case(self, name):
        return self.pick([str, str, str.upper, str.title])(name)

    def field(self, fields):
        name = self.pick(fields)
        if fields[name] == 1 and self.chance(0.5):
            return name
        return f"{name}={self.pick(['{}', '{:#x}', '0x{:04X}']).format(self.random.getrandbits(fields[name]))}"

    def slashes(self, terms):
        label = self.pick(["mine{}", "'a.b:c={},d'"]).format(self.random.getrandbits(30))
        terms = terms + [term for term in (f"name={label}", "period=100003", "percore=1") if self.chance(0.2)]
        self.random.shuffle(terms)
        return f"/{','.join(terms)}/"

    def pmu_event(self, pmu_names, names, fields):
        name = self.letter_case(self.pick(names))
        some_fields = [self.field(fields) for _ in range(self.pick([0, 0, 1, 2]))]
        form = self.random.randrange(5)
        if form == 0:
            return name
        if form == 1:
            return name + self.slashes(some_fields)
        first = [self.field(fields), name, f"event={name}"][form - 2]
        return self.pick(pmu_names) + self.slashes([first, *some_fields])

    def core_event(self):
        raw = f"r{self.random.getrandbits(16):x}"
        if self.chance(0.6):
            return self.pmu_event(["cpu"], CORE_NAMES, CORE_FIELDS)
        if self.chance(0.2):
            return "cpu" + self.slashes([self.pick([raw, raw.replace("r", "r0x"), "cycles"])])
        name = self.pick([self.pick(GENERIC), self.pick(GENERIC), self.pick(SOFTWARE), raw, "1:2", "4:0x1a8",
                          "sched:sched_switch"])
        return name + self.slashes([]) if self.chance(0.3) else name

    def modifiers(self, letters):
        return "".join(self.random.sample(letters, self.pick([0, 0, 1, 1, 2, 3])))

    def with_modifiers(self, event, letters):
        modifiers = self.modifiers(letters)
        return event + (":" if modifiers and not event.endswith("/") else "") + modifiers

    def group(self):
        modifiers = self.modifiers("ukhGHIDepSW")
        # perf's versions differ about a member that names no side, or both, beside one that names a side.
        letters = "ukhIp" + self.pick("GH") * bool({"G", "H"} & set(modifiers))
        members = [self.with_modifiers(self.core_event(), letters) for _ in range(self.pick([1, 2, 3]))]
        return self.pick(["", "", "mine"]) + "{" + ",".join(members) + "}" + (modifiers and ":" + modifiers)

    def event_list(self):
        if self.chance(0.25):
            return self.group()
        if self.chance(0.25):
            return self.pmu_event(*self.pick(OTHER_PMUS))
        if self.chance(0.2):
            return ",".join(self.with_modifiers(self.core_event(), "ukhD") for _ in range(3))
        return self.with_modifiers(self.core_event(), "ukhGHIDepPS")


class Both:
    """Each side's reading of a list is a sorted list of (encoding, pinned, exclusive, size of its group)."""

    def __init__(self, directory):
        machine = skylake()
        self.directory = directory
        for path, text in machine.files(set(machine.ids)).items():
            if path.startswith("/sys/") and not path.endswith("/"):
                (directory / path[1:]).parent.mkdir(parents=True, exist_ok=True)
                (directory / path[1:]).write_text(text)
        (directory / "sys/kernel/tracing/events/sched/sched_switch/format").write_text(
            f"name: sched_switch\nID: {pmus.SCHED_SWITCH_ID}\nformat:\n"
            "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n\nprint fmt: \"\"\n")
        (directory / "machine.json").write_text(json.dumps(boot_commands(machine, Workload(machine, UPTIME_NS, {}))))

    def ours(self, lists):
        """A reading or a reason for each list."""
        output = run(program("spellings/resolve-lists"), input="".join(f"{text}\n" for text in lists),
                     env={"PMUD_SIM_MACHINE": self.directory / "machine.json"}, timeout=600).stdout
        answers = [json.loads(line) for line in output.splitlines()]
        return [answer if isinstance(answer, str) else
                [(code, group["pinned"], group["exclusive"], len(group["events"]))
                 for group in answer for event in group["events"] for code in event["codes"]] for answer in answers]

    def perfs(self, text):
        """Or None when perf refuses it."""
        result = subprocess.run(
            [PERF, "stat", "-vv", "-C", "0", "-e", text, "true"],
            env={"PATH": os.environ["PATH"], "SYSFS_PATH": self.directory / "sys", "PERF_CONFIG": "/dev/null",
                 "TRACEFS_PATH": self.directory / "sys/kernel/tracing", "PERF_CPUID": "GenuineIntel-6-55-4",
                 "LD_PRELOAD": program("spellings/open-anything.so")},
            capture_output=True, text=True, errors="replace")
        groups = []
        for attr, leader in re.findall(r"perf_event_attr:\n(.*?)\nsys_perf_event_open: pid -1 .*?group_fd (\S+)",
                                       result.stderr, re.DOTALL):
            attr = attr.rpartition("perf_event_attr:\n")[2]
            fields = {name: int(value, 0) for name, value in re.findall(r"(\w+)(?: })? +(0x\w+|\d+)", attr)}
            if leader == "-1":
                groups.append([])
            groups[-1].append(fields)
        return [(encoding_text(fields), "pinned" in group[0], "exclusive" in group[0], len(group))
                for group in groups for fields in group] or None


def encoding_text(fields):
    extras = [f"{word}={fields[word]:#x}" for word in ("config1", "config2") if fields.get(word)]
    excluded = [f"exclude_{side}" for side in ("user", "kernel", "hv", "guest", "host", "idle")]
    return ",".join([f"type={fields.get('type', 0)}", f"config={fields.get('config', 0):#x}", *extras,
                     *(name for name in excluded if name in fields)])


def comparable(text, reading):
    """Without the two differences that the manual gives: guests count by default, and a weak group is no group."""
    modifiers = "".join(re.findall(r"[:/]([ukhGHIDepPSW]+)(?=[,}]|$)", text))
    return sorted((code if {"G", "H"} & set(modifiers) else code.replace(",exclude_guest", ""), pinned, exclusive,
                   None if "W" in modifiers else size) for code, pinned, exclusive, size in reading)


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    return Both(tmp_path_factory.mktemp("made-up"))


def test_generated_lists_mean_what_they_mean_to_perf(both):
    generator = Generator(SEED)
    lists = [generator.event_list() for _ in range(CASES)]
    same, refused, differences = 0, 0, []
    for text, ours in zip(lists, both.ours(lists), strict=True):
        perfs = both.perfs(text)
        if not perfs:
            continue
        if isinstance(ours, str) and any(reason in ours for reason in FAIR_REASONS):
            refused += 1
        elif not isinstance(ours, str) and comparable(text, ours) == comparable(text, perfs):
            same += 1
        else:
            differences.append(f"{text}\n  ours: {ours}\n  perf: {perfs}")
    print(f"seed {SEED}: of {CASES} lists, {same} mean the same, {refused} are refused and {len(differences)} differ")
    assert not differences, "\n".join(differences[:20])
    assert same > CASES / 2, "perf took too few of the lists for this to show anything"


@pytest.mark.parametrize("text, reason", [
    ("sched:*", "each tracepoint must be named"),
    ("mem:0x1000/8:w", "pmud only counts"),
    ("bpf-output", "pmud only counts"),
    ("L2-load-misses", "perf means the last-level cache"),
    ("cpu/l2_rqsts.miss,umask=0x40/", "are given twice"),
    ("cycles/config=1/", "takes no fields"),
])
def test_what_perf_takes_and_pmud_does_not_has_its_reason(both, text, reason):
    assert both.perfs(text)
    assert reason in both.ours([text])[0]
