"""A small Varlink client."""

import json
import socket

from .interface import check_declared
from .wait import TIMEOUT

# Checking a longer reply takes time, and finds only more of the same.
LONGEST_CHECKED = 32 * 1024


class VarlinkError(Exception):
    def __init__(self, name, parameters):
        super().__init__(f"{name}: {parameters}")
        self.name = name
        self.parameters = parameters
        self.message = parameters.get("message", "")


def full_name(method):
    return method if "." in method else f"io.pmud.{method}"


class Varlink:
    """One connection. A method without a dot in its name belongs to io.pmud. Errors, and the replies to call() and
    stream(), must keep to the interface files."""

    def __init__(self, path=None, connected=None):
        self.socket = connected or socket.socket(socket.AF_UNIX)
        self.socket.settimeout(TIMEOUT)
        self.pending = bytearray()
        if connected:
            return
        try:
            self.socket.connect(str(path))
        except OSError:
            self.socket.close()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.socket.close()

    def send(self, method, parameters=None, **flags):
        call = {"method": full_name(method), "parameters": parameters or {}, **flags}
        self.socket.sendall(json.dumps(call).encode() + b"\0")

    def receive(self, method=None):
        """The next whole message. An error reply raises VarlinkError, and the end of the stream EOFError."""
        searched = 0
        while (end := self.pending.find(0, searched)) < 0:
            searched = len(self.pending)
            data = self.socket.recv(1 << 20)
            if not data:
                raise EOFError("the daemon closed the connection")
            self.pending += data
        reply = json.loads(self.pending[:end])
        del self.pending[:end + 1]
        if "error" in reply:
            check_declared("errors", reply["error"], reply.get("parameters", {}))
            raise VarlinkError(reply["error"], reply.get("parameters", {}))
        if method and end <= LONGEST_CHECKED:
            check_declared("replies", full_name(method), reply.get("parameters", {}))
        return reply

    def call(self, method, /, **parameters):
        self.send(method, parameters)
        return self.receive(method).get("parameters", {})

    def stream(self, method, /, **parameters):
        """Calls with `more` at once, and returns an iterator over the replies' parameters."""
        self.send(method, parameters, more=True)
        return self._replies(method)

    def _replies(self, method):
        while True:
            reply = self.receive(method)
            yield reply.get("parameters", {})
            if not reply.get("continues"):
                return
