"""Builds in chroots of other Debian releases, and runs the daemon's main e2e tests there, on this machine's kernel."""

import functools
import os
import re

import pytest

from harness import BUILD, ROOT, run
from harness.fleet import BUILD_TIMEOUT, give_up, need_root

CHROOT = ROOT / "tests/fleet/chroot.sh"
# Debian 11's libraries are older than RHEL 9's, and its libbpf is too old.
BPF = {"bullseye": "no", "trixie": "yes"}
SMOKE_TESTS = ["test_daemon_http.py", "test_daemon_socket.py", "test_daemon_config.py", "test_remote_scraping.py",
               "test_pmctl_commands.py"]


def inside(codename, *command, **options):
    return run(CHROOT, "run", codename, *command, timeout=BUILD_TIMEOUT, **options)


def build_folder(codename):
    return os.path.relpath(BUILD / codename, ROOT)


@functools.cache
def set_up(codename):
    need_root()
    setup = run(CHROOT, "setup", codename, env={"BPF": BPF[codename]}, status=None, timeout=BUILD_TIMEOUT)
    if setup.returncode != 0:
        give_up(f"no chroot of {codename}: {setup.stderr.strip()}")


@functools.cache
def build(codename):
    set_up(codename)
    # Without the optimiser it takes half the time, and what differs here is the headers and the libraries.
    inside(codename, "make", "--silent", f"-j{os.cpu_count()}", f"BUILD={build_folder(codename)}",
           f"BPF={BPF[codename]}", "CFLAGS=-O0 -Werror -Wno-missing-field-initializers")


@pytest.mark.parametrize("codename", BPF)
def test_builds_and_passes_the_smoke_tests(codename):
    build(codename)
    report = inside(codename, "env", f"BUILD={build_folder(codename)}", "PYTHONPATH=tests", "PYTHONDONTWRITEBYTECODE=1",
                    "python3", "-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "not alone", "--tb=short",
                    *(f"tests/e2e/{name}" for name in SMOKE_TESTS)).stdout
    assert int(re.search(r"(\d+) passed", report)[1]) > 50, report


def test_varlinkctl_reads_the_interface_and_calls_it():
    build("trixie")
    said = inside("trixie", "sh", "-ec", f"""
        varlinkctl validate-idl common/protocol/io.pmud.varlink >/dev/null
        {build_folder("trixie")}/pmud -c /dev/null -e page-faults --listen none --socket /run/s 2>/run/log &
        trap 'kill $!' EXIT
        until grep -qs '^pmud: ready' /run/log; do kill -0 $!; sleep 0.05; done
        varlinkctl list-methods /run/s io.pmud
        varlinkctl introspect /run/s io.pmud >/dev/null
        varlinkctl call /run/s io.pmud.Totals '{{}}'
    """)
    *methods, totals = said.stdout.splitlines()
    interface = (ROOT / "common/protocol/io.pmud.varlink").read_text()
    assert set(methods) == {f"io.pmud.{name}" for name in re.findall(r"^method (\w+)", interface, re.MULTILINE)}
    assert '"event":"page-faults"' in totals
    assert said.stderr == ""
