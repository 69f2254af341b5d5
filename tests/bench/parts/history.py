"""History on disk for a simulated server: its size and cost, and a full file beside none."""

import contextlib
import json
import sqlite3
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import harness
from figures import number, spread, table
from harness import BUILD, machines
from harness.archive import FILE_NAME, MINUTES, SECONDS, start_again
from harness.incident import service
from harness.simulator import SimulatedDaemon
from harness.terminal import open_top

DAY, MINUTE_NS = 86400, 60 * 10**9
MEASURED_MINUTES = 20
KEPT_MINUTES = 14 * 24 * 60
LIMIT = 512 << 20
ROUNDS = 5


def make_template(daemon: SimulatedDaemon, path: Path) -> list[str]:
    """Also gives an incident to copy."""
    daemon.advance(70)
    daemon.add_cgroup("/system.slice/job.service", **service([0], 4e9))
    daemon.advance(0.3)
    daemon.remove_cgroup("/system.slice/job.service")
    daemon.advance(10)
    daemon.pmctl("save", "-o", path)
    return daemon.call("Incidents")["incidents"]


def size_of(database: sqlite3.Connection) -> int:
    return database.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]


def repeat(path: Path, incident: dict) -> tuple[int, int, int]:
    """Repeats the measured minutes for 14 days, and their seconds while there is room. Returns the size of the minutes,
    how many of them have seconds, and the end's wall time."""
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute("CREATE TEMP TABLE measured AS SELECT * FROM blocks WHERE end_ns <= ?",
                         [MEASURED_MINUTES * MINUTE_NS])
        database.execute("DELETE FROM blocks")

        def copy(tier: int, minute: int) -> None:
            start_ns = minute % MEASURED_MINUTES * MINUTE_NS
            database.execute("INSERT INTO blocks SELECT NULL, run, tier, start_ns + ?1, end_ns + ?1, data "
                             "FROM measured WHERE tier = ?2 AND end_ns > ?3 AND end_ns <= ?4",
                             [minute * MINUTE_NS - start_ns, tier, start_ns, start_ns + MINUTE_NS])

        database.execute("CREATE INDEX temp.by_time ON measured(tier, end_ns)")
        for minute in range(KEPT_MINUTES):
            copy(MINUTES, minute)
        minutes_size, with_seconds = size_of(database), 0
        began_us = database.execute("SELECT began_ns / 1000 FROM runs").fetchone()[0]
        for index in range(1000):
            start_us = began_us + (index * 20 + 5) * 60 * 10**6
            moved = {**incident, "id": start_us, "start_us": start_us, "end_us": start_us + 300_000}
            database.execute("INSERT INTO incidents VALUES (?, ?, ?)", [start_us, moved["end_us"], json.dumps(moved)])
        while size_of(database) < 0.99 * LIMIT:
            with_seconds += 1
            copy(SECONDS, KEPT_MINUTES - with_seconds)
    return minutes_size, with_seconds, began_us + KEPT_MINUTES * 60 * 10**6


def milliseconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - began)


def time_views(daemon: SimulatedDaemon, ago: str) -> dict[str, float]:
    def top() -> None:
        with open_top(daemon, "--at", ago, "--view", "services") as terminal:
            terminal.expect(r"\.service .* 100%")

    return {"`pmctl why --at`": milliseconds(lambda: daemon.pmctl("why", "--at", ago)),
            "`pmctl top --at`": milliseconds(top)}


def run() -> None:
    machine = machines.sapphire_rapids(machines.layout(2, 32, 2))
    services = {f"/system.slice/{index}.service": service([index], 1e6) for index in range(100)}
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=BUILD)))
        plain = stack.enter_context(SimulatedDaemon(machine, cgroups=services))
        incident = make_template(plain, folder / "template")[0]
        seconds = MEASURED_MINUTES * 60 + 12
        filled = harness.run(BUILD / "bench/fill-archive", folder / "template", folder / "history", seconds)
        cost = json.loads(filled.stdout)
        minutes_size, with_seconds, end_us = repeat(folder / "history" / FILE_NAME, incident)
        table(["14 days of minutes", "Seconds beside them in 512M", "Written in a day", "CPU"],
              [[f"{number(minutes_size / 2**20)} MiB", f"{with_seconds / 60:.1f} h",
                f"{number(cost['written_bytes'] / seconds * DAY / 1e6)} MB",
                f"{cost['cpu_seconds'] / seconds:.3%} of one"]])

        full = stack.enter_context(contextlib.closing(
            SimulatedDaemon(machine, "--history-dir", folder / "history", cgroups=services)))
        rounds: dict[SimulatedDaemon, list[dict[str, float]]] = {full: [], plain: []}
        for _ in range(ROUNDS):
            for daemon, ago in (full, "7d"), (plain, "2s"):
                if daemon.process:
                    daemon.stop()
                ready = milliseconds(lambda: start_again(daemon, end_us))
                daemon.advance(5)
                rounds[daemon].append({"Start until ready": ready, **time_views(daemon, ago)})
            end_us += 10**7
        table(["", "A full file, a week ago", "No `history_dir`, 2 s ago"],
              [[name, *(spread([each[name] for each in results], "ms") for results in rounds.values())]
               for name in rounds[full][0]])
