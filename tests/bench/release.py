"""The last release, built from git's history with the same flags as this build."""

import os
import subprocess
import zlib
from pathlib import Path

from harness import ROOT, run
from harness.build import LAB_DIR
from released.facts import recordings

VERSION = max(recordings(), key=lambda version: [int(part) for part in version.split(".")])


def sources() -> Path:
    commit = recordings()[VERSION]["commit"]
    tree = LAB_DIR / f"bench-{commit[:12]}-{zlib.crc32(os.environ['CFLAGS'].encode()):08x}"
    if not (tree / "Makefile").exists():
        tree.mkdir(parents=True, exist_ok=True)
        archive = subprocess.run(["git", "archive", commit], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
        subprocess.run(["tar", "x"], cwd=tree, input=archive, check=True)
    return tree


def program(name: str) -> Path:
    """`name` is a path below its build folder."""
    path = sources() / "build" / name
    if not path.exists():
        run("make", "--silent", f"-j{os.cpu_count()}", "BUILD=build", f"CFLAGS={os.environ['CFLAGS']}", f"build/{name}",
            cwd=sources(), timeout=1200)
    return path
