"""A booted guest that runs shell scripts, and a pmud inside it."""

import json
import os
import re
import select
import shlex
import signal
import subprocess
import textwrap
import time

from .build import ROOT
from .metrics import Metrics

LAB = ROOT / "tests/vm/lab.sh"
# Of the host's time. Only a failing test waits this long.
TIMEOUT = 180
REPLY = re.compile(r"@@stdout\n(.*)@@stderr\n(.*)@@status (\d+)\n", re.DOTALL)


class Guest:
    """The guest is stopped between scripts. An idle guest skips ahead to its next timer, so `sleep` is nearly free."""

    def __init__(self, *boot_command, timeout=TIMEOUT):
        self.timeout = timeout
        self.process = subprocess.Popen(boot_command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=subprocess.STDOUT, bufsize=0)
        self._read_until(rb"@@ready\n", "its boot")

    @property
    def alive(self):
        return self.process.poll() is None

    def close(self):
        self.process.kill()
        self.process.communicate()

    def _read_until(self, pattern, what):
        output, deadline = bytearray(), time.monotonic() + self.timeout
        try:
            while not re.search(pattern, output[-4096:]):
                readable, _, _ = select.select([self.process.stdout], [], [], max(deadline - time.monotonic(), 0))
                data = readable and self.process.stdout.read(4000)
                assert data, f"the guest did not finish {what}\nIts console: {output.decode(errors='replace')}"
                output += data
        except BaseException:
            self.process.kill()
            self.process.wait()
            raise
        self.process.send_signal(signal.SIGSTOP)
        return output.decode(errors="backslashreplace")

    def run(self, script, status=0):
        """Runs a script as root under `sh -e`. `status` is the exit status expected; None is any."""
        script = textwrap.dedent(script)
        self.process.send_signal(signal.SIGCONT)
        self.process.stdin.write(script.replace("\\", "\\\\").replace("\n", "\\n").encode() + b"\n")
        stdout, stderr, code = REPLY.search(self._read_until(rb"@@status \d+\n", f"this script:\n{script}")).groups()
        assert status in (None, int(code)), f"{script}\nexited with {code}, not {status}:\n{stdout}{stderr}"
        return subprocess.CompletedProcess(script, int(code), stdout, stderr)

    def write(self, path, text):
        self.run(f"mkdir -p {os.path.dirname(path)}; printf %b {quote_lines(text)} >{path}")

    def scrape(self):
        return Metrics(self.run("wget -qO- http://127.0.0.1:17680/metrics").stdout)

    def status(self):
        """The answer to io.pmud.Status."""
        return json.loads(self.run("pmctl status --json").stdout)

    def start_daemon(self, *arguments, config=""):
        """Starts pmud by hand as root, on the default port and socket, and waits until it is ready."""
        # A remote read waits for the other vCPU's turn in QEMU, which would make `auto` back off at random.
        arguments = ("--interval", "100ms", *arguments)
        self.write("/etc/pmud/pmud.conf", config)
        self.run(f"""
            : >/tmp/pmud.log
            pmud {shlex.join(arguments)} >/tmp/pmud.log 2>&1 &
            echo $! >/tmp/pmud.pid
            is_ready_or_gone() {{ [ ! -e /proc/$!/exe ] || wget -qO- http://127.0.0.1:17680/-/ready 2>&1; }}
            await is_ready_or_gone >/dev/null
            [ -e /proc/$!/exe ] || {{ rm /tmp/pmud.pid; cat /tmp/pmud.log; false; }}
        """)

    def stop_daemon(self):
        """Ends the daemon that start_daemon() started, if there is one. It must still have been running."""
        self.run("""
            [ -e /tmp/pmud.pid ] || exit 0
            read -r pid </tmp/pmud.pid
            rm /tmp/pmud.pid
            kill $pid && await test ! -e /proc/$pid || { cat /tmp/pmud.log; false; }
        """)

    def reset(self):
        """Undoes what a test may do, units aside."""
        self.stop_daemon()
        self.run("""
            rm -rf /tmp/* /etc/pmud/* /run/pmud
            echo 1 >/sys/devices/system/cpu/cpu1/online
            echo 3 >/proc/sys/kernel/perf_event_paranoid
        """)


def quote_lines(text):
    """One shell word on one line, for printf %b."""
    return shlex.quote(textwrap.dedent(text).replace("\\", "\\\\").replace("\n", "\\n"))
