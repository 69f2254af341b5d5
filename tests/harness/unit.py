"""Shows each cmocka case of tests/unit/test-*.c as a pytest test. A program runs once, for all of its cases."""

import functools
import re
import subprocess

import pytest

from .build import ROOT, program
from .process import check_no_crash, environment
from .wait import TIMEOUT

CASE = re.compile(r"\bcmocka_unit_test\w*\(\s*(\w+)")
# cmocka's subunit output: "success: NAME", or "failure: NAME [" and a message up to "]".
OUTCOME = re.compile(r"^(success|failure|error|skip): (\S+)(?: \[(.*?)\]$)?", re.MULTILINE | re.DOTALL)


class Program(pytest.File):
    def collect(self):
        source = re.sub(r"^#define(.*\\\n)*.*", "", self.path.read_text(), flags=re.MULTILINE)
        for name in dict.fromkeys(CASE.findall(source)):
            yield Case.from_parent(self, name=name)
        yield CleanExit.from_parent(self, name="exits_cleanly")

    @functools.cached_property
    def result(self):
        return subprocess.run([program(f"unit/{self.path.stem}")], cwd=ROOT, timeout=TIMEOUT, text=True,
                              env=environment({"CMOCKA_MESSAGE_OUTPUT": "subunit"}), errors="backslashreplace",
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


class Check(pytest.Item):
    def reportinfo(self):
        return self.path, 0, f"{self.path.name}: {self.name}"

    def repr_failure(self, excinfo, style=None):
        return str(excinfo.value)


class Case(Check):
    def runtest(self):
        output = self.parent.result.stdout
        outcomes = [(outcome, message) for outcome, name, message in OUTCOME.findall(output) if name == self.name]
        assert outcomes, f"{self.name} did not run to its end:\n{output}"
        for outcome, message in outcomes:
            if outcome == "skip":
                pytest.skip(f"{self.name} called skip()")
            assert outcome == "success", f"{message}\n\nThe program's output:\n{output}"


class CleanExit(Check):
    """Catches what no single case shows: a leak, a crash between cases, a case that the source hides in a macro."""

    def runtest(self):
        result = self.parent.result
        check_no_crash(self.path.stem, result.returncode, result.stdout)
        assert OUTCOME.search(result.stdout), f"no case ran:\n{result.stdout}"
        assert result.returncode == 0, f"exit status {result.returncode}:\n{result.stdout}"
