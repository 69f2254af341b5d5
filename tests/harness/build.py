"""Where the sources and the built programs are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")


def program(name):
    path = BUILD / name
    assert path.exists(), f"{path} is missing: run `make all test-programs`"
    return path
