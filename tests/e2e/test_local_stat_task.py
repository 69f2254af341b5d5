"""pmctl stat --task on this kernel. Hardware counters and multiplexing are in the vm tier."""

import json
import stat
import sys
from pathlib import Path

import pytest

from harness import may_count
from harness.local import HAS_PMU, NO_DAEMON, PARANOID, run_as_nobody

pytestmark = pytest.mark.skipif(PARANOID > 2 and not may_count(), reason="this user may open no counter")

PAGES = 50000
TOUCH_PAGES = """
import mmap, os, sys
pages = int(sys.argv[1])
if os.fork() == 0:
    memory = mmap.mmap(-1, (pages + 1) * mmap.PAGESIZE, mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    for page in range(pages):
        memory[page * mmap.PAGESIZE] = 1
    os._exit(0)
os.wait()
"""


def by_name(report):
    return {event["event"]: event for event in report["events"]}


@pytest.fixture
def task(pmctl):
    return lambda *arguments, **options: pmctl(*NO_DAEMON, "stat", "--task", *arguments, **options)


@pytest.fixture
def counted(task):
    return lambda *arguments: json.loads(task("--json", *arguments).stdout)


def test_a_childs_faults_are_counted_and_nobody_elses(counted):
    idle, busy = (by_name(counted("--", sys.executable, "-c", TOUCH_PAGES, pages))["page-faults"]
                  for pages in (0, PAGES))
    assert busy["count"] - idle["count"] == pytest.approx(PAGES, rel=0.01)
    assert busy["raw"] == busy["count"] and busy["enabled_seconds"] == busy["running_seconds"] > 0


def test_the_commands_output_and_status_pass_through(task):
    result = task("--", "sh", "-c", "cat; exit 7", input="hello", status=7)
    assert result.stdout == "hello"
    assert all(heading in result.stderr for heading in ("SCALED", "RAW", "ENABLED", "RUNNING", "exit status 7"))
    task("--", "sh", "-c", "kill -TERM $$", status=143)
    assert "cannot run no-such-program" in task("--", "no-such-program", status=127).stderr


def test_the_command_inherits_no_counter(task):
    assert "perf_event" not in task("--", "ls", "-l", "/proc/self/fd").stdout


@pytest.mark.skipif(HAS_PMU, reason="this machine has a PMU")
def test_what_cannot_be_counted_has_no_value_and_spares_its_group(counted):
    report = counted("-e", "{l3-misses,page-faults},ipc", "--", "true")
    events = by_name(report)
    assert events["page-faults"]["count"] > 0
    assert events["cycles"]["count"] is None and "no hardware PMU" in events["cycles"]["note"]
    assert events["l3-misses"]["count"] is None
    assert [(metric["metric"], metric["value"]) for metric in report["metrics"]] == [("ipc", None)]


def test_portable_names_and_metrics_come_from_the_tables(counted, tmp_path):
    (tmp_path / "mine.conf").write_text("[event touched]\ncpus = any\nevent = page-faults\nscale = 4096\nunit = bytes\n"
                                        "[metric page-size]\nformula = touched / page-faults\n")
    report = counted("--tables", tmp_path, "-e", "page-size", "--", "true")
    assert by_name(report)["touched"]["unit"] == "bytes"
    assert [(metric["metric"], metric["value"]) for metric in report["metrics"]] == [("page-size", pytest.approx(4096))]


@pytest.mark.skipif(not Path("/sys/bus/event_source/devices/msr").exists() or not may_count(),
                    reason="it needs the PMU msr, and root or CAP_PERFMON")
def test_a_sysfs_event_counts_under_its_name(counted):
    assert by_name(counted("-e", "msr/tsc,name=ticks/", "--", "true"))["ticks"]["count"] > 0


@pytest.mark.skipif(PARANOID != 2, reason="only paranoid=2 allows user mode and no more")
def test_without_privilege_it_counts_user_mode_and_says_so():
    report = json.loads(run_as_nobody("stat", "--task", "--json", "--", "sleep", "0.01").stdout)
    events = by_name(report)
    assert "user mode only" in report["scope"] and events["page-faults"]["count"] > 0
    assert events["context-switches"]["count"] is None and "kernel mode" in events["context-switches"]["note"]
    assert "Only user mode was counted" in run_as_nobody("stat", "--task", "--csv", "--", "true").stderr


@pytest.mark.skipif(PARANOID > 2, reason="this kernel gives other users no counter")
def test_a_set_user_id_program_has_no_counts_and_says_why():
    may_gain_privilege = "NoNewPrivs:\t0" in Path("/proc/self/status").read_text()
    if not may_gain_privilege or not Path("/usr/bin/mount").stat().st_mode & stat.S_ISUID:
        pytest.skip("mount does not change its user here")
    output = run_as_nobody("stat", "--task", "--json", "-e", "page-faults", "--", "/usr/bin/mount", "--version").stdout
    [event] = json.loads(output[output.index("{"):])["events"]
    assert event["count"] is None and "set-user-ID" in event["note"]


@pytest.mark.parametrize("events, words", [("cycels", "did you mean 'cycles'?"), ("{cs", "no closing }"),
                                           (",", "names no event")])
def test_a_mistake_does_not_run_the_command(task, tmp_path, events, words):
    assert words in task("-e", events, "--", "touch", tmp_path / "ran", status=2).stderr
    assert not (tmp_path / "ran").exists()
