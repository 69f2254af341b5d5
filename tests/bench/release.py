"""The last release, built from git's history with the same flags as this build."""

import os
import subprocess
import zlib
from pathlib import Path

from harness import ROOT, run
from harness.build import LAB_DIR
from released.facts import recordings

VERSION = max(recordings(), key=lambda version: [int(part) for part in version.split(".")])


def program(name: str) -> Path:
    """`name` is a path below its build folder."""
    commit, flags = recordings()[VERSION]["commit"], os.environ["CFLAGS"]
    tree = LAB_DIR / f"bench-{commit[:12]}-{zlib.crc32(flags.encode()):08x}"
    if not (tree / "build" / name).exists():
        tree.mkdir(parents=True, exist_ok=True)
        archive = subprocess.run(["git", "archive", commit], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
        subprocess.run(["tar", "x"], cwd=tree, input=archive, check=True)
        run("make", "--silent", f"-j{os.cpu_count()}", "BUILD=build", f"CFLAGS={flags}", f"build/{name}", cwd=tree,
            timeout=1200)
    return tree / "build" / name
