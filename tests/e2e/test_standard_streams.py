"""Both programs when their output is closed, is not read, or cannot be written."""

import fcntl
import os
import pty
import re
import resource
import shlex
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import Daemon, environment, may_count, program, run, wait_for
from harness.process import state_and_group
from harness.report import embedded_data


@pytest.fixture
def unlogged(cleanup):
    """unlogged(...) starts a daemon whose log the harness does not hold. The options go to subprocess.Popen."""
    def start(wrapper=(), env=None, **popen):
        if not may_count():
            pytest.skip("counting on all CPUs needs root or CAP_PERFMON")
        daemon = Daemon(wrapper=wrapper, config="[daemon]\nprofiles = none\nevents = page-faults")
        cleanup.callback(daemon.close)
        daemon.write_file("log", "")
        daemon.process = subprocess.Popen([str(word) for word in daemon.command], env=environment(env), **popen)
        wait_for(lambda: daemon.pmctl("status", status=None).returncode == 0, "pmud to answer")
        return daemon
    return start


@pytest.mark.parametrize("closing", ["2>&-", ">&- 2>&-", "<&- >&- 2>&-"])
def test_the_daemon_runs_with_closed_descriptors_and_leaves_no_opener(unlogged, closing):
    daemon = unlogged(wrapper=["sh", "-c", f'exec "$@" {closing}', "sh"])
    opener = int(Path(f"/proc/{daemon.pid}/task/{daemon.pid}/children").read_text())
    daemon.reload()
    daemon.stop()
    wait_for(lambda: state_and_group(opener)[0] in (None, "Z"), "the opener to end")


def pmctl_in_shell(daemon, words, **options):
    return run("sh", "-c", f"exec {shlex.join([str(program('pmctl')), '--socket', str(daemon.socket)])} {words}",
               **options)


def test_pmctl_fails_when_its_output_is_closed_and_not_when_its_notices_are(pmud):
    daemon = pmud("--interval", "100ms")
    for words in "history", "history --csv", "stat -I 100ms", "stat --csv -- true", "report -o -", "status":
        wait_for(lambda: daemon.history()[1], "a sample")
        assert "write the output: Bad file descriptor" in pmctl_in_shell(daemon, f"{words} >&-", status=1).stderr
    assert len(pmctl_in_shell(daemon, "stat -n 2 -I 10ms -e page-faults --csv 2>&-").stdout.splitlines()) == 3
    pmctl_in_shell(daemon, "stat -o /dev/null -- sh -c 'test ! -e /proc/$$/fd/0' <&-")


def small_pipe():
    ours, theirs = os.pipe()
    fcntl.fcntl(ours, fcntl.F_SETPIPE_SZ, 4096)
    return ours, theirs


def small_socket():
    ours, theirs = socket.socketpair()
    theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
    return ours.detach(), theirs.detach()


def read_waiting(fd):
    text = b""
    try:
        while True:
            text += os.read(fd, 1 << 16)
    except BlockingIOError:
        return text.decode()


@pytest.mark.parametrize("make_ends", [small_pipe, small_socket, pty.openpty])
def test_a_log_that_nobody_reads_blocks_nothing_and_its_lost_lines_are_counted(unlogged, cleanup, make_ends):
    ours, theirs = make_ends()
    cleanup.callback(os.close, ours)
    cleanup.callback(os.close, theirs)
    os.set_blocking(ours, False)
    daemon = unlogged(stderr=theirs)
    assert os.get_blocking(theirs)
    read_waiting(ours)

    # A reload that fails is quick, and logs one long line.
    daemon.write_config(f"[daemon]\ninterval = {'x' * 700}")
    for _ in range(200):
        with pytest.raises(Exception, match="is not a duration"):
            daemon.reload()
    log = [read_waiting(ours)]
    daemon.stop()
    wait_for(lambda: log.append(read_waiting(ours)) or "not being read" in "".join(log), "the count of lost lines")
    log = "".join(log)
    dropped = sum(map(int, re.findall(r"^pmud: (\d+) lines? of this log had to be dropped", log, re.M)))
    assert dropped > 0 and dropped + len(re.findall(r"the reload failed.* 10m\r?\n", log)) == pytest.approx(200, abs=1)


def test_a_journal_that_is_not_read_blocks_nothing_either(unlogged, cleanup, tmp_path):
    if run("unshare", "--mount", "true", status=None).returncode != 0:
        pytest.skip("a stand-in for the journal needs a mount namespace")
    directory = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
    directory.chmod(0o755)
    journal = cleanup.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    journal.bind(str(directory / "socket"))
    journal.setblocking(False)
    (directory / "socket").chmod(0o666)
    stream = cleanup.enter_context(open(tmp_path / "stream", "w"))
    status = os.fstat(stream.fileno())
    script = f'mount -t tmpfs none /run && mkdir /run/systemd && ln -s {directory} /run/systemd/journal && exec "$@"'
    daemon = unlogged(wrapper=["unshare", "--mount", "sh", "-c", script, "sh"], stderr=stream,
                      env={"JOURNAL_STREAM": f"{status.st_dev}:{status.st_ino}"})
    assert "\nPRIORITY=6\nSYSLOG_IDENTIFIER=pmud\nPMUD_TOPIC=http\n" in read_waiting(journal.fileno())

    daemon.write_config("[daemon]\ninterval = x")
    failures = 20 + int(Path("/proc/sys/net/unix/max_dgram_qlen").read_text())
    for _ in range(failures):
        with pytest.raises(Exception, match="is not a duration"):
            daemon.reload()
    entries = read_waiting(journal.fileno())
    daemon.stop()
    entries += read_waiting(journal.fileno())
    dropped = sum(map(int, re.findall(r"MESSAGE=(\d+) lines? of this log had to be dropped", entries)))
    assert dropped > 0 and dropped + entries.count("MESSAGE=the reload failed") == failures


@pytest.mark.parametrize("command", [["report"], ["stat", "--json"]], ids=["report", "stat"])
def test_a_write_that_fails_keeps_the_earlier_file(pmud, tmp_path, command):
    daemon = pmud()
    earlier, link = tmp_path / "earlier", tmp_path / "link"
    earlier.write_text("earlier")
    earlier.chmod(0o640)
    link.symlink_to(earlier)
    arguments = [*command, "-o", link, *(["--", "true"] if command[0] == "stat" else [])]
    result = daemon.pmctl(*arguments, status=1, restore_signals=False,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert "File too large" in result.stderr
    assert earlier.read_text() == "earlier" and sorted(tmp_path.iterdir()) == [earlier, link]

    daemon.pmctl(*arguments)
    written = earlier.read_text()
    assert "page-faults" in (str(embedded_data(written)) if command == ["report"] else written)
    assert link.is_symlink() and earlier.stat().st_mode & 0o777 == 0o640
