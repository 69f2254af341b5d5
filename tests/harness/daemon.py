"""A running pmud with a loopback port, a socket and a configuration file of its own."""

import http.client
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import textwrap
from pathlib import Path

from .build import program
from .metrics import Metrics
from .process import check_no_crash, environment, run
from .varlink import Varlink
from .wait import TIMEOUT, wait_for


class StartFailed(Exception):
    def __init__(self, status, log):
        super().__init__(f"pmud exited with {status} before it was ready:\n{log}")
        self.status = status
        self.log = log


def says_ready(manager):
    try:
        while b"READY=1" not in manager.recv(4096, socket.MSG_DONTWAIT).splitlines():
            pass
    except BlockingIOError:
        return False
    return True


def reserve_port(host="127.0.0.1"):
    """A socket that keeps a free port from others. It does not listen, so the daemon can."""
    reservation = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind((host, 0))
    return reservation


class Daemon:
    """`arguments` go on the command line and `config` in the file. `files` maps names beside that file, such as
    "events.d/x.conf", to their text. `listen` replaces the address that is kept free for it, `host` and `port`, and
    None leaves it to the configuration. `wrapper` is a command to run the daemon under, and `popen` goes to
    subprocess.Popen."""

    PROGRAM = "pmud"

    def __init__(self, *arguments, config="", files=None, listen="{host}:{port}", env=None, wrapper=(), **popen):
        # Not pytest's tmp_path: a socket's path is short, and the daemon gives up root.
        self.directory = Path(tempfile.mkdtemp(prefix="pmud-test-"))
        self.directory.chmod(0o755)
        self.socket = self.directory / "pmud.sock"
        self.config = self.directory / "pmud.conf"
        self.write_config(config)
        for name, text in (files or {}).items():
            self.write_file(name, text)
        self.reservation = reserve_port()
        self.host, self.port = self.reservation.getsockname()
        self.command = [*wrapper, program(self.PROGRAM), "-c", self.config, "--socket", self.socket,
                        *(["--listen", listen.format(host=self.host, port=self.port)] if listen else []), *arguments]
        self.env = dict(env or {})
        self.popen = popen
        self.process = None

    def write_file(self, name, text):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    def write_config(self, text):
        self.write_file(self.config.name, text)

    @property
    def pid(self):
        return self.process.pid

    @property
    def log(self):
        """All that the current run has written to stdout and stderr."""
        return (self.directory / "log").read_text(encoding="utf-8", errors="backslashreplace")

    def spawn(self, **variables):
        with open(self.directory / "log", "wb") as log:
            self.process = subprocess.Popen([str(word) for word in self.command], env=environment(variables | self.env),
                                            stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self.popen)

    def start(self):
        """Returns once it has told us that it is ready, as it tells systemd, or raises StartFailed. After stop(), it
        starts anew on the same socket and port."""
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.bind("")  # Linux picks an abstract name, which stays in reach when the daemon gives up root.
            self.spawn(NOTIFY_SOCKET="@" + manager.getsockname()[1:].decode())
            wait_for(lambda: says_ready(manager) or self.process.poll() is not None, lambda: f"ready\n{self.log}")
        if self.process.poll() is not None:
            raise StartFailed(self.wait(), self.log)
        return self

    def wait(self):
        """Waits for an exit that the test expects, and returns its status."""
        process, self.process = self.process, None
        try:
            process.wait(TIMEOUT)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
            raise AssertionError(f"pmud did not exit:\n{self.log}") from None
        check_no_crash("pmud", process.returncode, self.log)
        return process.returncode

    def stop(self):
        """Ends it as a service manager would. It must have been running, and must exit with 0."""
        ended_by_itself = self.process.poll() is not None
        # In this order: a SIGCONT during its exit would cancel the stop that LeakSanitizer then waits for.
        self.process.send_signal(signal.SIGCONT)
        self.process.terminate()
        status = self.wait()
        assert status == 0 and not ended_by_itself, f"pmud exited with {status}:\n{self.log}"

    def close(self):
        try:
            if self.process:
                self.stop()
        finally:
            self.reservation.close()
            shutil.rmtree(self.directory)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()

    def signal(self, number):
        os.kill(self.pid, number)

    def wait_for_log(self, pattern):
        return wait_for(lambda: re.search(pattern, self.log), lambda: f"{pattern!r} in the log:\n{self.log}")

    def get(self, path="/metrics", headers=None, method="GET"):
        """One plain HTTP request. The response has its bytes in `body`."""
        connection = http.client.HTTPConnection(self.host, self.port, timeout=TIMEOUT)
        try:
            connection.request(method, path, headers=headers or {})
            response = connection.getresponse()
            response.body = response.read()
            return response
        finally:
            connection.close()

    def scrape(self):
        response = self.get()
        assert response.status == 200, f"the scrape gave {response.status}: {response.body!r}"
        return Metrics(response.body.decode())

    def connect(self):
        return Varlink(self.socket)

    def call(self, method, /, **parameters):
        with self.connect() as connection:
            return connection.call(method, **parameters)

    def status(self):
        return self.call("Status")

    def history(self, **parameters):
        """The whole answer to History, as (columns, slices)."""
        with self.connect() as connection:
            replies = list(connection.stream("History", **parameters))
        return replies[0].get("columns"), [piece for reply in replies for piece in reply["slices"]]

    def reload(self, config=None):
        if config is not None:
            self.write_config(config)
        return self.call("Reload")

    def pmctl(self, *arguments, **options):
        """Runs pmctl against this daemon. The options are those of process.run()."""
        return run(program("pmctl"), "--socket", self.socket, *arguments, **options)
