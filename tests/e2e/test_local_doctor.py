"""pmctl doctor on this kernel. Debian's paranoid level is in the vm tier, and the NMI watchdog in the sim tier."""

import ctypes
import errno
import json
import os
import platform
import resource
import shutil
import socket
import struct
import subprocess

import pytest

from harness import may_count
from harness.local import HAS_PMU, NO_DAEMON, PARANOID, findings, run_as_nobody

PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}.get(platform.machine())
SECCOMP_REFUSE, SECCOMP_KILL, SECCOMP_ALLOW = 0x50000 | errno.EPERM, 0x80000000, 0x7fff0000


def filter_perf_event_open(action):
    """A preexec_fn that installs such a filter as Docker and systemd do."""
    def install():
        load_number, skip_unless_equal, finish = 0x20, 0x15, 0x06
        steps = [(load_number, 0, 0, 0), (skip_unless_equal, 0, 1, PERF_EVENT_OPEN), (finish, 0, 0, action),
                 (finish, 0, 0, SECCOMP_ALLOW)]
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
        set_no_new_privs, set_seccomp, filter_mode = 38, 22, 2
        prctl = ctypes.CDLL(None).prctl
        assert prctl(set_no_new_privs, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
        header = struct.pack("HP", len(steps), ctypes.addressof(code))
        assert prctl(set_seccomp, ctypes.c_ulong(filter_mode), header) == 0
    return install


@pytest.fixture
def doctor(pmctl):
    return lambda *arguments, **options: findings(pmctl("doctor", "--json", *(arguments or NO_DAEMON), status=None,
                                                        **options))


def test_every_check_is_made_and_every_finding_has_a_fix(pmctl):
    result = pmctl("doctor", "--json", *NO_DAEMON, status=None)
    assert set(findings(result)) == {"paranoid", "capabilities", "seccomp", "container", "pmu", "tables", "watchdog",
                                     "rivals", "descriptors", "socket"}
    report = json.loads(result.stdout)
    assert all(bool(finding["fix"]) == (finding["severity"] != "ok") for finding in report["findings"])
    assert result.returncode == (report["problems"] > 0)
    assert f"perf_event_paranoid={PARANOID}" in findings(result)["paranoid"][0]["finding"]


@pytest.mark.skipif(HAS_PMU, reason="this machine has a PMU")
def test_a_missing_pmu_is_a_problem(pmctl):
    text = pmctl("doctor", *NO_DAEMON, status=1).stdout
    assert "PROBLEM  pmu" in text and "pmu=on" in text and "Nothing was changed" in text


@pytest.mark.skipif(PARANOID < 1, reason="this kernel lets everybody count")
def test_a_user_without_capabilities_is_told_so():
    [finding] = findings(run_as_nobody("doctor", "--json", *NO_DAEMON, status=1))["capabilities"]
    assert finding["severity"] == "problem" and "neither CAP_PERFMON nor CAP_SYS_ADMIN" in finding["finding"]


@pytest.mark.skipif(not PERF_EVENT_OPEN, reason="the system call's number is known for x86-64 and arm64 only")
@pytest.mark.parametrize("action, words", [(SECCOMP_REFUSE, "refuses"), (SECCOMP_KILL, "kills")])
def test_a_seccomp_filter_is_found_and_survived(doctor, action, words):
    [finding] = doctor(preexec_fn=filter_perf_event_open(action))["seccomp"]
    assert finding["severity"] == "problem" and words in finding["finding"]
    assert "SystemCallFilter=perf_event_open" in finding["fix"]


def test_a_container_is_named(doctor):
    assert "(Kubernetes)" in doctor(env={"KUBERNETES_SERVICE_HOST": "localhost"})["container"][0]["finding"]


def test_a_low_descriptor_limit_comes_with_both_numbers(doctor):
    [finding] = doctor(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))["descriptors"]
    assert f"needs {8 * os.cpu_count()} for counters" in finding["finding"] and "is 64" in finding["finding"]
    assert "LimitNOFILE" in finding["fix"]


@pytest.mark.alone
@pytest.mark.skipif(not may_count() or not shutil.which("perf"), reason="it needs perf, and root or CAP_PERFMON")
def test_a_rival_is_named(doctor):
    with subprocess.Popen(["perf", "stat", "-e", "page-faults", "sh", "-c", "echo; read -r line"], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as perf:
        perf.stdout.readline()
        [finding] = doctor()["rivals"]
    assert finding["severity"] == "note" and f"perf (pid {perf.pid}, 1 open)" in finding["finding"]


def test_a_stale_socket_is_told_from_none(doctor, tmp_path):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(tmp_path / "s"))
    assert "left over" in doctor("--socket", tmp_path / "s")["socket"][0]["finding"]
    assert "left over" not in doctor()["socket"][0]["finding"]


def test_the_daemon_is_no_rival_and_its_state_is_judged(pmud, doctor):
    daemon = pmud("-e", "page-faults,absent/event=1/")
    found = doctor("--socket", daemon.socket)
    assert found["socket"][0]["severity"] == "ok" and f"(pid {daemon.pid}," not in found["rivals"][0]["finding"]
    assert [finding["finding"] for finding in found["daemon"]] == ["These events are unsupported: absent/event=1/."]
    daemon.pmctl("pause", "1h")
    assert "sudo pmctl resume" in [finding["fix"] for finding in doctor("--socket", daemon.socket)["daemon"]]


def test_a_socket_that_the_user_may_not_use_comes_with_its_mode(pmud):
    daemon = pmud("-e", "page-faults")
    os.chown(daemon.socket, 0, 0)
    [finding] = findings(run_as_nobody("doctor", "--json", "--socket", daemon.socket, status=1))["socket"]
    assert finding["severity"] == "problem" and "mode 0660 and group root" in finding["finding"]
    assert "usermod" not in finding["fix"]
