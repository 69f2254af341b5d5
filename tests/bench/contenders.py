"""The programs that the benchmark compares, each counting the same five software events on every CPU."""

import contextlib
import http.client
import re
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import release
from harness import BUILD, Daemon, wait_for

EVENTS = "page-faults,context-switches,cpu-migrations,minor-faults,major-faults"

DEFAULT_EVENTS = "page-faults,context-switches,cpu-migrations"
NO_ATTRIBUTION = "[attribution]\nmode = off\n"


class Contender:
    """A process and its children."""

    def __init__(self, pid: int, port: int = 0) -> None:
        self.pids = [pid, *(int(child) for child in subprocess.run(
            ["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout.split())]
        self.connection = http.client.HTTPConnection("127.0.0.1", port)

    def cpu_us(self) -> float:
        # The kernel's id of a process's CPU clock, as clock_getcpuclockid() makes it.
        return sum(time.clock_gettime_ns(~pid << 3 | 2) for pid in self.pids) / 1000

    def sleeps(self) -> int:
        """Of the main thread. A program that only ticks sleeps once a tick."""
        status = Path(f"/proc/{self.pids[0]}/status").read_text()
        return int(re.search(r"^voluntary_ctxt_switches:\s+(\d+)", status, re.MULTILINE)[1])

    def cpu_us_per_scrape(self, count: int, pause: float) -> float:
        self.scrape()
        time.sleep(pause)
        cpu_us = self.cpu_us()
        for _ in range(count):
            self.scrape()
            if pause:
                time.sleep(pause)
        return (self.cpu_us() - cpu_us) / count

    def private_kib(self) -> int:
        """Anonymous memory, with a page that a parent shares with its child counted once."""
        rollups = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in self.pids)
        return sum(map(int, re.findall(r"^Pss_Anon: +(\d+)", rollups, re.MULTILINE)))

    def scrape(self) -> None:
        self.connection.request("GET", "/metrics", headers={"Accept-Encoding": "gzip"})
        response = self.connection.getresponse()
        if not (response.read() and response.status == 200 and response.getheader("Content-Encoding") == "gzip"):
            raise RuntimeError(f"a scrape gave {response.status} without a gzip body")


@contextlib.contextmanager
def running(*command: object) -> Iterator[subprocess.Popen]:
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as process:
        try:
            yield process
            if process.poll() is not None:
                raise RuntimeError(f"{command[0]} ended early, with {process.returncode}")
        finally:
            process.terminate()


@contextlib.contextmanager
def pmud(*flags: str, config: str = "") -> Iterator[Contender]:
    with Daemon("-e", EVENTS, *flags, config=config) as daemon:
        yield Contender(daemon.pid, daemon.port)


class ReleasedDaemon(Daemon):
    def __init__(self, *arguments: str) -> None:
        super().__init__(*arguments)
        self.command[0] = release.program("pmud")


@contextlib.contextmanager
def released_pmud(*flags: str) -> Iterator[Contender]:
    with ReleasedDaemon("-e", EVENTS, *flags) as daemon:
        yield Contender(daemon.pid, daemon.port)


@contextlib.contextmanager
def perf_stat() -> Iterator[Contender]:
    with running("perf", "stat", "-a", "-A", "-I", "10", "-e", EVENTS) as process:
        yield Contender(process.pid)


@contextlib.contextmanager
def bare_loop() -> Iterator[Contender]:
    with running(BUILD / "bench/bare-loop") as process:
        yield Contender(process.pid)


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def node_exporter() -> Iterator[Contender]:
    """Without a PMU, its perf collector has exactly our five events. With one, it counts more."""
    with socket.create_server(("127.0.0.1", 0)) as reservation:
        port = reservation.getsockname()[1]
    with running("prometheus-node-exporter", f"--web.listen-address=127.0.0.1:{port}", "--collector.disable-defaults",
                 "--collector.perf", "--web.disable-exporter-metrics") as process:
        wait_for(lambda: is_listening(port), "node_exporter to listen")
        yield Contender(process.pid, port)
