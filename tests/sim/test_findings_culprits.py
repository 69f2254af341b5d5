"""The pods, processes and functions in a finding, with no configuration."""

import json
import re

import pytest

from harness import machines
from harness.archive import SavedFile, restart
from harness.attribution import Pod, run_process, set_switches
from harness.report import embedded_data
from harness.terminal import open_top
from harness.varlink import VarlinkError

API, BUILD = "/system.slice/api.service", "/system.slice/build.service"
FUNCTION = {"name": "rebuild_index", "object": "/usr/bin/load", "process": "load:9101", "share": 0.6}
HOTSPOTS = {"event": "l3-misses", "cgroup": BUILD, "service": "build.service", "delay_seconds": 36.0, "seconds": 5.0,
            "samples": 2000, "lost": 3, "margin": 0.022, "precise": False, "notes": ["It shared its counter."],
            "functions": [FUNCTION, {**FUNCTION, "name": "parse", "share": 0.3}]}


def work(misses, ipc=2):
    return {"cycles": 2e9, "instructions": ipc * 2e9, "l3-misses": misses}


def start(sim, cgroups=(API, BUILD), **options):
    return sim(machines.zen4(), "--interval", "1s", cgroups={path: {} for path in cgroups}, **options)


def why(daemon):
    return json.loads(daemon.pmctl("why", "--json").stdout)["findings"]


def said(daemon):
    return daemon.pmctl("why").stdout


def test_a_noisy_pod_is_named_with_its_process_and_the_pod_that_it_slows(sim, cleanup):
    noisy, victim = Pod("batch", "index-7d9f"), Pod("shop", "cart")
    daemon = start(sim, [noisy.cgroup("app"), victim.cgroup("web")],
                   before=noisy.log_commands("app") + victim.log_commands("web"))
    run_process(daemon, victim.cgroup("web"), "nginx:70", [0], 1, work(2e6))
    run_process(daemon, noisy.cgroup("app"), "steady:80", [2], 1, work(6e7))
    daemon.advance(120)
    run_process(daemon, noisy.cgroup("app"), "indexer:81", [1], 1, work(5e7))
    run_process(daemon, victim.cgroup("web"), "nginx:70", [0], 1, work(4e6, ipc=1))
    daemon.advance(60)

    step, = why(daemon)
    assert [(cause["service"], cause["pod"], cause["process"], cause["process_count"]) for cause in step["causes"]] == \
        [("batch/index-7d9f/app", "batch/index-7d9f", "indexer:81", 1)]
    assert [(each["service"], each["pod"], each["shares"]) for each in step["victims"]] == \
        [("shop/cart/web", "shop/cart", "l3")]
    assert "counted in batch/index-7d9f/app (process indexer:81)" in said(daemon)
    assert "cause: batch/index-7d9f/app (indexer:81); worse off: shop/cart/web" in daemon.log

    screen = cleanup.enter_context(open_top(daemon, "--view", "findings"))
    screen.expect(r"\[4 Findings\]", r"l3-misses .* rise .*batch/index-7d9f/app", r"process\s+indexer:81",
                  "shop/cart/web got slower")


def test_many_short_processes_of_one_name_are_named_together(sim):
    daemon = start(sim)
    run_process(daemon, BUILD, "make:10", [0], 0.5, work(1e6))
    daemon.advance(120)
    for pid in range(100, 125):
        run_process(daemon, BUILD, f"cc1:{pid}", [1], 1, work(2e8))
        daemon.advance(2)
        run_process(daemon, BUILD, f"cc1:{pid}")
    cause = why(daemon)[0]["causes"][0]
    assert cause["cgroup"] == BUILD and cause["process"].startswith("cc1:") and 12 <= cause["process_count"] <= 14
    assert f"and {cause['process_count'] - 1} more of that name" in said(daemon)


def test_a_process_that_only_took_over_from_another_is_not_blamed(sim):
    daemon = start(sim)
    run_process(daemon, BUILD, "worker:10", [0], 1, work(1e8))
    daemon.advance(120)
    run_process(daemon, BUILD, "worker:10")
    run_process(daemon, BUILD, "worker:11", [0], 1, work(1e8))
    run_process(daemon, BUILD, "tar:12", [1], 1, work(8e7))
    daemon.advance(60)
    assert why(daemon)[0]["causes"][0]["process"] == "tar:12"


def test_no_process_is_blamed_whose_past_was_not_counted(sim):
    daemon = start(sim, before=[["bpf_read_cost", 500]])
    run_process(daemon, BUILD, "steady:10", [0], 1, work(1e8))
    set_switches(daemon, 10_000, of_cgroups=0.01)
    daemon.advance(120)
    assert daemon.status()["attribution"]["detail"] == "cgroups"
    set_switches(daemon, 100)
    run_process(daemon, BUILD, "tar:12", [1], 1, work(8e7))
    daemon.advance(60)
    assert daemon.status()["attribution"]["detail"] == "processes"
    cause, = why(daemon)[0]["causes"]
    assert cause["cgroup"] == BUILD and "process" not in cause


@pytest.mark.parametrize("seconds", [22, 300])
@pytest.mark.parametrize("switches", [100, 20_000], ids=["counted", "too-costly"])
def test_a_storm_of_switches_keeps_its_cause_and_its_length_when_attribution_backs_off(sim, switches, seconds):
    daemon = start(sim, [API], before=[["bpf_read_cost", 500]])
    daemon.advance(120)
    daemon.add_cgroup(BUILD)
    run_process(daemon, BUILD, "ping:5", [1], 1, {"context-switches": 2e5})
    set_switches(daemon, switches)
    daemon.advance(seconds)
    assert (daemon.status()["attribution"]["detail"] == "none") == (switches > 100)
    run_process(daemon, BUILD, "ping:5")
    daemon.remove_cgroup(BUILD)
    set_switches(daemon, 100)
    daemon.advance(90)
    finding, = why(daemon)
    assert finding["causes"][0]["cgroup"] == BUILD and finding["seconds"] == pytest.approx(seconds, abs=8)
    assert ("from its first seconds" in said(daemon)) == (switches > 100 and finding["kind"] == "step")


def test_a_kernel_thread_is_named_and_followed_to_its_end(sim):
    daemon = start(sim)
    run_process(daemon, API, "api:70", [0], 1, work(2e6))
    daemon.advance(120)
    run_process(daemon, "/", "kswapd0:61", [1], 1, work(2e8))
    run_process(daemon, API, "api:70", [0], 1, work(4e6, ipc=1))
    daemon.advance(100)
    assert said(daemon).endswith("hotspots -e l3-misses -p 61\n")
    run_process(daemon, "/", "kswapd0:61")
    run_process(daemon, API, "api:70", [0], 1, work(2e6))
    daemon.advance(60)

    step, = why(daemon)
    cause, = step["causes"]
    assert (cause["cgroup"], cause["process"], cause["share"]) == ("/", "kswapd0:61", pytest.approx(0.99, abs=0.01))
    assert [victim["cgroup"] for victim in step["victims"]] == [API]
    assert step["seconds"] == pytest.approx(100, abs=2) and not step["lasting"]


@pytest.fixture
def stepped(sim):
    daemon = start(sim)
    daemon.advance(120)
    run_process(daemon, BUILD, "load:9101", [1], 1, work(2e8))
    daemon.advance(60)
    return daemon, why(daemon)[0]["id"]


def test_why_shows_the_functions_that_an_incident_was_given(stepped):
    daemon, step_id = stepped
    assert "hotspots -e" in said(daemon)
    daemon.call("AttachHotspots", id=step_id, hotspots=HOTSPOTS)
    run_process(daemon, BUILD, "load:9101")
    assert "hotspots -e" not in said(daemon)
    daemon.advance(60)
    assert why(daemon)[0]["hotspots"] == HOTSPOTS
    for words in ("build.service had its l3-misses 60% in rebuild_index (load, process load:9101), 30% in parse.",
                  "2,000 samples, with 3 lost", "2.2 points, and the event has skid.", "It shared its counter.\n"):
        assert words in said(daemon)


def test_functions_outlast_a_restart_and_are_in_a_saved_file_and_its_report(sim, tmp_path):
    daemon = sim(machines.zen4(), "--interval", "1s", "--history-dir", tmp_path / "history", cgroups={BUILD: {}})
    daemon.advance(120)
    run_process(daemon, BUILD, "load:9101", [1], 1, work(2e8))
    daemon.advance(60)
    run_process(daemon, BUILD, "load:9101")
    daemon.advance(60)
    daemon.call("AttachHotspots", id=why(daemon)[0]["id"], hotspots=HOTSPOTS)
    restart(daemon, down=30)
    daemon.advance(5)
    daemon.pmctl("save", "-o", tmp_path / "saved")
    saved = SavedFile(tmp_path / "saved")
    assert why(daemon)[0]["hotspots"] == why(saved)[0]["hotspots"] == HOTSPOTS
    assert "60% in rebuild_index" in json.dumps(embedded_data(saved.pmctl("report", "-o", "-").stdout))


def test_the_functions_of_the_burst_that_began_a_step_are_the_steps(stepped):
    daemon, step_id = stepped
    burst = next(each for each in daemon.call("Incidents")["incidents"] if each.get("part_of") == step_id)
    daemon.call("AttachHotspots", id=burst["id"], hotspots=HOTSPOTS)
    assert why(daemon)[0]["hotspots"] == HOTSPOTS


def test_functions_stay_text_and_bad_ones_change_nothing(stepped):
    daemon, step_id = stepped
    hostile = {**HOTSPOTS, "functions": [{**FUNCTION, "name": "\x1b[2J%n\n"}], "notes": ["", "\r"]}
    daemon.call("AttachHotspots", id=step_id, hotspots=hostile)
    for change, words in (({"functions": []}, "there must be"), ({"functions": [FUNCTION] * 11}, "at most 10"),
                          ({"functions": [{**FUNCTION, "share": 1.5}]}, "'share' is not a number from 0 to 1"),
                          ({"functions": [{**FUNCTION, "name": "\n" * 101}]}, "'name' is not text of a usable length"),
                          ({"notes": [None]}, "'notes' is not text"), ({"samples": 0}, "there must be"),
                          ({"event": None}, "'event'"), ({"margin": "0"}, "'margin'")):
        with pytest.raises(VarlinkError, match=words):
            daemon.call("AttachHotspots", id=step_id, hotspots={**HOTSPOTS, **change})
    for parameters, words in (({"id": 1, "hotspots": HOTSPOTS}, "no incident has the id 1"),
                              ({"id": step_id}, "an object"), ({"hotspots": HOTSPOTS}, "InvalidParameter")):
        with pytest.raises(VarlinkError, match=words):
            daemon.call("AttachHotspots", **parameters)
    text = said(daemon)
    assert r"60% in \x1b[2J%n\x0a (load" in text and not re.search(r"[\x00-\x09\x0b-\x1f]", text)
