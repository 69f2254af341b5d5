"""A socket between pmctl and a daemon, by which a test acts at an exact call, or makes the daemon seem another."""

import json
import socketserver
import threading

from .build import program
from .process import run
from .varlink import VarlinkError


class Relay(socketserver.ThreadingUnixStreamServer):
    """`on_call(method, parameters)` runs before a call goes on, and may refuse it by raising VarlinkError.
    `on_reply(method, parameters)` may change a reply. Methods come without "io.pmud."."""

    daemon_threads = True

    def __init__(self, daemon, on_call=lambda *_: None, on_reply=lambda *_: None):
        self.path = daemon.directory / "relay.sock"
        self.pmud, self.on_call, self.on_reply = daemon, on_call, on_reply
        super().__init__(str(self.path), None)
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        self.path.unlink()

    def finish_request(self, request, client_address):
        with self.pmud.connect() as upstream:
            pending = b""
            while data := request.recv(1 << 16):
                *calls, pending = (pending + data).split(b"\0")
                for call in calls:
                    for reply in self._replies(upstream, json.loads(call)):
                        request.sendall(json.dumps(reply).encode() + b"\0")

    def _replies(self, upstream, call):
        method = call["method"].removeprefix("io.pmud.")
        try:
            self.on_call(method, call["parameters"])
            upstream.send(method, call["parameters"], more=call.get("more", False))
            while True:
                reply = upstream.receive()
                self.on_reply(method, reply.get("parameters", {}))
                yield reply
                if not reply.get("continues"):
                    return
        except VarlinkError as refusal:
            yield {"error": refusal.name, "parameters": refusal.parameters}

    def pmctl(self, *arguments, **options):
        return run(program("pmctl"), "--socket", self.path, *arguments, **options)
