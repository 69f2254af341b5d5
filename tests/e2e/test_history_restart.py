"""History on disk, on this kernel and its file systems."""

import json
import os
import subprocess
import sys

import pytest

from harness import run, wait_for
from harness.archive import FILE_NAME, kill, timeline
from harness.attribution import counts

# Other programs have page faults too, so the job has far more.
JOB = """
import ctypes, mmap, os, resource
ctypes.CDLL(None).prctl(15, b"culprit")
memory = mmap.mmap(-1, 1000 * mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
memory.madvise(mmap.MADV_NOHUGEPAGE)
for _ in range(300):
    memory[::mmap.PAGESIZE] = bytes(1000)
    memory.madvise(mmap.MADV_DONTNEED)
os.write(1, b"%d" % resource.getrusage(resource.RUSAGE_SELF).ru_minflt)
os._exit(0)
"""
CONFIG = "[daemon]\ninterval = 100ms\nprofiles = none\nevents = page-faults\n[attribution]\nmax_overhead = 100%\n"


def disk(daemon):
    return daemon.status()["history"]["disk"]


@pytest.mark.alone
@pytest.mark.once
def test_a_burst_keeps_its_culprit_and_its_samples_through_kill_9(pmud, tmp_path):
    daemon = pmud("--history-dir", tmp_path / "history", config=CONFIG)
    if daemon.status()["attribution"]["mode"] != "bpf":
        pytest.skip(daemon.status()["attribution"]["reason"])
    wait_for(lambda: daemon.status()["now_us"] > daemon.status()["started_us"] + 12 * 10**6)
    start_us = daemon.status()["now_us"]
    with subprocess.Popen(["nice", "-n", "-20", sys.executable, "-S", "-c", JOB], stdout=subprocess.PIPE) as job:
        faults = int(job.stdout.read())
    end_us = daemon.status()["now_us"]
    wait_for(lambda: any(each["start_us"] <= start_us - 4 * 10**6 and each["end_us"] >= end_us + 4 * 10**6
                         for each in disk(daemon)["samples"]), lambda: daemon.call("Incidents"))
    kill(daemon)
    daemon.start()

    findings = json.loads(daemon.pmctl("why", "--json").stdout)["findings"]
    assert f"culprit:{job.pid}" in [cause["process"] for finding in findings for cause in finding["causes"]]
    around = {"start_us": start_us - 4 * 10**6, "end_us": end_us + 4 * 10**6}
    lengths = sorted(end - start for start, end, _, _ in timeline(daemon, "page-faults", **around))
    assert lengths[len(lengths) // 2] == pytest.approx(100_000, rel=0.1)
    assert counts(daemon, "page-faults", "process", **around)[f"culprit:{job.pid}"] == pytest.approx(faults, rel=0.01)


def test_a_full_and_a_read_only_file_system_are_notices(pmud, tmp_path, cleanup):
    if run("mount", "-t", "tmpfs", "-o", "size=256k", "none", tmp_path, status=None).returncode != 0:
        pytest.skip("we may not mount a file system")
    cleanup.callback(run, "umount", tmp_path)
    history = tmp_path / "history"
    daemon = pmud("--history-dir", history, config=CONFIG)
    started_us = daemon.status()["started_us"]
    run("dd", "if=/dev/zero", f"of={tmp_path}/filler", status=1)
    wait_for(lambda: "No space left on device" in (disk(daemon)["problem"] or ""))
    (tmp_path / "filler").unlink()
    daemon.stop()

    run("mount", "-o", "remount,ro", tmp_path)
    daemon.start()
    wait_for(lambda: "read-only" in (disk(daemon)["problem"] or ""))
    pieces = timeline(daemon, "page-faults")
    assert pieces[0][0] == pytest.approx(started_us, abs=1000, rel=0) and [gap for *_, gap in pieces if gap] == ["down"]
    daemon.stop()
    assert os.listdir(history) == [FILE_NAME]
