"""The shipped lists of vendors' names, importing others, and libpfm4. See also compare-vendor-names.py."""

import json
import platform
import re
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, machines, program, run
from harness.local import explain, shipped_sections

SKYLAKE, ICE_LAKE, SAPPHIRE_RAPIDS = "GenuineIntel-6-55-4", "GenuineIntel-6-6A", "GenuineIntel-6-8F"
MAPFILE = ("Family-model,Version,Filename,EventType\nGenuineIntel-6-(F0|F1-[0-3]),v1.2,next,core\n"
           "GenuineIntel-6-F[0-9A-F],v7,later,core\n")
MISS = {"EventName": "LOADS.MISS", "EventCode": "0xD1", "UMask": "0x20", "BriefDescription": "The vendor's words"}


def configs(*arguments):
    return [code["config"] and (int(code["config"], 16), int(code["config1"], 16))
            for code in explain(*arguments)["codes"]]


@pytest.mark.once
@pytest.mark.parametrize("cpu, name, config, config1", [
    # libpfm4 4.13 has another code for each of these.
    (SAPPHIRE_RAPIDS, "topdown.bad_spec_slots", 0x4a4, 0), (SAPPHIRE_RAPIDS, "uops_retired.ms", 0x4c2, 0x8),
    (SAPPHIRE_RAPIDS, "int_misc.unknown_branch_cycles", 0x40ad, 0x7), (SAPPHIRE_RAPIDS, "exe.amx_busy", 0x2b7, 0),
    (SAPPHIRE_RAPIDS, "arith.idiv_active", 0x10008b0, 0), (SAPPHIRE_RAPIDS, "inst_retired.any", 0xc0, 0),
    (SAPPHIRE_RAPIDS, "cpu_clk_unhalted.thread", 0x3c, 0), (ICE_LAKE, "TOPDOWN:BACKEND_BOUND_SLOTS", 0x2a4, 0),
    (SKYLAKE, "uops_retired.total_cycles", 0x108002c2, 0),
    # It lacks these.
    ("AuthenticAMD-25-11", "de_no_dispatch_per_slot.backend_stalls", 0x100001ea0, 0),
    ("GenuineIntel-6-55-7", "OCR.DEMAND_DATA_RD.L3_HIT.SNOOP_HIT_WITH_FWD", 0x1b7, 0x8007c0001),
    ("0x6d0fd490", "stall_slot_backend", 0x3d, 0),
])
def test_a_name_has_the_lists_code(cpu, name, config, config1):
    assert configs(name, cpu) == [(config, config1)]


@pytest.mark.once
def test_each_cpu_of_the_tables_has_a_list():
    families = ("intel", "amd", "arm", "intel-without-l3")
    globs = {glob for name, keys in shipped_sections("cpu") if name not in families
             for glob in keys["match"].split(", ")}
    for glob in sorted(globs):
        cpu = re.sub(r"\[(.).*?\]", r"\1", glob).replace("?", "0")
        name = "cpu_cycles" if cpu.startswith("0x") else "ex_ret_instr" if "AMD" in cpu else "inst_retired.any"
        assert all(configs(name, cpu)), cpu


def test_explain_gives_the_source_and_an_uncore_names_fields():
    [code] = explain("unc_m_cas_count.rd", SKYLAKE)["codes"]
    assert (code["spelling"], code["vendor_name"], code["unavailable"]) == \
        ("uncore_imc/event=4,umask=3/", "UNC_M_CAS_COUNT.RD", None)
    assert re.fullmatch(r"Intel, by way of Linux \S+, perf's list skylakex v\S+", code["source"])
    assert "an event of other CPUs" in explain("ex_ret_instr", SKYLAKE)["codes"][0]["unavailable"]


def test_list_has_another_cpus_names_and_codes_and_tries_none(pmctl):
    def listed(pattern):
        items = json.loads(pmctl("list", pattern, "--cpu-model", "AuthenticAMD-25-11", "--json").stdout)["items"]
        return {item["name"]: item for item in items}
    item = listed("ls_dmnd*")["ls_dmnd_fills_from_sys.all"]
    assert (item["state"], item["codes"][0]["config"]) == ("untried", "0xff43")
    portable = listed("portable")
    assert [portable[name]["state"] for name in ("l3-misses", "dram-read-bytes", "dtlb-store-walks")] == \
        ["untried", "untried", "unsupported"]


@pytest.fixture
def tree(tmp_path):
    """Writes files below arch/, and gives the directory of the CPU `next`."""
    def write(files):
        for name, content in {"mapfile.csv": MAPFILE, **files}.items():
            (tmp_path / "arch" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "arch" / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return tmp_path / "arch/next"
    return write


def test_an_imported_list_works_on_its_cpus_alone(pmctl, tree, tmp_path):
    directory = tree({
        "next/cache.json": "\ufeff" + json.dumps([MISS, {**MISS, "EventName": "LOADS.", "UMask": "0x0"}], indent=1),
        "next/other.json": [
            {"EventName": "INST_RETIRED.ANY", "UMask": "0x1"}, {"MetricName": "m", "MetricExpr": "1"},
            {"EventName": "OCR.A", "EventCode": "0xB7, 0xBB", "UMask": "0x1", "MSRIndex": "0x1a6,0x1a7",
             "MSRValue": "0x10001", "CounterMask": "2", "Invert": "1", "EdgeDetect": "0"},
            {"EventName": "UNC_M.RD", "EventCode": "0x5", "Unit": "iMC", "ScaleUnit": "64Bytes", "Filter": "thresh=1"}],
        "next/counter.json": [{"Unit": "core", "CountersNumGeneric": "8"}], "next/metricgroups.json": {"a": "b"}})
    assert "Wrote 5 events" in pmctl("import-events", directory, "-o", tmp_path / "next.conf").stdout
    assert "words" not in (tmp_path / "next.conf").read_text()

    tables = ("--tables", tmp_path)
    names = ("loads.miss", "loads.", "ocr.a", "inst_retired.any")
    assert [configs(name, "GenuineIntel-6-F0", *tables) for name in names] == \
        [[(0x20d1, 0)], [(0xd1, 0)], [(0x28001b7, 0x10001)], [(0xc0, 0)]]
    [code] = explain("unc_m.rd", "GenuineIntel-6-F1-3", *tables)["codes"]
    assert (code["spelling"], code["scale"], code["source"]) == \
        ("uncore_imc/event=5,thresh=1/", 64, "perf's list next v1.2")
    assert configs("loads.miss", "GenuineIntel-6-F1-4", *tables) == [None]


def test_an_earlier_line_of_the_map_keeps_its_cpus(pmctl, tree):
    text = pmctl("import-events", tree({"later/a.json": [MISS]}).with_name("later")).stdout
    assert "models = GenuineIntel-6-F1-[456789ABCDEF], GenuineIntel-6-F2, " in text


def test_arms_lists_refer_to_the_architectures_events(pmctl, tree):
    directory = tree({"mapfile.csv": "# MIDR\n0x00000000410fd990,v1,next/core,core\n",
                      "common.json": [{"EventName": "CPU_CYCLES", "EventCode": "0x11"}, {"MetricName": "ipc"}],
                      "next/core/a.json": [{"ArchStdEvent": "CPU_CYCLES"}, {"ArchStdEvent": "ipc"}]}) / "core"
    text = pmctl("import-events", directory).stdout
    assert "models = 0x41?fd99?\n" in text and text.endswith("[pmu cpu]\nCPU_CYCLES event=0x11\n")


def test_an_imported_list_wins_name_by_name(pmctl, tree, tmp_path):
    directory = tree({"next/a.json": [{**MISS, "EventName": "L2_RQSTS.MISS"}]})
    pmctl("import-events", directory, "--cpu-model", "skylake-server", "-o", tmp_path / "next.conf")
    assert [configs(name, SKYLAKE, "--tables", tmp_path) for name in ("l2_rqsts.miss", "l2_rqsts.references")] == \
        [[(0x20d1, 0)], [(0xff24, 0)]]


@pytest.mark.parametrize("content, words", [
    ('[{"EventName": "A",\n "EventCode": }]', "b.json:2: unexpected token"),
    ("", "b.json:1:"),
    ({"Events": [MISS]}, "b.json: it is not an array of events"),
    ([MISS, 1], "b.json: entry 2: it is not an object"),
    ([{"EventCode": "0x1"}], "b.json: entry 1: it has no EventName"),
    ([{"EventName": "A"}], "b.json: A: it has no EventCode"),
    ([{**MISS, "UMask": "0x2g"}], "b.json: LOADS.MISS: UMask is '0x2g', which is not a number"),
    ([{**MISS, "UMask": 32}], "UMask is not a string"),
    ([{**MISS, "UMaskExt": "0x1"}], "Intel's own format"),
    ([{**MISS, "MSRIndex": "0x999"}], "a register that this version does not know"),
    ([{**MISS, "Filter": "CBoFilter[22:18]"}], "not of the form field=number"),
    ([{**MISS, "EventName": "A\n[pmu x]"}], "a name has up to 160 letters"),
    ([{**MISS, "Unit": "a]"}], "cannot be a PMU's name"),
    ([{**MISS, "ScaleUnit": "Bytes"}], "not of the form 64Bytes"),
    ([{"ArchStdEvent": "NONE"}], "has the ArchStdEvent 'NONE'"),
    ([{**MISS, "UMask": "0x1"}], "b.json: LOADS.MISS: it has a second code"),
])
def test_a_malformed_file_is_named_and_nothing_is_written(pmctl, tree, tmp_path, content, words):
    (tmp_path / "next.conf").write_text("earlier")
    result = pmctl("import-events", tree({"next/a.json": [MISS], "next/b.json": content}), "-o", tmp_path / "next.conf",
                   status=1)
    assert words in result.stderr and (tmp_path / "next.conf").read_text() == "earlier"


@pytest.mark.parametrize("files, arguments, status, words", [
    ({"mapfile.csv": ""}, [], 2, "name them with --cpu-model"),
    ({"mapfile.csv": "GenuineIntel-6-(F0,v1,next,core"}, [], 1, "mapfile.csv:1: 'GenuineIntel-6-(F0' is not a pattern"),
    ({}, ["--cpu-model", "skylake-sp"], 2, "is not a CPU model"),
    ({}, ["--pmus", "imc"], 2, "no event is for any of imc"),
    ({"next/a.json": []}, [], 1, "has no JSON file with events"),
])
def test_import_says_what_it_lacks(pmctl, tree, files, arguments, status, words):
    result = pmctl("import-events", tree({"next/a.json": [MISS], **files}), *arguments, status=status)
    assert words in result.stderr and not result.stdout


# What users have stored. Never change it: a later format gets a sample of its own.
FORMAT_1 = """\
# A comment.
[vendor-list]
format = 1
models = GenuineIntel-6-F1-[0123], zen4
source = Somebody

[pmu cpu]
ALONE event=0xc0
STEM.* event=0xd1
.BARE
.MASKED umask=0x20,cmask=2

[pmu uncore_imc]
SCALED.RD event=4,umask=3 6.103515625e-05MiB/sec
"""


@pytest.mark.parametrize("saved", [
    FORMAT_1, "\ufeff" + FORMAT_1.replace("\n", "\r\n"), FORMAT_1.replace("\n", " \t; remark\n  ").rstrip(),
], ids=["as written", "by Notepad", "indented, with comments"])
def test_format_1_opens_whole(tmp_path, saved):
    (tmp_path / "mine.conf").write_bytes(saved.encode())
    names = ("alone", "stem.bare", "stem.masked")
    assert [configs(name, "AuthenticAMD-25-11", "--tables", tmp_path) for name in names] == \
        [[(0xc0, 0)], [(0xd1, 0)], [(0x20020d1, 0)]]
    [code] = explain("scaled.rd", "GenuineIntel-6-F1-2", "--tables", tmp_path)["codes"]
    assert (code["spelling"], code["scale"], code["source"]) == ("uncore_imc/event=4,umask=3/", 2**-14, "Somebody")


def test_the_manuals_example_works(tmp_path):
    example = re.search(r"```\n(.*?)```", (ROOT / "docs/vendor-names.md").read_text(), re.DOTALL)[1]
    (tmp_path / "mine.conf").write_text(example)
    [code] = explain("mem_load_retired.l3_hit", SKYLAKE, "--tables", tmp_path)["codes"]
    assert (code["config"], code["source"]) == ("0x4d1", "Intel, perf's list skylakex v1.37")


@pytest.mark.parametrize("old, new, words", [
    ("format = 1", "format = 2", "mine.conf:3: this version reads format 1, not '2'"),
    ("format = 1\n", "", "has no 'format'"),
    ("models", "modles", "mine.conf:4: unknown key 'modles'"),
    ("[pmu cpu]\n", "", "mine.conf:7: unknown key 'ALONE'"),
    ("[pmu cpu]", "[pmu]", "mine.conf:7: expected [pmu NAME]"),
    ("STEM.* event=0xd1\n", "", "mine.conf:9: '.BARE' follows no name that ends in .*"),
    ("ALONE event=0xc0", "ALONE", "mine.conf:8: ALONE needs a code"),
    ("umask=0x20,", "umask=0x20, ", "mine.conf:11: STEM.MASKED needs a code"),
    ("6.1", "-6.1", "mine.conf:14: only an event's scale and unit"),
    (".BARE", ".BARE\0", "mine.conf:10: the line has a NUL byte"),
])
def test_a_mistake_in_a_list_has_its_line_and_cause(pmctl, tmp_path, old, new, words):
    (tmp_path / "mine.conf").write_text(FORMAT_1.replace(old, new))
    assert words in pmctl("explain", "cycles", "--tables", tmp_path, status=1).stderr


@pytest.mark.once
def test_names_leave_no_memory_behind(pmud):
    def program_kib(daemon):
        """Resident in the mappings of the program's file."""
        mappings = re.findall(r"/pmud\n(?:.*\n)*?Rss: +(\d+)", Path(f"/proc/{daemon.pid}/smaps").read_text())
        return sum(map(int, mappings))

    plain, named = pmud("-e", "cs"), pmud("-e", "cs,ex_ret_instr,inst_retired.any,l1d_cache,unc_q_txl_flits_g0.data")
    assert "libpfm" not in Path(f"/proc/{named.pid}/maps").read_text()
    # The lists are 1 MB, and the kernel maps up to 64 KiB around each page that is read.
    assert 0 < program_kib(named) < program_kib(plain) + 400


@pytest.fixture
def with_libpfm(tmp_path):
    """Explains a name on a made-up machine. libpfm4 reads sysfs by itself, so the simulator would not do."""
    if platform.machine() != "x86_64" or subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("this needs libpfm4's x86 tables, and a mount namespace")

    def codes(machine, libpfm_pmu, name):
        # Newer versions know a PMU by this file.
        machine.extra_files = {f"{machines.PMU_ROOT}/{pmu.name}/perf_event_mux_interval_ms": 4 for pmu in machine.pmus}
        for path, text in machine.files(set(machine.ids)).items():
            # The kernel has each PMU in /sys/devices too, and libpfm4 looks there.
            for copy in {path, path.replace(machines.PMU_ROOT, "/sys/devices")} if path[-1] != "/" else ():
                (tmp_path / copy[1:]).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / copy[1:]).write_text(text)
        mounts = "".join(f'mount --bind "$0{path}" {path} && ' for path in ("/sys", "/proc/cpuinfo"))
        answer = json.loads(run("unshare", "-rm", "sh", "-c", mounts + 'exec "$@"', tmp_path, program("pmctl"),
                                "explain", "--json", name, env={"LIBPFM_FORCE_PMU": libpfm_pmu}).stdout)
        return {code["pmu"]: code["config"] and (int(code["config"], 16), code["scale"]) for code in answer["codes"]}
    return codes


@pytest.mark.parametrize("machine, libpfm_pmu, name, codes", [
    (machines.skylake, "skx_unc_imc0", "UNC_M_CAS_COUNT:RD:t=1",
     {"uncore_imc_0": (0x1000304, 1), "uncore_imc_1": (0x1000304, 1)}),
    (machines.skylake, "skx_unc_imc1", "skx_unc_imc1::UNC_M_CAS_COUNT:RD", {"uncore_imc_1": (0x304, 1)}),
    (machines.skylake, "rapl", "RAPL_ENERGY_PKG", {"power": (2, pytest.approx(2**-32))}),
    (machines.alder_lake, "spr", "spr::DTLB_LOAD_MISSES:WALK_COMPLETED", {"cpu_core": (0xe12, 1), "cpu_atom": None}),
    (machines.sapphire_rapids, "spr", "spr::TOPDOWN:BAD_SPEC_SLOTS", {"cpu": (0x4a4, 1)}),
    (machines.sapphire_rapids, "spr", "ARITH:IDIV_ACTIVE:u=1", {"cpu": (0x10008b0, 1)}),
    (machines.skylake, "skx", "UOPS_ISSUED:ANY:c=1:e", {"cpu": (0x104010e, 1)}),
    (machines.skylake, "skx", "UOPS_RETIRED:STALL_CYCLES:t", {"cpu": (0x1a002c2, 1)}),
    (machines.skylake, "skx", "newer::TOPDOWN:BAD_SPEC_SLOTS", {"cpu": None}),
    (machines.skylake, "skx", "L2_LINES_IN:S", {"cpu": None}),
    (machines.skylake, "skx", "RETIRED_INSTRUCTIONS", {"cpu": None}),
])
def test_what_comes_from_libpfm(with_libpfm, machine, libpfm_pmu, name, codes):
    assert with_libpfm(machine(), libpfm_pmu, name) == codes
