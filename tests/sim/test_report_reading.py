"""One report, read by mouse, touch and keyboard: on a desk, on a phone, in the dark and on paper."""

import contextlib
import datetime
import json
import re

import pytest

from harness import machines
from harness.report import FUNCTIONS, ReportBrowser, chart, stage_troubles
from harness.wait import wait_for

pytestmark = pytest.mark.once

SECOND = 10**6


@pytest.fixture(scope="module")
def troubles(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        staged = stage_troubles(stack)
        staged.path = tmp_path_factory.mktemp("report") / "report.html"
        staged.daemon.pmctl("report", "-o", staged.path)
        staged.why = " ".join(staged.daemon.pmctl("why").stdout.split())
    return staged


@pytest.fixture(scope="module")
def browser():
    with ReportBrowser() as started:
        yield started


@pytest.fixture
def show(browser, troubles, request):
    yield lambda **options: browser.show(troubles.path, **options)
    browser.keep_picture(request.node.name)
    browser.assert_quiet()


def length_of(page):
    start_us, end_us = page.view
    return end_us - start_us


def leaders(page):
    return [page.ranking(by)[0].name for by in ("cgroup", "process", "cpu")]


def test_it_opens_with_the_words_of_why_and_few_charts(show, troubles):
    page = show()
    sentences = page.texts("#findings > ol .story > *")
    assert len(page.texts("#findings > ol .finding")) == 2 and all(sentence in troubles.why for sentence in sentences)
    assert page.texts(".chart[open] > summary b") == ["l3-misses", "page-faults", "ipc"]


def test_a_step_shows_its_cause_its_functions_and_its_victim_beside_the_charts(show, troubles):
    page = show()
    page.click(page.finding("l3-misses rose"))
    assert page.view[0] < troubles.step_us < troubles.step_us + 120 * SECOND < page.view[1] < troubles.burst_us
    assert leaders(page)[:2] == ["backup.service", "tar:4711"] and page.ranking("pod")[0].name == "shop/cart"
    assert {row.name for row in page.ranking("cpu")[:2]} == {"CPU 3", "CPU 4"}
    assert [row.name for row in page.ranking("function")] == [function["name"] for function in FUNCTIONS]
    for selector in ("#who li", f"{chart('l3-misses')} .plot", f"{chart('ipc')} .plot"):
        assert 0 < page.evaluate(f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().bottom") < 900

    page.click_at(*page.point("ipc", "machine", troubles.step_us + 60 * SECOND))
    page.press("Escape")
    victim = page.ranking("cgroup")[0]
    assert (victim.name, victim.amount) == ("api.service", "0.990") and "before 1.98" in victim.note


def test_a_burst_is_shown_sample_by_sample_and_its_job_has_its_count(show, troubles):
    page = show()
    whole = page.view
    page.click(page.finding("page-faults"))
    assert length_of(page) < 3 * SECOND and leaders(page) == ["logrotate.service", "gzip:812", "CPU 13"]
    for by in ("cgroup", "process"):
        assert page.ranking(by)[0].count == pytest.approx(troubles.job_faults, rel=0.01)
    assert "100ms from 12:06:10.100 UTC: CPU 13 2.00M/s" in \
        page.hover_text("page-faults", "cpu", troubles.burst_us + 150_000, 13, 16)
    assert page.readout("ipc").startswith("100ms from 12:06:10.100")
    page.evaluate("history.back()")
    wait_for(lambda: page.view == whole)


def test_a_click_beside_a_spike_ranks_by_its_event(show, troubles):
    page = show()
    x, y = page.point("page-faults", "machine", troubles.burst_us)
    page.click_at(x + 4, y)
    assert page.evaluate("byId('rank-by').value") == "page-faults"
    assert leaders(page) == ["logrotate.service", "gzip:812", "CPU 13"]
    assert 0 < page.evaluate("document.querySelector('#who li').getBoundingClientRect().top") < 900


def test_the_mouse_zooms_and_pans_all_charts_and_the_address_keeps_the_view(show, troubles):
    page = show()
    whole, start_us = page.view, troubles.step_us
    page.drag(*(page.point("ipc", "cpu", start_us + seconds * SECOND) for seconds in (0, 60)))
    assert page.view == pytest.approx((start_us, start_us + 60 * SECOND), abs=SECOND)
    assert len(set(page.texts(".chart[open] .axis"))) == 1
    page.drag(*(page.point("ipc", "cpu", start_us + seconds * SECOND) for seconds in (10, 40)), keys=["Shift"])
    assert page.view == pytest.approx((start_us - 30 * SECOND, start_us + 30 * SECOND), abs=SECOND)

    point = page.point("l3-misses", "machine", start_us + 10 * SECOND)
    page.wheel(*point, -100, keys=["Control"])
    assert length_of(page) < 45 * SECOND
    assert page.point("l3-misses", "machine", start_us + 10 * SECOND)[0] == pytest.approx(point[0], abs=1)
    page.click_at(*point)
    shorter = length_of(page)
    page.wheel(*point, -100)
    assert length_of(page) < shorter

    page.click("#local")
    page.click(f"{chart('ipc')} summary")
    view, texts = page.view, page.texts("#who, .chart[open] > summary, #shown")
    page = show(fragment=page.fragment)
    assert page.view == pytest.approx(view, abs=1000) and page.texts("#who, .chart[open] > summary, #shown") == texts
    page.click("#zoom-all")
    assert page.view == whole


def test_the_keyboard_reaches_everything_and_is_never_trapped(show):
    page = show()
    page.press("Tab", "Tab", "Enter")
    assert page.evaluate("document.activeElement.ariaLabel") == "Chart of page-faults"
    (start_us, _), length_us = page.view, length_of(page)
    page.press("ArrowRight")
    assert page.view[0] == pytest.approx(start_us + length_us / 4, abs=10)
    page.press("-", "-", "+")
    assert length_of(page) == pytest.approx(2 * length_us, abs=10)
    page.press("0", "Enter")
    assert leaders(page)[0] == "logrotate.service" and page.text("#who-time").startswith("100ms")
    picked = page.text("#who-time")
    page.press(",")
    assert page.text("#who-time") < picked
    page.press(".", "Escape")
    assert page.text("#who-title") == "In the whole range"

    stops = []
    while "What was counted, and how" not in stops:
        page.press("Tab")
        stops.append(page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.innerText"))
        assert len(stops) < 30, stops
        if stops[-1] == "More charts":
            page.press("Enter", "Tab", "Enter")
            assert page.evaluate("document.activeElement.parentNode.querySelectorAll('canvas').length") > 1
    assert {"Chart of ipc", "Clear", "More charts"} <= set(stops)


@pytest.mark.parametrize("width", [320, 375, 412])
def test_on_a_phone_the_burst_is_drawn_and_a_tap_beside_it_names_its_service(show, troubles, width):
    page = show(width=width, height=640, phone=True)
    burst = page.brightness("page-faults", "cpu", troubles.burst_us + 100_000, 13, 16)
    assert burst < 130 < 220 < page.brightness("page-faults", "cpu", troubles.burst_us + 100_000, 12, 16)
    x, y = page.point("page-faults", "machine", troubles.burst_us)
    page.touch([(x - 10, y)])
    assert re.search(r"logrotate.service peak [\d.]+M/s · CPU 13", page.readout("page-faults"))
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    page.settle()
    assert page.overflowing() == [] and page.evaluate("document.documentElement.scrollWidth") == width


def test_fingers_pinch_and_pan_a_chart_and_still_scroll_the_page(show, troubles):
    page = show(width=320, height=640, phone=True)
    whole_us = length_of(page)
    x, y = page.point("l3-misses", "cpu", troubles.step_us + 45 * SECOND)
    page.touch(*([(x + side * apart, y) for apart in (20, 40, 60, 80)] for side in (-1, 1)))
    assert length_of(page) == pytest.approx(whole_us / 4, rel=0.05) and page.evaluate("visualViewport.scale") == 1
    start_us, width = page.view[0], page.box(f"{chart('l3-misses')} .plot")["width"]
    x, y = page.point("l3-misses", "cpu", troubles.step_us + 45 * SECOND)
    page.touch([(x - moved, y) for moved in (0, 30, 60, 90)])
    assert page.view[0] - start_us == pytest.approx(length_of(page) * 90 / width, rel=0.05)
    view, scrolled = page.view, page.evaluate("scrollY")
    page.touch([(x, y - moved) for moved in (0, 40, 80, 120)])
    wait_for(lambda: page.evaluate("scrollY") > scrolled + 50)
    assert page.view == view


def test_in_the_dark_the_page_is_dark_and_a_burst_is_bright(show, troubles):
    page = show(scheme="dark")
    assert max(map(int, re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor")))) < 40
    assert page.brightness("page-faults", "cpu", troubles.burst_us + 100_000, 12, 16) < 50 < 150 < \
        page.brightness("page-faults", "cpu", troubles.burst_us + 100_000, 13, 16)


def test_on_a4_nothing_is_cut_and_the_colours_are_those_for_paper(show, troubles):
    page = show(scheme="dark")
    page.click(page.finding("l3-misses rose"))
    page.evaluate("""addEventListener("beforeprint", () => window.printed =
        [...document.querySelector("canvas.heat").getContext("2d").getImageData(0, 0, 1, 1).data])""")
    assert 2 <= len(re.findall(rb"/Type /Page\b", page.print_a4())) <= 3 and min(page.evaluate("printed")) > 200
    # What is left of A4 within the margins.
    page.resize(688, 1017)
    page.emulate(media="print")
    page.settle()
    assert page.overflowing() == []
    assert page.evaluate("getComputedStyle(document.querySelector('.ramp')).printColorAdjust") == "exact"


def test_the_hour_that_comes_twice_is_told_apart(sim, browser, tmp_path):
    daemon = sim(machines.no_pmu(), "--interval", "1m")
    start = datetime.datetime(2025, 10, 26, 0, 30, tzinfo=datetime.timezone.utc)
    daemon.step_wall_clock(start.timestamp() - daemon.wall_us() / SECOND)
    daemon.advance(3600)
    daemon.pmctl("report", "-o", tmp_path / "report.html", "--since", "1h")
    page = browser.show(tmp_path / "report.html", zone="Europe/Berlin")
    page.click("#local")
    assert page.text("#shown") == "2025-10-26 02:30:00 +02:00 to 02:30:00 +01:00"
    assert {"02:50 +02:00", "02:10 +01:00"} <= set(page.texts(".chart[open] .axis span"))
