"""Headless Chromium, driven over its debugging pipe, so that it needs no driver and opens no port."""

import base64
import json
import os
import select
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from .wait import TIMEOUT, wait_for

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--remote-debugging-pipe",
         "--disable-lcd-text", "--host-resolver-rules=MAP * ~NOTFOUND"]
MODIFIERS = {"Control": 2, "Shift": 8}
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, " ": 32, "ArrowLeft": 37, "ArrowRight": 39, "ArrowDown": 40}


class Browser:
    def __init__(self):
        path = shutil.which("chromium") or shutil.which("chromium-browser")
        if not path:
            pytest.skip("chromium is not installed")
        self.directory = Path(tempfile.mkdtemp(prefix="pmud-browser-"))
        # It will not start as root with its sandbox.
        flags = [*FLAGS, f"--user-data-dir={self.directory / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]
        with open(self.directory / "log", "wb") as log:
            self.process = subprocess.Popen(["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "-", path, *flags],
                                            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, bufsize=0)
        self.received, self.last_id, self.session, self.events = b"", 0, None, []

    def __enter__(self):
        try:
            target = self.call("Target.createTarget", url="about:blank")["targetId"]
            self.session = self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
            for domain in ("Runtime", "Log", "Network"):
                self.call(f"{domain}.enable")
            self.resize(1280, 900)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        # It ends when its pipe does.
        self.process.stdin.close()
        try:
            self.process.wait(TIMEOUT)
        finally:
            self.process.kill()
            self.process.stdout.close()
            shutil.rmtree(self.directory, ignore_errors=True)

    def _receive(self):
        while b"\0" not in self.received:
            ready = select.select([self.process.stdout], [], [], TIMEOUT)[0]
            more = ready and self.process.stdout.read(1 << 20)
            assert more, f"chromium does not answer:\n{(self.directory / 'log').read_text()}"
            self.received += more
        message, self.received = self.received.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **parameters):
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": parameters}
        if self.session:
            request["sessionId"] = self.session
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != self.last_id:
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    def evaluate(self, expression):
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def open(self, path, fragment=""):
        self.call("Page.navigate", url="about:blank")
        wait_for(lambda: self.evaluate("location.href") == "about:blank")
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri() + fragment)
        wait_for(lambda: self.evaluate("[location.protocol, document.readyState]") == ["file:", "complete"])

    def resize(self, width, height, phone=False):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=phone)
        self.call("Emulation.setTouchEmulationEnabled", enabled=phone, maxTouchPoints=2)

    def emulate(self, media="", scheme="light", zone="UTC"):
        self.call("Emulation.setEmulatedMedia", media=media,
                  features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.call("Emulation.setTimezoneOverride", timezoneId=zone)

    def settle(self):
        """Waits until what an input has changed is drawn."""
        self.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def _events(self, *methods):
        self.evaluate("0")
        return [event["params"] for event in self.events if event.get("method") in methods]

    @property
    def complaints(self):
        """Exceptions, and what the browser logged, since the page was opened."""
        return self._events("Runtime.exceptionThrown", "Log.entryAdded")

    @property
    def requests(self):
        return [event["request"]["url"] for event in self._events("Network.requestWillBeSent")]

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(node => node.innerText)")

    def box(self, selector):
        """Scrolls the element into view, and gives its {x, y, width, height}."""
        return self.evaluate(f"""{{ const node = document.querySelector({json.dumps(selector)});
            node.scrollIntoView({{block: "center"}}); node.getBoundingClientRect().toJSON(); }}""")

    def _mouse(self, kind, x, y, keys=(), **more):
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, modifiers=sum(map(MODIFIERS.get, keys)), **more)

    def hover(self, x, y):
        self._mouse("mouseMoved", x, y)
        self.settle()

    def drag(self, start, end, keys=()):
        self._mouse("mousePressed", *start, keys, button="left", clickCount=1)
        if end != start:
            self._mouse("mouseMoved", *end, keys, button="left", buttons=1)
        self._mouse("mouseReleased", *end, keys, button="left", clickCount=1)
        self.settle()

    def click_at(self, x, y):
        self.drag((x, y), (x, y))

    def middle(self, selector):
        box = self.box(selector)
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def click(self, selector):
        self.click_at(*self.middle(selector))

    def wheel(self, x, y, down, keys=()):
        self._mouse("mouseWheel", x, y, keys, deltaX=0, deltaY=down)
        self.settle()

    def touch(self, *strokes):
        """A finger for each stroke, which is a list of the points (x, y) that it passes."""
        for index, points in enumerate(zip(*strokes)):
            self.call("Input.dispatchTouchEvent", type="touchMove" if index else "touchStart",
                      touchPoints=[{"id": finger, "x": x, "y": y} for finger, (x, y) in enumerate(points)])
        self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
        self.settle()

    def press(self, *keys):
        for key in keys:
            text = {"Enter": "\r"}.get(key, key if len(key) == 1 else "")
            for kind in ("keyDown", "keyUp"):
                self.call("Input.dispatchKeyEvent", type=kind, key=key, text=text * (kind == "keyDown"),
                          windowsVirtualKeyCode=KEY_CODES.get(key, 0))
        self.settle()

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def print_a4(self):
        return base64.b64decode(self.call("Page.printToPDF", paperWidth=8.27, paperHeight=11.69)["data"])
