"""The `release` fixture: each release in turn, with its sources and its pmctl."""

import fcntl
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import ROOT, run
from harness.build import LAB_DIR
from released.facts import recordings


@dataclass
class Release:
    probes: dict
    tree: Path

    @property
    def pmctl(self):
        return self.tree / "build/pmctl"


def build_from_history(commit, tree):
    is_known = shutil.which("git") and run("git", "cat-file", "-e", commit, cwd=ROOT, status=None).returncode == 0
    if not is_known:
        pytest.skip(f"the release is built from git's history, and this checkout lacks commit {commit[:7]}")
    tree.mkdir(exist_ok=True)
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    subprocess.run(["tar", "x"], cwd=tree, input=archive, check=True)
    run("make", "--silent", f"-j{os.cpu_count()}", "BUILD=build", "CFLAGS=-O0", "build/pmctl", cwd=tree, timeout=600)


@pytest.fixture(scope="session", params=recordings())
def release(request):
    recording = recordings()[request.param]
    release = Release(recording["probes"], LAB_DIR / f"released-{recording['commit'][:12]}")
    LAB_DIR.mkdir(parents=True, exist_ok=True)
    with open(LAB_DIR / "released.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not release.pmctl.exists():
            build_from_history(recording["commit"], release.tree)
    return release
