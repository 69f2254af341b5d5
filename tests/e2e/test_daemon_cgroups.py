"""Counting per cgroup with counters of its own on this kernel, in cgroups that the tests make."""

import os
import re
import sys
from pathlib import Path

import pytest

from harness import program, run, wait_for

TAKE_FAULTS = """
import mmap, sys
memory = mmap.mmap(-1, 1000 * mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
memory.madvise(mmap.MADV_NOHUGEPAGE)
if sys.argv[2:]:
    with open(sys.argv[2], "w") as procs:
        procs.write("0")
for _ in range(int(sys.argv[1]) // 1000):
    memory[::mmap.PAGESIZE] = bytes(1000)
    memory.madvise(mmap.MADV_DONTNEED)
"""


@pytest.fixture
def parent():
    roots = [path for path in map(Path, ["/sys/fs/cgroup", "/sys/fs/cgroup/unified"])
             if (path / "cgroup.controllers").exists() and os.access(path, os.W_OK)]
    if not roots or re.search(r"^perf_event\t[1-9]", Path("/proc/cgroups").read_text(), re.MULTILINE):
        pytest.skip("there is no cgroup v2 hierarchy with perf_event that we may write to")
    path = roots[0] / f"pmud-test-{os.getpid()}"
    path.mkdir(0o755)
    yield path
    for directory, _, _ in os.walk(path, topdown=False):
        os.rmdir(directory)


def start(pmud, parent, glob="*", limit=64):
    """test_daemon_attribution.py has BPF."""
    return pmud("-e", "page-faults", config=f"""
        [attribution]
        mode = perf
        [cgroups]
        match = /{parent.name}/{glob}
        events = page-faults, context-switches
        max = {limit}""")


def take_faults(count, cgroup=None):
    run(sys.executable, "-S", "-c", TAKE_FAULTS, count, *([cgroup / "cgroup.procs"] if cgroup else []))


def faults(daemon):
    """By the cgroup's last name, from a sweep that began after this call."""
    sweeps = daemon.scrape().value("pmud_sweeps_total") + 3
    metrics = wait_for(lambda: (now := daemon.scrape()).value("pmud_sweeps_total") >= sweeps and now, "a sweep")
    return {path.rpartition("/")[2]: total
            for path, total in metrics.by("cgroup", "pmu_cgroup_events_total", event="page-faults").items()}


def wait_for_counted(daemon, count):
    wait_for(lambda: daemon.status()["cgroups"]["counted"] == count, f"{count} cgroups")


def test_work_inside_is_charged_and_work_outside_is_not(pmud, parent):
    for name in "busy", "busy/inner", "idle":
        (parent / name).mkdir()
    daemon = start(pmud, parent, "**/*")
    take_faults(100_000, parent / "busy")
    take_faults(50_000, parent / "busy/inner")
    take_faults(100_000)
    seen = faults(daemon)
    print(seen)
    assert seen == {"busy": pytest.approx(150_000, rel=0.01), "inner": pytest.approx(50_000, rel=0.01), "idle": 0}
    assert {group["state"] for group in daemon.status()["groups"]} == {"counting"}


def test_a_new_cgroup_at_an_old_path_goes_on_from_its_total(pmud, parent):
    path = parent / 'a\\x2d"b.service'
    path.mkdir()
    daemon = start(pmud, parent)
    take_faults(50_000, path)
    first = faults(daemon)[path.name]
    assert first >= 50_000
    wait_for(lambda: not (path / "cgroup.procs").read_text(), "the cgroup to be empty")
    path.rmdir()
    wait_for_counted(daemon, 0)
    path.mkdir()
    wait_for(lambda: {group["counting_places"] for group in daemon.status()["groups"]} == {os.cpu_count()},
             "the new cgroup's counters")
    take_faults(50_000, path)
    assert faults(daemon)[path.name] - first == pytest.approx(50_000, rel=0.02)
    assert daemon.scrape().value("pmu_cgroup_info", cgroup=f"/{parent.name}/{path.name}", unit=path.name) == 1


@pytest.mark.once
def test_after_1000_have_come_and_gone_descriptors_are_as_before_and_little_memory_is_kept(pmud, parent):
    if b"__asan_init" in program("pmud").read_bytes():
        pytest.skip("the sanitizer holds on to freed memory")
    daemon = start(pmud, parent, limit=500)

    def usage():
        daemon.scrape()
        status = Path(f"/proc/{daemon.pid}/status").read_text()
        return len(os.listdir(f"/proc/{daemon.pid}/fd")), int(re.search(r"RssAnon:\s+(\d+)", status)[1])

    def come_and_go(names):
        for name in names:
            (parent / str(name)).mkdir()
        wait_for_counted(daemon, len(names))
        assert len(daemon.scrape().select("pmu_cgroup_info")) >= len(names)
        for name in names:
            (parent / str(name)).rmdir()
        wait_for_counted(daemon, 0)

    descriptors, kib = usage()
    come_and_go(range(500))
    come_and_go(range(500, 1000))
    # A scrape's own connection may or may not be closed yet. The series of those that went are served for 5 minutes.
    # Each of them also keeps its names and totals, in about 1 KiB.
    most_kib = kib + 4 * len(daemon.get().body) // 1024 + 1000 + 1024
    after = wait_for(lambda: (now := usage())[0] <= descriptors and now[1] <= most_kib and now,
                     lambda: f"{descriptors} descriptors and {most_kib} KiB, not {usage()}")
    print(f"descriptors and KiB before: {descriptors}, {kib}; after: {after}")


def test_a_private_cgroup_is_left_out_and_max_is_not_blamed(pmud, parent):
    (parent / "private").mkdir(0o700)
    daemon = start(pmud, parent)
    assert daemon.scrape().value("pmud_cgroups_left_out") == 1
    assert "pmud may not read their directories" in daemon.log and "max is" not in daemon.log
