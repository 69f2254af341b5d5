"""pmctl's commands against the real daemon: what they do, and how they exit."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading

import pytest

from harness import environment, program, wait_for
from harness.readings import csv_rows, number, row_of
from harness.report import embedded_data

FAULTS = 50_000
TAKE_FAULTS = f"""import mmap
pages = mmap.mmap(-1, {FAULTS} * mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
pages.madvise(mmap.MADV_NOHUGEPAGE)
pages[::mmap.PAGESIZE] = bytes({FAULTS})"""


def start(daemon, *arguments, **options):
    return subprocess.Popen([program("pmctl"), "--socket", daemon.socket, *arguments], env=environment(),
                            stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def test_status_stat_history_and_report_show_this_machine(pmud, tmp_path):
    daemon = pmud("--interval", "20ms")
    text = daemon.pmctl("status").stdout
    assert f"pid {daemon.pid}" in text and row_of(text, "page-faults")[1] == "counting"

    frames = [json.loads(line) for line in daemon.pmctl("stat", "-I", "100ms", "-n", "2", "--json").stdout.splitlines()]
    assert len(frames) == 2 and all(frame["rows"][0]["values"]["context-switches"]["value"] > 0 for frame in frames)

    rows = csv_rows(daemon.pmctl("history", "-e", "context-switches", "--csv").stdout)
    assert {int(row["cpu"]) for row in rows} == {cpu["cpu"] for cpu in daemon.status()["cpus"] if cpu["online"]}
    assert sum(float(row["rate"] or 0) for row in rows) > 0

    assert daemon.pmctl("report", "-o", tmp_path / "a.html").stdout.startswith(f"Wrote {tmp_path}/a.html")
    assert embedded_data((tmp_path / "a.html").read_text())["machine"]["hostname"] == os.uname().nodename


def test_stat_counts_a_commands_page_faults(pmud):
    result = pmud().pmctl("stat", "-e", "page-faults", "--", sys.executable, "-c", TAKE_FAULTS + "\nprint('mine')")
    assert result.stdout == "mine\n" and re.search(r"EVENT +SCALED .* RAW +ENABLED +RUNNING", result.stderr)
    assert number(row_of(result.stderr, "page-faults")[1]) >= FAULTS


@pytest.mark.parametrize("subcommand", ["stat", "pause"])
def test_the_exit_status_is_the_commands(pmud, subcommand, tmp_path):
    daemon = pmud()
    daemon.pmctl(subcommand, "--", "sh", "-c", "exit 7", status=7)
    daemon.pmctl(subcommand, "--", "sh", "-c", "kill -TERM $$", status=128 + signal.SIGTERM)
    assert "No such file" in daemon.pmctl(subcommand, "--", tmp_path / "missing", status=127).stderr
    daemon.pmctl(subcommand, "--", tmp_path, status=126)


def test_stat_writes_a_commands_counts_to_a_file(pmud, tmp_path):
    daemon = pmud("-e", "page-faults")
    daemon.pmctl("stat", "--csv", "-o", tmp_path / "counts", "--", "true")
    row, = csv_rows((tmp_path / "counts").read_text())
    assert row["event"] == "page-faults" and float(row["count"]) > 0 and row["coverage"] == "1"
    result = daemon.pmctl("stat", "-o", tmp_path / "no/such", "--", "echo", "ran", status=1)
    assert "cannot write" in result.stderr and result.stdout == ""


def test_stat_ends_with_its_reader_or_its_daemon(pmud):
    daemon = pmud("-e", "page-faults", "--interval", "20ms")
    with start(daemon, "stat", "-I", "20ms") as stat:
        stat.stdout.readline()
        stat.stdout.close()
        assert stat.wait() == -signal.SIGPIPE
    with start(daemon, "stat", "-I", "20ms") as stat:
        stat.stdout.readline()
        daemon.stop()
        assert "closed the connection" in stat.communicate()[1] and stat.returncode == 1


def test_a_pause_frees_the_counters_and_leaves_a_gap(pmud):
    daemon = pmud("-e", "page-faults", "--interval", "20ms")
    assert "the counters are free until" in daemon.pmctl("pause", "10m").stdout
    assert daemon.status()["cost"]["counter_descriptors"] == 0 and "paused until" in daemon.pmctl("status").stdout
    wait_for(lambda: "paused" in daemon.pmctl("history", "--step", "20ms").stdout)
    assert daemon.pmctl("resume").stdout == "Counting again.\n"
    assert json.loads(daemon.pmctl("resume", "--json").stdout) == {"was_paused": False}
    assert daemon.status()["cost"]["counter_descriptors"] > 0


def test_a_pause_ends_by_itself(pmud):
    daemon = pmud()
    assert json.loads(daemon.pmctl("pause", "50ms", "--json").stdout)["until_us"] > 0
    wait_for(lambda: not daemon.status()["paused"])

    inside = daemon.pmctl("pause", "--", program("pmctl"), "--socket", daemon.socket, "status", "--json")
    assert json.loads(inside.stdout)["paused"]
    wait_for(lambda: not daemon.status()["paused"])

    # The command lives on, and must not have inherited the lease.
    with start(daemon, "pause", "--", "sh", "-c", "echo; cat", stdin=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert daemon.status()["paused"]
        holder.kill()
        wait_for(lambda: not daemon.status()["paused"])


def test_reload_tells_what_happened(pmud):
    daemon = pmud(config="[daemon]\ninterval = 100ms")
    daemon.write_config("[daemon]\ninterval = 50ms")
    assert daemon.pmctl("reload").stdout == "Reloaded.\n" and daemon.status()["interval_us"] == 50_000
    daemon.write_config("[daemon]\nintervall = 1s")
    message = daemon.pmctl("reload", status=1).stderr
    assert "the old configuration still runs" in message and "pmud.conf:2" in message and "'interval'" in message
    assert re.search(r"^Reload +failed", daemon.pmctl("status").stdout, re.M)


def test_the_socket_comes_from_the_environment(pmud, pmctl):
    daemon = pmud()
    assert json.loads(pmctl("status", "--json", env={"PMUD_SOCKET": daemon.socket}).stdout)["pid"] == daemon.pid


@pytest.mark.parametrize("arguments", [["status"], ["stat"], ["stat", "--", "echo", "ran"], ["history"], ["pause"],
                                       ["pause", "--", "echo", "ran"], ["resume"], ["reload"], ["report", "-o", "-"]])
def test_with_no_daemon_each_command_says_how_to_start_it(pmctl, tmp_path, arguments):
    result = pmctl("--socket", tmp_path / "none", *arguments, status=1)
    assert "pmud is not running" in result.stderr and "systemctl start pmud" in result.stderr and result.stdout == ""


@pytest.mark.parametrize("arguments, message", [
    (["stats"], "did you mean"),
    (["stat", "--intervall", "1s"], "did you mean '--interval'"),
    (["stat", "-I"], "needs a value"),
    (["stat", "-I", "1ms"], "from 10ms to 24h"),
    (["stat", "-n", "0"], "--count"),
    (["stat", "ls"], "put -- before it"),
    (["stat", "--"], "a command must follow"),
    (["stat", "--task"], "needs -- CMD"),
    (["stat", "--by", "cpu", "--", "true"], "--by does not go with"),
    (["stat", "--by", "cgroup", "--cpus", "0"], "summed over all CPUs"),
    (["pause", "5"], "'5'"),
    (["pause", "25h"], "from 1ms to 24h"),
    (["report"], "-o incident.html"),
    (["report", "-o", "-", "--by", "machine"], "always shown"),
    (["top", "-I", "1ms"], "from 100ms to 1m"),
])
def test_usage_errors_exit_2_and_need_no_daemon(pmctl, tmp_path, arguments, message):
    assert message in pmctl("--socket", tmp_path / "none", *arguments, status=2).stderr


@pytest.mark.parametrize("answer", [b"HTTP/1.1 400 Bad Request\r\n\0", b'{"parameters": {"now_us": "soon"}}\0', b""])
def test_what_is_not_pmud_is_not_believed(pmctl, tmp_path_factory, answer):
    path = tmp_path_factory.mktemp("other") / "socket"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        server.listen()

        def serve():
            with server.accept()[0] as client:
                client.recv(4096)
                client.sendall(answer)
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        result = pmctl("--socket", path, "status", status=1)
        thread.join()
    assert re.search("not pmud|closed the connection", result.stderr) and result.stdout == ""


def test_a_full_disk_is_a_failure(pmud):
    daemon = pmud()
    assert "No space left" in daemon.pmctl("report", "-o", "/dev/full", status=1).stderr
    with open("/dev/full", "w") as full:
        result = subprocess.run([program("pmctl"), "--socket", daemon.socket, "status"], stdout=full, text=True,
                                stderr=subprocess.PIPE, env=environment())
    assert result.returncode == 1 and "No space left" in result.stderr
