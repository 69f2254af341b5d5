"""Attribution by BPF on this kernel."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness import wait_for
from harness.attribution import OTHER, whole

# The machine may be busy with other tests, and that is not what these are about.
NO_LIMIT = "[attribution]\nmax_overhead = 100%\n"

# It says how many faults it took in the cgroup, and leaves without the faults of an orderly exit.
JOB = """
import ctypes, mmap, os, resource, sys
def faults():
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt
ctypes.CDLL(None).prctl(15, b"job")
memory = mmap.mmap(-1, 1000 * mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
memory.madvise(mmap.MADV_NOHUGEPAGE)
with open(sys.argv[1], "w") as procs:
    procs.write("0")
before = faults()
for _ in range(100):
    memory[::mmap.PAGESIZE] = bytes(1000)
    memory.madvise(mmap.MADV_DONTNEED)
os.write(1, b"%d %d" % (faults() - before, faults()))
os._exit(0)
"""

# Two processes on one CPU, in two cgroups, that wake each other.
STORM = """
import os, sys
os.nice(-20)
if os.path.exists("/proc/self/autogroup"):  # Then a process's nice value counts only within its session.
    os.setsid()
    with open("/proc/self/autogroup", "w") as group:
        group.write("-20")
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
there, back = os.pipe(), os.pipe()
is_parent = os.fork() != 0
with open(sys.argv[1 + is_parent], "w") as procs:
    procs.write("0")
source, sink = (back[0], there[1]) if is_parent else (there[0], back[1])
os.close(back[1] if is_parent else there[1])
if is_parent:
    os.write(sink, b".")
while os.read(source, 1):
    os.write(sink, b".")
"""


@pytest.fixture
def parent():
    roots = [path for path in map(Path, ["/sys/fs/cgroup", "/sys/fs/cgroup/unified"])
             if (path / "cgroup.controllers").exists() and os.access(path, os.W_OK)]
    if not roots:
        pytest.skip("there is no cgroup v2 hierarchy that we may write to")
    path = roots[0] / f"pmud-bpf-test-{os.getpid()}"
    path.mkdir(0o755)
    yield path
    for directory, _, _ in os.walk(path, topdown=False):
        wait_for(lambda: "populated 0" in Path(directory, "cgroup.events").read_text(), "the cgroup's tasks to go")
        os.rmdir(directory)


def start(pmud, config=""):
    daemon = pmud(config=config)
    attribution = daemon.status()["attribution"]
    if attribution["mode"] != "bpf":
        # Only this machine's rights and kernel are an excuse.
        assert "did not take" not in attribution["reason"] or os.uname().release < "6.1", attribution["reason"]
        pytest.skip(attribution["reason"])
    return daemon


def wait_for_history(daemon):
    now_us = daemon.status()["now_us"]
    wait_for(lambda: any(piece["start_us"] > now_us for piece in daemon.history(by="machine", start_us=now_us)[1]))


def test_with_no_configuration_a_short_job_is_charged_to_its_cgroup_and_process(pmud, parent):
    daemon = start(pmud)
    for config in (None, NO_LIMIT):
        if config:
            daemon.reload(config)
            wait_for(lambda: daemon.status()["attribution"]["detail"] == "processes")
        cgroup, since_us = parent / f"job-{bool(config)}.service", daemon.status()["now_us"]
        cgroup.mkdir()
        command = [sys.executable, "-S", "-c", JOB, cgroup / "cgroup.procs"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as job:
            in_cgroup, in_process = map(int, job.stdout.read().split())
        cgroup.rmdir()
        wait_for_history(daemon)
        # Again without a limit only if other programs' context switches have used up the budget.
        if daemon.status()["attribution"]["back_offs"] == 0:
            break

    assert in_cgroup == pytest.approx(100_000, rel=0.005)
    cgroups, processes = (whole(daemon, "page-faults", by, start_us=since_us - 10**5) for by in ("cgroup", "process"))
    assert cgroups[f"/{parent.name}/{cgroup.name}"]["count"] == pytest.approx(in_cgroup, rel=0.01)
    process = processes[f"job:{job.pid}"]
    assert in_cgroup * 0.99 < process["count"] < in_process * 1.01 and process["service"] == cgroup.name
    machine = whole(daemon, "page-faults", "machine", start_us=since_us - 10**5,
                    end_us=since_us + 10**9)["all"]["count"]
    assert OTHER in processes and sum(cell["count"] for cell in processes.values()) <= machine * 1.001


@pytest.mark.once
def test_a_storm_of_context_switches_is_named_then_turns_it_off_and_it_returns(pmud, parent):
    cpus = len(os.sched_getaffinity(0))
    daemon = start(pmud, f"[attribution]\nmax_overhead = {3 / cpus}%\n")
    if (parent / "cpu.weight").exists():
        (parent / "cpu.weight").write_text("10000")
    for name in "ab":
        (parent / name).mkdir()
    command = [sys.executable, "-S", "-c", STORM, parent / "a/cgroup.procs", parent / "b/cgroup.procs"]
    with subprocess.Popen(command) as storm:
        try:
            wait_for(lambda: daemon.status()["attribution"]["detail"] == "none", "it to back off")
            assert "max_overhead" in daemon.pmctl("status").stdout
            wait_for_history(daemon)
            wait_for_history(daemon)
            cell = whole(daemon, "context-switches", since_us=150_000)[f"/{parent.name}/a"]
            assert (cell["value"], cell["gap"]) == (None, "overhead")
        finally:
            storm.kill()
    assert whole(daemon, "context-switches")[f"/{parent.name}/a"]["value"] > 1000
    wait_for(lambda: daemon.status()["attribution"]["detail"] == "processes", "it to return", timeout=60)


def test_the_daemon_holds_nothing_that_attaches_and_its_bpf_calls_are_confined(pmud):
    daemon = start(pmud, NO_LIMIT)
    infos = [path.read_text() for path in Path(f"/proc/{daemon.pid}/fdinfo").iterdir() if path.exists()]
    assert not any("link_type" in info for info in infos) and sum("prog_type" in info for info in infos) == 1
    for task in Path(f"/proc/{daemon.pid}/task").iterdir():
        assert "Seccomp:\t2" in (task / "status").read_text()
