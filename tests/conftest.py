"""Fixtures for every tier. What a fixture starts is stopped when the test ends, and a crash fails the test."""

import contextlib
import functools
import shutil

import pytest

pytest.register_assert_rewrite("harness")

from harness import Daemon, may_count, program, run, unit  # noqa: E402
from harness.prometheus import Prometheus  # noqa: E402
from harness.simulator import SimulatedDaemon  # noqa: E402


def pytest_collect_file(file_path, parent):
    if file_path.match("unit/test-*.c"):
        return unit.Program.from_parent(parent, path=file_path)
    return None


# The e2e tests also run on Debian 11, whose pytest 6 refuses a hook with that argument.
if pytest.__version__.startswith("6."):
    del pytest_collect_file


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def pmud(cleanup):
    """pmud(*arguments, config=...) starts the real daemon: see harness.Daemon. It skips where that is denied."""
    def start(*arguments, **options):
        if not may_count():
            pytest.skip("counting on all CPUs needs root or CAP_PERFMON")
        return cleanup.enter_context(Daemon(*arguments, **options))
    return start


@pytest.fixture
def sim(cleanup):
    """sim(machine, *arguments, config=...) starts the daemon on a simulated machine: see harness.simulator."""
    return lambda *arguments, **options: cleanup.enter_context(SimulatedDaemon(*arguments, **options))


@pytest.fixture
def pmctl():
    """pmctl(*arguments, status=0) runs pmctl with no daemon: see harness.run. With one, use daemon.pmctl()."""
    return functools.partial(run, program("pmctl"))


@pytest.fixture
def prometheus(cleanup, tmp_path_factory):
    """prometheus(daemon, ...) starts a Prometheus that scrapes the daemon: see harness.prometheus."""
    def start(daemon, **options):
        if not shutil.which("prometheus"):
            pytest.skip("prometheus is not installed")
        server = Prometheus(tmp_path_factory.mktemp("prometheus"), daemon, **options)
        cleanup.callback(server.close)
        server.wait_until_ready()
        return server
    return start
