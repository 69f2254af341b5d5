"""The page of `pmctl report` as its reader meets it, and a simulated server with something to report."""

import base64
import gzip
import json
import os
import random
import re
from dataclasses import dataclass
from pathlib import Path

from . import machines
from .attribution import Pod, place_of, run_process
from .browser import Browser
from .readings import number
from .simulator import SimulatedDaemon
from .wait import wait_for

API, BACKUP, JOB, POSTGRES = (f"/system.slice/{name}.service" for name in ("api", "backup", "logrotate", "postgres"))
CART = Pod("shop", "cart")
FUNCTIONS = [{"name": "longest_match", "object": "/usr/lib/libz.so.1", "process": "tar:4711", "share": 0.61},
             {"name": "copy_page_to_iter", "object": "[kernel]", "process": "tar:4711", "share": 0.27}]


@dataclass
class Troubles:
    daemon: object
    step_us: int
    burst_us: int
    job_faults: float


def stage_troubles(cleanup, noise=0):
    """tar in backup.service halves the IPC of api.service for two minutes. Later a job has page faults on CPU 13 for
    200 ms and exits. With `noise`, the services' rates vary by that share. `cleanup` is an ExitStack."""
    dice = random.Random(1)
    loads = {API: ([0, 1, 2], 1.98, 2e6), POSTGRES: ([8, 9, 10, 11], 1.3, 5e6), CART.cgroup("app"): ([5, 6], 1.6, 1e6)}

    def work(cpus, ipc, misses, noise=0):
        factor = 1 + dice.uniform(-noise, noise)
        return {"cpus": cpus, "share": 1, "rates": {"cycles": 2e9, "instructions": ipc * 2e9 * factor ** 0.5,
                                                    "l3-misses": misses / factor ** 2}}

    def advance(seconds):
        for _ in range(seconds // 2 if noise else 1):
            for path, load in loads.items():
                daemon.add_cgroup(path, **work(*load, noise))
            daemon.advance(2 if noise else seconds)

    daemon = SimulatedDaemon(machines.sapphire_rapids(machines.layout(1, 8, 2)), before=CART.log_commands("app"),
                             cgroups={path: work(*load) for path, load in loads.items()})
    cleanup.enter_context(daemon)
    advance(150)
    step_us, usual = daemon.wall_us(), loads[API]
    daemon.add_cgroup(BACKUP)
    run_process(daemon, BACKUP, "tar:4711", **work([3, 4], 0.5, 3e7))
    loads[API] = ([0, 1, 2], 0.99, 6e6)
    advance(120)
    step = next(each for each in daemon.call("Incidents")["incidents"] if each["kind"] == "step")
    daemon.call("AttachHotspots", id=step["id"], hotspots={
        "event": "l3-misses", "cgroup": BACKUP, "service": "backup.service", "delay_seconds": 35, "seconds": 5,
        "samples": 2000, "lost": 0, "margin": 0.02, "precise": True, "notes": [], "functions": FUNCTIONS})
    run_process(daemon, BACKUP, "tar:4711")
    daemon.remove_cgroup(BACKUP)
    loads[API] = usual
    advance(100)

    burst_us = daemon.wall_us()
    daemon.add_cgroup(JOB)
    run_process(daemon, JOB, "gzip:812", [13], 1, {"page-faults": 2e6})
    daemon.advance(0.2)
    job_faults = daemon.truth("page-faults", cgroup=place_of(JOB, "gzip:812"))
    run_process(daemon, JOB, "gzip:812")
    daemon.remove_cgroup(JOB)
    advance(20)
    return Troubles(daemon, step_us, burst_us, job_faults)


def embedded_data(html):
    return json.loads(gzip.decompress(base64.b64decode(re.search(r'<script id="data"[^>]*>([^<]*)<', html)[1])))


@dataclass
class RankedRow:
    name: str
    amount: str
    note: str

    @property
    def count(self):
        return number(self.amount)


class ReportBrowser(Browser):
    def show(self, path, fragment="", width=1280, height=900, phone=False, **emulated):
        self.resize(width, height, phone)
        self.emulate(**emulated)
        self.open(path, fragment)
        self.path = path
        wait_for(lambda: self.complaints or self.evaluate("!document.getElementById('page').hidden"))
        self.assert_quiet()
        return self

    def assert_quiet(self):
        """The page has loaded nothing else, and the browser has not complained."""
        assert self.complaints == [] and self.requests == [self.path.as_uri()]

    def keep_picture(self, name):
        """PMUD_SCREENSHOTS names a folder to leave pictures in."""
        if folder := os.environ.get("PMUD_SCREENSHOTS"):
            self.screenshot(Path(folder) / f"{name}.png")

    def text(self, selector):
        return self.texts(selector)[0]

    @property
    def view(self):
        """The span in view, as (start_us, end_us)."""
        return tuple(self.evaluate("[view.start_us, view.end_us]"))

    @property
    def fragment(self):
        wait_for(lambda: self.evaluate("(location.hash || '#') === addressOf(view)"))
        return self.evaluate("location.hash")

    def finding(self, word):
        """The selector of the first finding that has the word in its headline."""
        index = next(index for index, text in enumerate(self.texts(".finding strong")) if word in text)
        return f"#findings > ol > li:nth-child({index + 1}) a"

    def ranking(self, by):
        rows = self.evaluate(f"""[...document.querySelectorAll('.ranking[data-by="{by}"] li')].map(
            row => ["bdi", ".amount", ".note"].map(part => row.querySelector(part).textContent))""")
        return [RankedRow(*row) for row in rows]

    def readout(self, series):
        return self.text(f"{chart(series)} .readout")

    def point(self, series, by, time_us, row=0, rows=1):
        """Where that moment and row are on the screen."""
        box, (start_us, end_us) = self.box(canvas(series, by)), self.view
        return (box["x"] + box["width"] * (time_us - start_us) / (end_us - start_us),
                box["y"] + box["height"] * (row + 0.5) / rows)

    def hover_text(self, series, *place):
        self.hover(*self.point(series, *place))
        return self.readout(series)

    def brightness(self, series, by, *place):
        """Of the canvas at that point, from 0 to 255."""
        x, y = self.point(series, by, *place)
        return self.evaluate(f"""{{ const canvas = document.querySelector({json.dumps(canvas(series, by))});
            const box = canvas.getBoundingClientRect(), copy = new OffscreenCanvas(1, 1).getContext("2d");
            copy.drawImage(canvas, -Math.floor(({x} - box.x) * canvas.width / box.width), -Math.floor({y} - box.y));
            const [red, green, blue] = copy.getImageData(0, 0, 1, 1).data; (red + green + blue) / 3; }}""")

    def overflowing(self):
        """The text of what is shown and reaches past the right edge."""
        return self.evaluate("""[...document.querySelectorAll("#page *")].filter(node => node.checkVisibility() &&
            !node.closest(".caption") && node.getBoundingClientRect().right > document.documentElement.clientWidth + 1)
            .map(node => node.textContent)""")


def chart(series):
    return f".chart[data-series={json.dumps(series)}]"


def canvas(series, by):
    return f'{chart(series)} .band[data-by="{by}"] canvas'
