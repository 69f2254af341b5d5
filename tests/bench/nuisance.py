"""Clients that misbehave in every way at once."""

import contextlib
import socket
import threading
from collections.abc import Callable, Iterator

from harness import Daemon

LARGEST_QUERIES = [{"metrics": True, "peaks": True}, {"metrics": True, "by": "machine", "step_us": 10 ** 12}]


@contextlib.contextmanager
def all_at_once(daemon: Daemon) -> Iterator[Callable[[], int]]:
    """Gives a function that tells how many bytes of history have been taken."""
    done = threading.Event()
    sizes = []

    def take_history(query: dict) -> None:
        while not done.is_set():
            with contextlib.suppress(ConnectionError), daemon.connect() as connection:
                connection.send("History", query, more=True)
                connection.socket.shutdown(socket.SHUT_WR)
                while not done.is_set() and (data := connection.socket.recv(1 << 20)):
                    sizes.append(len(data))

    def send_garbage() -> None:
        while not done.wait(0.001):
            with contextlib.suppress(OSError), daemon.connect() as connection:
                connection.socket.sendall(b"{[" * 10000 + b"\0")

    threads = [threading.Thread(target=send_garbage),
               *(threading.Thread(target=take_history, args=[query]) for query in LARGEST_QUERIES * 4)]
    with contextlib.ExitStack() as stack:
        for _ in range(20):
            stack.enter_context(daemon.connect()).send("Watch", {"since_us": 10 ** 9}, more=True)
        for request in [b"GET /met", b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n" * 10] * 400:
            stalled = stack.enter_context(socket.create_connection((daemon.host, daemon.port)))
            stalled.sendall(request)
        for thread in threads:
            thread.start()
            stack.callback(thread.join)
        stack.callback(done.set)
        yield lambda: sum(sizes)
