"""pmctl report in headless Chromium. PMUD_SCREENSHOTS names a folder to leave pictures of the pages in."""

import json
import os
import re
from pathlib import Path

import pytest

from harness import machines
from harness.browser import Browser
from harness.incident import BURST_RATE, NESTED_SHARES, stage_incident, stage_nested_services
from harness.readings import HOSTILE_CGROUP, HOSTILE_EVENT, number

# As in charts.js.
GUTTER = 58


@pytest.fixture(scope="module")
def browser():
    with Browser() as started:
        yield started


@pytest.fixture
def report(browser, tmp_path, request, cleanup):
    """Writes a daemon's report and opens it. The page must load nothing else, and the browser must not complain."""
    path = tmp_path / "report.html"

    def show(daemon, *arguments):
        daemon.pmctl("report", "-o", path, *arguments)
        browser.open(path)
        if folder := os.environ.get("PMUD_SCREENSHOTS"):
            browser.resize(1280, browser.evaluate("document.body.scrollHeight"))
            browser.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
            browser.screenshot(Path(folder) / f"{request.node.name}.png")
            browser.resize(1280, 900)
        cleanup.callback(check)
        return browser

    def check():
        assert browser.complaints == [] and browser.requests == [path.as_uri()]
    return show


def point(page, by, series, time_us, row=0):
    """Where that moment and row are on the screen."""
    part = {"machine": "machine", "cgroup": "services", "socket": "uncore"}.get(by, "places")
    grid = page.evaluate(f"(({{start_us, step_us, bins, columns}}) => [start_us, step_us, bins, columns.length])"
                         f"(view.range.{part}.steps)")
    start_us, step_us, bins, rows = grid
    box = page.box(f'.strip[data-by="{by}"][data-series="{series}"] canvas')
    return (box["x"] + GUTTER + (box["width"] - GUTTER) * ((time_us - start_us) // step_us + 0.5) / bins,
            box["y"] + box["height"] * (row + 0.5) / rows)


def tip(page, *place):
    page.hover(*point(page, *place))
    return page.texts("#tip:not([hidden])")[0]


def colour(page, *place):
    x, y = point(page, *place)
    return page.evaluate(f"""{{ const canvas = document.elementFromPoint({x}, {y});
        const box = canvas.getBoundingClientRect(), copy = new OffscreenCanvas(1, 1).getContext("2d");
        copy.drawImage(canvas, -Math.floor({x} - box.x), -Math.floor({y} - box.y));
        [...copy.getImageData(0, 0, 1, 1).data]; }}""")


def rows(page, table):
    return [text.split("\t") for text in page.texts(f"#{table} tbody tr")]


@pytest.mark.once
def test_the_page_tells_the_incident(sim, report):
    incident = stage_incident(sim, machines.sapphire_rapids(), cpu=6, before=120.3, after=300,
                              profiles="default, power")
    daemon, during = incident.daemon, incident.start_us + 100_000
    page = report(daemon)
    assert "Sapphire Rapids (simulated) (GenuineIntel-6-8F-8), 8 CPUs, 2 sockets" in page.texts("header")[0]
    burst, = rows(page, "bursts")
    assert burst[:3] == ["2025-06-02 12:02:00", "l3-misses", "1 s"] and burst[5:] == ["80.0M", "6", "backup.service"]

    text = tip(page, "cpu", "l3-misses", during, 6)
    assert "CPU 6" in text and "from 2025-06-02 12:02:00 UTC" in text
    assert number(re.search(r"peak (\S+)/s", text)[1]) == pytest.approx(BURST_RATE, rel=0.02)
    walks = number(re.search(r"mean (\S+)/s", tip(page, "cpu", "dtlb-walks", during, 5))[1])
    assert walks == pytest.approx(daemon.rate("dtlb-walks", 5), rel=0.005)
    instructions, cycles = (sum(daemon.rate(name, cpu) for cpu in range(8)) for name in ("instructions", "cycles"))
    assert f"mean {instructions / cycles:.2f}" in tip(page, "machine", "ipc", during)
    assert f"mean {daemon.rate('package-energy', 2) / 2**32:.0f} W" in tip(page, "socket", "package-watts", during, 1)
    assert colour(page, "cpu", "l3-misses", during, 6)[1] < 99 < 200 < colour(page, "cpu", "l3-misses", during, 5)[1]

    ranking = rows(page, "services")
    assert [row[0] for row in ranking] == ["postgres.service", "nginx.service", "backup.service"]
    page.click("#bursts tbody tr")
    assert rows(page, "places")[0][0] == "6" and rows(page, "services")[0][0] == "backup.service"
    page.click("#unpick")
    assert rows(page, "services") == ranking
    page.click_at(*point(page, "machine", "l3-misses", during))
    assert rows(page, "places")[0][0] == "6"

    page.click("#places th:nth-child(2)")
    ipcs = [number(row[1]) for row in rows(page, "places")]
    assert ipcs == sorted(ipcs, reverse=True)
    page.click("summary")
    assert "CPU 0" in tip(page, "cpu", "page-faults", during, 0)


@pytest.mark.once
def test_nested_services_are_in_one_share_only(sim, report):
    shares = {row[0].split("/")[-1]: number(row[4]) for row in rows(report(stage_nested_services(sim)), "services")}
    assert list(shares) == list(NESTED_SHARES) and shares == pytest.approx(NESTED_SHARES, abs=0.001)


@pytest.mark.once
def test_gaps_and_estimates_are_not_measurements(sim, report):
    daemon = sim(machines.skylake(), "--interval", "100ms")
    daemon.advance(10)
    start_us = daemon.wall_us()
    daemon.call("Pause", duration_us=5_000_000)
    daemon.advance(10)
    daemon.rival(4, cpus=[1])
    daemon.advance(10)
    page = report(daemon)
    paused, shared = start_us + 2_000_000, start_us + 15_000_000
    assert "not measured: paused" in tip(page, "machine", "l3-misses", paused)
    assert "not measured: paused" in tip(page, "cpu", "l3-misses", paused, 3)
    assert re.search(r"mean ~.*estimated from [45]\d% of the time", tip(page, "cpu", "l3-misses", shared, 1), re.S)
    assert "~" not in tip(page, "cpu", "l3-misses", shared, 0)
    assert "counting per cgroup is off" in page.texts("main")[0]


@pytest.mark.once
def test_a_long_history_has_its_last_minutes_in_detail(sim, report):
    daemon = sim(machines.no_pmu(), "--interval", "1s")
    daemon.advance(3 * 3600)
    page = report(daemon)
    assert page.texts(".notice") == daemon.status()["notices"]
    assert page.texts("nav button")[:2] == ["Last 15 min", "Last 3 h"] and "14:45:00 to" in page.texts("header")[0]
    page.click("nav button:nth-child(2)")
    assert "12:00:00 to" in page.texts("header")[0]
    assert "mean " in tip(page, "cpu", "context-switches", daemon.wall_us() - 2 * 3600 * 10**6, 1)
    assert ["l3-misses", "unsupported"] in [row[:2] for row in rows(page, "counted")]


@pytest.mark.once
def test_one_hot_cpu_of_512_can_be_pointed_at(sim, report, tmp_path):
    machine = machines.sparse_512()
    incident = stage_incident(sim, machine, cpu=machine.ids[301], before=20.3, after=25)
    page = report(incident.daemon)
    assert f"CPU {incident.cpu}\n" in tip(page, "cpu", "l3-misses", incident.start_us + 100_000, 303)
    assert (tmp_path / "report.html").stat().st_size < 5 << 20


@pytest.mark.once
def test_hostile_names_stay_text(sim, report):
    machine = machines.skylake()
    machine.name = "</script><script>window.owned=1</script>"
    daemon = sim(machine, "-e", f"cpu/event=0xc0,name={HOSTILE_EVENT}/", config="[cgroups]\nmatch = /*",
                 cgroups={HOSTILE_CGROUP: {"cpus": [0], "share": 1}})
    daemon.advance(5)
    page = report(daemon)
    moment = daemon.wall_us() - 2_000_000
    assert machine.name in page.texts("header")[0]
    assert "<img src=x onerror=window.owned=1>" in rows(page, "services")[0][0]
    assert "<img src=x" in tip(page, "cgroup", "l3-misses", moment)
    assert tip(page, "cpu", HOSTILE_EVENT, moment).startswith(HOSTILE_EVENT)
    assert page.evaluate("[window.owned, document.images.length, document.scripts.length]") == [None, 0, 2]


@pytest.mark.once
def test_a_daemon_with_no_sample_yet_gives_a_page_that_says_so(sim, report):
    assert "There is no sample" in report(sim(machines.skylake())).texts("main")[0]


def test_json_has_the_chosen_range_events_and_rollup(sim):
    daemon = sim(machines.zen4())
    daemon.advance(30)
    result = daemon.pmctl("report", "--json", "--since", "20s", "--until", "10s", "--by", "l3", "-e", "ipc")
    only, = json.loads(result.stdout)["ranges"]
    assert (only["start_us"], only["end_us"]) == (daemon.wall_us() - 20_000_000, daemon.wall_us() - 10_000_000)
    whole = only["places"]["whole"]
    assert [column["cpus"] for column in whole["columns"]] == ["0-1,4-5", "2-3,6-7"]
    assert [series["name"] for series in whole["series"]] == ["ipc"]


def test_no_name_can_end_the_pages_data(sim):
    daemon = sim(machines.skylake(), config="[daemon]\nprofiles = default, power\n[cgroups]\nmatch = /*",
                 cgroups={HOSTILE_CGROUP: {"cpus": [0], "share": 1}})
    daemon.advance(3)
    daemon.call("Pause", duration_us=1_000_000)
    daemon.advance(3)
    embedded = re.search(r'<script id="data"[^>]*>([^<]*)</script>', daemon.pmctl("report", "-o", "-").stdout)[1]
    column, = json.loads(embedded)["ranges"][0]["services"]["steps"]["columns"]
    assert column["id"].endswith(HOSTILE_CGROUP.split("~")[1])
