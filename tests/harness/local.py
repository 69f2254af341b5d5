"""For the commands of pmctl that need no daemon."""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from .build import ROOT, program
from .process import run

NOBODY = 65534
# So that no test reaches a daemon that it did not start.
NO_DAEMON = ("--socket", "/nonexistent/pmud.sock")
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
HAS_PMU = any(path.name == "cpu" or (path / "cpus").exists()
              for path in Path("/sys/bus/event_source/devices").iterdir())


def explain(name, cpu, *arguments):
    """What the shipped tables say about that CPU."""
    return json.loads(run(program("pmctl"), "explain", name, "--cpu-model", cpu, "--json", *arguments).stdout)


def run_as_nobody(*arguments, **options):
    """Runs a copy of pmctl, since the checkout may be closed to that user."""
    if os.geteuid() != 0:
        pytest.skip("only root can become another user")
    with tempfile.TemporaryDirectory(prefix="pmctl-test-") as directory:
        os.chmod(directory, 0o755)
        return run(shutil.copy(program("pmctl"), directory), *arguments, user=NOBODY, group=NOBODY, extra_groups=[],
                   cwd=directory, **options)


def shipped_sections(kind):
    """The [KIND NAME] sections of the shipped tables, as (name, {key: value})."""
    text = "".join(path.read_text() for path in sorted((ROOT / "conf/events").glob("*.conf")))
    text = re.sub(r",\n\s+", ", ", text)
    return [(name, dict(re.findall(r"^(\w+) *= (.*)", body, re.MULTILINE)))
            for name, body in re.findall(rf"^\[{kind} (\S+)\]\n((?:\w.*\n)*)", text, re.MULTILINE)]


def findings(result):
    """The output of `doctor --json`, as {check: [finding]}."""
    by_check = {}
    for finding in json.loads(result.stdout)["findings"]:
        by_check.setdefault(finding["check"], []).append(finding)
    return by_check


def verdicts(result):
    """The output of `selftest --json`, as {(workload, event): its entry}."""
    return {(workload["name"], event["event"]): event
            for workload in json.loads(result.stdout)["workloads"] for event in workload["events"]}
