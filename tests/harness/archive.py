"""History on disk: restarts and disk trouble on a simulated machine, and history files."""

import contextlib
import signal
import socket
import sqlite3
import subprocess

from .build import program
from .commands import WALL_NS, nanoseconds
from .process import check_no_crash, environment, run
from .varlink import Varlink

FILE_NAME = "history.sqlite"
SAMPLES, SECONDS, MINUTES = range(3)


def kill(daemon):
    daemon.signal(signal.SIGKILL)
    daemon.wait()


def start_again(daemon, wall_us, *commands):
    """Boots the simulated machine anew at that time. `commands` run before the daemon starts."""
    daemon.before = [["step_wall", wall_us * 1000 - WALL_NS], *commands]
    return daemon.start()


def restart(daemon, down=0, end=None):
    """Returns the time at which it was ended, by stop() unless `end` is given."""
    ended_us = daemon.wall_us()
    end(daemon) if end else daemon.stop()
    start_again(daemon, ended_us + round(down * 1e6))
    return ended_us


def disk_command(error=0, sync=0, kill_in=0):
    """Each write fails with `error`, each sync takes `sync` seconds, and the daemon dies in its kill_in-th of both."""
    return ["disk", error, nanoseconds(sync), kill_in]


def set_disk(daemon, **trouble):
    """Returns {operations, written_bytes} so far."""
    return daemon.control(disk_command(**trouble))[0]


def select(path, statement, *parameters):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement, parameters).fetchall()


class SavedFile:
    """A history file, to be asked as a Daemon is."""

    def __init__(self, path):
        self.path = path

    @contextlib.contextmanager
    def connect(self):
        ours, theirs = socket.socketpair()
        with theirs:
            server = subprocess.Popen([str(program("pmud")), "--serve-file", str(self.path)], stdin=theirs,
                                      stderr=subprocess.PIPE, text=True, env=environment())
        try:
            with Varlink(connected=ours) as connection:
                yield connection
        finally:
            ours.close()
            log = server.communicate()[1]
            check_no_crash("pmud --serve-file", server.returncode, log)

    def call(self, method, /, **parameters):
        with self.connect() as connection:
            return connection.call(method, **parameters)

    def pmctl(self, *arguments, **options):
        return run(program("pmctl"), "--file", self.path, *arguments, **options)


def cells(source, **query):
    """The answer to History as {(event, start_us, end_us, column): {field: value}}, for the columns that lived."""
    found, columns = {}, []
    with source.connect() as connection:
        for reply in connection.stream("History", **query):
            columns = reply.get("columns") or columns
            for piece in reply["slices"]:
                for index, column in enumerate(columns):
                    cell = {name: values[index] for name, values in piece.items() if isinstance(values, list)}
                    if cell.get("lifetimes", 1) > 0:
                        found[piece["event"], piece["start_us"], piece["end_us"], column["id"]] = \
                            {"gaps": None, "lifetimes": 1, **cell}
    return found


def timeline(source, event, **query):
    """The machine's slices as (start_us, end_us, value, gap). Each must begin where the last one ended."""
    found = [(start, end, cell["values"], cell["gaps"])
             for (_, start, end, _), cell in cells(source, events=[event], by="machine", **query).items()]
    assert all(before[1] == after[0] for before, after in zip(found, found[1:])), found
    return found
