"""For the tests that build and install packages, images and charts."""

import os
import re
import shutil

import pytest

from .process import run

BUILD_TIMEOUT = 1800


def give_up(reason):
    """CI must have everything. Elsewhere, what is missing is a reason to skip."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def need(*tools):
    for tool in tools:
        if not shutil.which(tool):
            give_up(f"{tool} is not installed")


def need_root():
    if os.geteuid() != 0:
        pytest.skip("this needs root")


def make_in(tree, *arguments, env=None, **options):
    """A user's make, which knows nothing of this run's build. It compiles in half the time without the optimiser."""
    return run("make", "--silent", "-C", tree, *arguments, env={"BUILD": None, "CFLAGS": "-O0", **(env or {})},
               timeout=BUILD_TIMEOUT, **options)


def labelled(output):
    """What a script printed after each `@@NAME `."""
    return dict(re.findall(r"^@@(\w+) (.*?)\n(?=^@@|\Z)", output, re.MULTILINE | re.DOTALL))
