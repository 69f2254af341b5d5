"""Where the sources and the built programs are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
# What takes long to make, and is the same for every checkout.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
LAB_DIR = Path(os.environ.get("LAB_DIR") or CACHE / "pmud-lab")


def program(name):
    path = BUILD / name
    assert path.exists(), f"{path} is missing: run `make all test-programs`"
    return path
