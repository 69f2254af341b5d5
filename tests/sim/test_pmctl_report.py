"""What pmctl report says, against the simulator's truth. test_report_reading.py has the ways to move in the page."""

import json
import random
import re

import pytest

from harness import machines
from harness.archive import SavedFile, restart
from harness.attribution import BY_PERF, run_process
from harness.incident import BURST_RATE, BURST_SECONDS, service, stage_incident, stage_nested_services
from harness.readings import HOSTILE_CGROUP, HOSTILE_EVENT, number
from harness.report import ReportBrowser, chart, embedded_data, stage_troubles

SECOND = 10**6


@pytest.fixture(scope="module")
def browser():
    with ReportBrowser() as started:
        yield started


@pytest.fixture
def report(browser, tmp_path, request):
    """Writes a daemon's report and opens it."""
    def show(daemon, *arguments, **options):
        daemon.pmctl("report", "-o", tmp_path / "report.html", *arguments)
        return browser.show(tmp_path / "report.html", **options)

    yield show
    browser.keep_picture(request.node.name)
    browser.assert_quiet()


def said(text, before):
    """The number that follows those words."""
    return number(re.search(rf"{before} (~?[\d.]+[kMGT%]?)", text)[1])


@pytest.mark.once
def test_an_old_burst_is_on_the_first_screen_and_its_job_is_named_with_its_count(sim, report):
    """Only the burst's minute is left in memory, and postgres has more misses in that minute."""
    incident = stage_incident(sim, machines.sapphire_rapids(), cpu=6, before=120.3, after=1)
    daemon = incident.daemon
    daemon.remove_cgroup("/system.slice/backup.service")
    daemon.advance(20 * 60)
    page = report(daemon)
    assert "l3-misses had a burst on CPU 6" in page.text(".finding")
    page.click(".finding")
    culprit = page.ranking("cgroup")[0]
    assert (culprit.name, culprit.count) == ("backup.service", pytest.approx(BURST_RATE * BURST_SECONDS, rel=0.01))
    assert page.ranking("cpu")[0].name == "CPU 6"

    text = page.hover_text("l3-misses", "cpu", incident.start_us, 6, 8)
    assert text.startswith("1m from 12:02:00 UTC: CPU 6") and said(text, "peak") == pytest.approx(BURST_RATE, rel=0.02)
    page.click_at(*page.point("l3-misses", "machine", incident.start_us))
    assert page.ranking("cgroup")[0].name == "backup.service"


@pytest.mark.once
@pytest.mark.parametrize("is_saved", [False, True], ids=["daemon", "file"])
def test_a_burst_from_before_a_restart_has_its_samples_and_the_time_down_is_a_gap(sim, report, tmp_path, is_saved):
    source = daemon = sim(machines.skylake(), "--history-dir", tmp_path / "history", cgroups={"/job": service([1], 0)})
    daemon.advance(80.3)
    burst_us = daemon.wall_us()
    daemon.add_cgroup("/job", **service([1], BURST_RATE))
    daemon.advance(BURST_SECONDS)
    daemon.remove_cgroup("/job")
    daemon.advance(40)
    ended_us = restart(daemon, down=3 * 3600)
    daemon.advance(70)
    if is_saved:
        source = SavedFile(tmp_path / "saved.pmud")
        daemon.pmctl("save", "-o", source.path)
    page = report(source)
    assert "not measured: down" in page.hover_text("l3-misses", "cpu", ended_us + 3600 * SECOND, 1, 4)
    assert "(down)" in page.text("#unseen")
    page.click(page.finding("l3-misses had a burst"))
    culprit = page.ranking("cgroup")[0]
    assert (culprit.name, culprit.count) == ("/job", pytest.approx(BURST_RATE * BURST_SECONDS, rel=0.01))
    assert page.view[1] - page.view[0] < 3 * SECOND
    assert page.hover_text("l3-misses", "cpu", burst_us + 150_000, 1, 4).startswith("100ms from")


@pytest.mark.once
def test_one_cpus_ipc_that_halves_for_200_ms_is_seen_in_steps_of_a_second(sim, report):
    daemon = sim(machines.skylake(), "--interval", "100ms")
    daemon.advance(30)
    fall_us, usual = daemon.wall_us(), daemon.rate("instructions", 2)
    daemon.burst("instructions", usual / 2, 0.2, cpus=[2])
    daemon.advance(120)
    page = report(daemon)
    text = page.hover_text("ipc", "cpu", fall_us + 100_000, 2, 4)
    assert text.startswith("1s from")
    assert said(text, "low") == pytest.approx(usual / 2 / daemon.rate("cycles", 2), rel=0.01)
    fallen, calm = (page.brightness("ipc", "cpu", fall_us + seconds * SECOND, 2, 4) for seconds in (0.5, -9))
    assert fallen < calm - 40


@pytest.mark.once
def test_values_are_true_and_each_unit_has_one_spelling(sim, report):
    daemon = sim(machines.sapphire_rapids(), config="[daemon]\nprofiles = default, power, memory")
    daemon.advance(5)
    names = ["package-watts", "package-energy", "dram-bytes-per-second", "dram-read-bytes", "page-faults"]
    page, moment = report(daemon, fragment="#" + "&".join(f"open={name}" for name in names)), daemon.wall_us() - SECOND
    watts = daemon.rate("package-energy", 2) / 2**32
    for name in names[:2]:
        assert f"socket 1 {watts:.0f} W" in page.hover_text(name, "socket", moment, 1, 2)
    assert all("G B/s" in page.readout(name) for name in names[2:4])
    instructions, cycles = (sum(daemon.rate(name, cpu) for cpu in range(8)) for name in ("instructions", "cycles"))
    assert said(page.hover_text("ipc", "machine", moment), "machine") == pytest.approx(instructions / cycles, rel=0.005)
    assert all(page.evaluate("[...document.querySelectorAll('.chart summary span')].map(line => line.textContent)"))


@pytest.mark.once
def test_nested_services_are_in_one_share_only(sim, report):
    daemon = stage_nested_services(sim)
    rows = report(daemon).ranking("cgroup")
    counts = {row.name.split("/")[-1]: row.count for row in rows}
    assert (counts["checkpointer"], counts["postgres.service"]) == pytest.approx((8e6 * 4, 4e6 * 4), rel=0.03)
    assert sum(number(row.note.split()[0]) for row in rows) == pytest.approx(1, abs=0.005)


@pytest.mark.once
@pytest.mark.parametrize("config", ["", f"{BY_PERF}[cgroups]\nmatch = /*\nevents = l3-misses"], ids=["bpf", "perf"])
def test_with_multiplexing_no_service_has_more_than_the_machine(sim, report, config):
    daemon = sim(machines.skylake(), "--interval", "100ms", config=config, cgroups={"/job": service([1], 0)})
    daemon.rival(4)
    daemon.advance(5.05)
    daemon.add_cgroup("/job", **service([1], 4e9))
    daemon.advance(0.2)
    daemon.add_cgroup("/job", **service([1], 0))
    daemon.advance(3)
    page = report(daemon)
    job = next(row for row in page.ranking("cgroup") if row.name == "/job")
    assert job.amount.startswith("~") and job.count <= sum(row.count for row in page.ranking("cpu")) * 1.005


@pytest.mark.once
def test_gaps_and_estimates_are_not_measurements(sim, report):
    daemon = sim(machines.skylake(), "--interval", "100ms", config="[attribution]\nmode = off")
    daemon.advance(10)
    start_us = daemon.wall_us()
    daemon.call("Pause", duration_us=5 * SECOND)
    daemon.advance(10)
    daemon.rival(4, cpus=[1])
    daemon.advance(10)
    page = report(daemon)
    paused, shared = start_us + 2 * SECOND, start_us + 15 * SECOND
    assert "not measured: paused" in page.hover_text("l3-misses", "machine", paused)
    assert "CPU 3 not measured: paused" in page.hover_text("l3-misses", "cpu", paused, 3, 4)
    assert re.search(r"CPU 1 ~.*estimated from [45]\d% of the time", page.hover_text("l3-misses", "cpu", shared, 1, 4))
    assert "~" not in page.hover_text("l3-misses", "cpu", shared, 3, 4)
    steady = next(row for row in page.ranking("cpu") if row.name == "CPU 0")
    assert steady.amount[0] == "≥"
    assert number(steady.amount[1:]) == pytest.approx(25 * daemon.rate("l3-misses", 0), rel=0.02)
    assert page.text("#verdict").startswith("Nothing changed in what pmud could see")
    assert "(paused)" in page.text("#unseen") and "counting per cgroup is off" in page.text("#rankings")


@pytest.mark.once
def test_a_choice_of_events_and_cpus_hides_no_finding(sim, report):
    incident = stage_incident(sim, machines.skylake(), cpu=3, before=20.3, after=10)
    page = report(incident.daemon, "-e", "ipc", "--cpus", "0-1")
    assert "only the events ipc and the CPUs 0-1" in page.text("#limits") and page.texts(".chart summary b") == ["ipc"]
    page.click(page.finding("l3-misses had a burst on CPU 3"))
    assert sorted(row.name for row in page.ranking("cpu")) == ["CPU 0", "CPU 1"]


@pytest.mark.once
def test_the_rows_can_be_pods_or_processes_of_some_cgroups(cleanup, report):
    daemon = stage_troubles(cleanup).daemon
    page = report(daemon, "--by", "pod", "--since", "10s")
    assert page.texts(f"{chart('ipc')} .caption bdi") == ["shop/cart"]
    page = report(daemon, "--by", "process", "--cgroup", "backup.service", "-e", "l3-misses")
    assert page.texts(".caption bdi") == ["tar:4711"]
    assert {row.name for row in page.ranking("cgroup")} == {"backup.service", "The rest of the machine"}


@pytest.mark.once
def test_a_service_that_is_only_at_times_among_the_highest_has_at_least_its_count(sim, report):
    cgroups = {f"/{index}": {"cpus": [0], "share": 0.2 / index} for index in range(1, 6)}
    daemon = sim(machines.no_pmu(), "-e", "page-faults", config="[daemon]\nprofiles = none", cgroups=cgroups)
    daemon.advance(4)
    daemon.add_cgroup("/5", cpus=[0], share=0.4)
    daemon.advance(2)
    page = report(daemon, "--top", "2")
    truth = daemon.truth("page-faults", cgroup="/5")
    assert next(row for row in page.ranking("cgroup") if row.name == "/5").count == pytest.approx(truth, rel=0.05)
    page.click("#zoom-in")
    assert next(row for row in page.ranking("cgroup") if row.name == "/5").amount[0] == "≥"


@pytest.mark.once
def test_one_hot_cpu_of_512_can_be_pointed_at(sim, report):
    machine = machines.sparse_512()
    incident = stage_incident(sim, machine, cpu=machine.ids[301], before=6.3, after=2)
    page = report(incident.daemon, "-e", "l3-misses")
    assert f"CPU {incident.cpu} " in page.hover_text("l3-misses", "cpu", incident.start_us + 100_000, 303, 512)


@pytest.mark.once
def test_a_day_of_128_noisy_cpus_takes_under_5_mb_and_keeps_its_last_burst_fine(sim, report):
    """Steady rates would compress to nothing. The first hour is beyond the default range."""
    machine, dice = machines.sparse_512(128), random.Random(1)
    daemon = sim(machine, "--interval", "1m", config="[daemon]\nhistory_minutes = 48h\nhistory_memory = 256M")
    signals = "cycles", "instructions", "l3-misses", "dtlb-walks", "context-switches", "cpu-migrations", "page-faults"
    usual = {signal: daemon.rate(signal, 0) for signal in signals}
    for _ in range(100):
        for cpu in machine.ids:
            daemon.workload.rates[cpu].update({signal: usual[signal] * dice.uniform(0.7, 1.3) for signal in signals})
        daemon.set_rates("nothing", dict.fromkeys(machine.ids, 0))
        daemon.advance(900)
    burst_us = daemon.wall_us()
    daemon.burst("l3-misses", 4e9, 60, cpus=[machine.ids[77]])
    daemon.advance(600)
    page = report(daemon)
    assert page.path.stat().st_size < 5e6 and page.view == (daemon.wall_us() - 86400 * SECOND, daemon.wall_us())
    assert f"1m from 2025-06-03 13:00:00 UTC: CPU {machine.ids[77]} " in \
        page.hover_text("l3-misses", "cpu", burst_us, 77, 128)


@pytest.mark.once
def test_hostile_names_stay_text(sim, report):
    machine = machines.skylake()
    machine.name = "</script><script>window.owned=1</script>"
    daemon = sim(machine, "-e", f"l3-misses,cpu/event=0xc0,name={HOSTILE_EVENT}/", cgroups={HOSTILE_CGROUP: {}})
    daemon.advance(20)
    run_process(daemon, HOSTILE_CGROUP, "<img src=x>:7", [0], 1, {"l3-misses": 4e8})
    daemon.advance(0.3)
    run_process(daemon, HOSTILE_CGROUP, "<img src=x>:7")
    daemon.advance(10)
    page = report(daemon, fragment="#open=%3D1%2B1%3Cb%3E&from=<img>&to=&at=/&finding=x&event=<b>")
    assert machine.name in page.text("header") and page.text(f"{chart(HOSTILE_EVENT)}[open] b") == HOSTILE_EVENT
    page.click(".finding")
    assert "<img src=x onerror=window.owned=1>" in page.ranking("cgroup")[0].name
    assert page.ranking("process")[0].name == "<img src=x>:7"
    assert page.evaluate("[window.owned, document.images.length, document.scripts.length]") == [None, 0, 2]


@pytest.mark.once
def test_a_daemon_with_no_sample_yet_gives_a_page_that_says_so(sim, report):
    text = report(sim(machines.skylake())).text("main")
    assert "There is no sample" in text and "pmud could not see what happened" in text


def test_frames_of_all_lengths_follow_each_other_and_add_up_to_the_truth(cleanup):
    daemon = stage_troubles(cleanup).daemon
    daemon.advance(12 * 60 + 0.05)
    data = embedded_data(daemon.pmctl("report", "-o", "-", "-e", "page-faults,ipc").stdout)
    for sheet in data["sheets"]:
        frames = sheet["frames"]
        assert [frame["start_us"] for frame in frames[1:]] == [frame["end_us"] for frame in frames[:-1]]
        assert {round((frame["end_us"] - frame["start_us"]) / SECOND, 1) for frame in frames} >= {0.1, 1, 60}
        count = sum(frame["series"][0].get("total", sum(filter(None, frame["series"][0]["values"])))
                    * (frame["end_us"] - frame["start_us"]) / SECOND for frame in frames)
        assert count == pytest.approx(daemon.truth("page-faults"), rel=1e-3), sheet["by"]


def test_json_has_the_chosen_range_events_and_rollup(sim):
    daemon = sim(machines.zen4())
    daemon.advance(30)
    result = daemon.pmctl("report", "--json", "--since", "20s", "--until", "10s", "--by", "l3", "-e", "ipc")
    only, = json.loads(result.stdout)["ranges"]
    assert (only["start_us"], only["end_us"]) == (daemon.wall_us() - 20_000_000, daemon.wall_us() - 10_000_000)
    whole = only["places"]["whole"]
    assert [column["cpus"] for column in whole["columns"]] == ["0-1,4-5", "2-3,6-7"]
    assert [series["name"] for series in whole["series"]] == ["ipc"]
