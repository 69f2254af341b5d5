"""What the daemon finds and `pmctl why` says, against the simulator's truth."""

import json
import re

import pytest

from harness import machines
from harness.incident import stage_incident
from harness.readings import HOSTILE_CGROUP

CONFIG = """
    [daemon]
    interval = {interval}
    [cgroups]
    match = {match}
    events = cycles, instructions, l3-misses
    """
API, BACKUP, WEB = (f"/system.slice/{name}.service" for name in ("api", "backup", "web"))
UTC = {"TZ": "UTC"}


def service(cpus, ipc=1.98, misses=2e6, share=1):
    return {"cpus": cpus, "share": share, "rates": {"cycles": 2e9, "instructions": ipc * 2e9, "l3-misses": misses}}


def start(sim, cgroups, interval="1s", match="/system.slice/*.service", machine=None, mode="auto"):
    """Zen 4 has the L3s 0, 1, 4, 5 and 2, 3, 6, 7, and CPUs 0 and 4 are one core."""
    config = CONFIG.format(interval=interval, match=match) + f"[attribution]\n    mode = {mode}\n"
    return sim(machine or machines.zen4(), config=config, cgroups=cgroups)


def why(daemon, *arguments):
    return json.loads(daemon.pmctl("why", *arguments, "--json").stdout)["findings"]


def said(daemon, *arguments):
    return daemon.pmctl("why", *arguments, env=UTC).stdout


def incidents(daemon, **parameters):
    return daemon.call("Incidents", **parameters)["incidents"]


def counted(daemon):
    metrics = daemon.scrape()
    return {(kind, event): count for kind in ("burst", "step")
            for event, count in metrics.by("event", "pmu_incidents_total", kind=kind).items() if count}


def machine_rate(daemon, signal):
    before = daemon.truth(signal)
    daemon.advance(1)
    return daemon.truth(signal) - before


def test_a_neighbour_that_halves_a_services_ipc_for_20_minutes_is_named(sim):
    """The victim's own misses rise by more than the neighbour has."""
    daemon = start(sim, {API: service([0]), WEB: service([2])})
    daemon.advance(300)
    usual = machine_rate(daemon, "l3-misses")
    start_us = daemon.wall_us()
    daemon.add_cgroup(BACKUP, **service([1], ipc=0.4, misses=daemon.rate("l3-misses", 1) + 0.2 * usual))
    daemon.add_cgroup(API, **service([0], ipc=0.99, misses=2e6 + 0.5 * usual))
    daemon.advance(45)
    ongoing, = why(daemon)
    assert ongoing["ongoing"] and said(daemon).endswith(f"hotspots -e l3-misses --cgroup {BACKUP}\n")
    daemon.advance(20 * 60 - 45)
    daemon.remove_cgroup(BACKUP)
    daemon.add_cgroup(API, **service([0]))
    daemon.advance(25 * 60)

    step, = why(daemon)
    assert (step["id"], step["kind"], step["event"], step["ongoing"]) == (ongoing["id"], "step", "l3-misses", False)
    assert abs(step["start_us"] - start_us) < 1.1e6 and step["seconds"] == pytest.approx(1200, abs=2)
    assert step["repeats"] == 0 and all(each.get("part_of", each["id"]) == step["id"] for each in incidents(daemon))
    assert step["levels"]["after"] / step["levels"]["before"] == pytest.approx(1.7, rel=0.01)
    assert [(cause["cgroup"], cause["started"]) for cause in step["causes"]] == [(BACKUP, True)]
    victim, = step["victims"]
    assert (victim["cgroup"], victim["metric"], victim["shares"]) == (API, "ipc", "l3")
    assert (victim["before"], victim["after"]) == pytest.approx((1.98, 0.99), rel=1e-3)

    text = said(daemon, "--at", "12:15")
    assert re.match(r"At .*12:05:0[01], for 20m: l3-misses rose by 70% on the machine", text), text
    for words in ("was counted in backup.service (process backup:", "), which had just started",
                  "its ipc fell from 1.98 to 0.990",
                  "It shares an L3 with backup.service", "a coincidence in time, not proof"):
        assert words in text
    next_command = text.splitlines()[-1].split()
    assert "api.service" in daemon.pmctl(*next_command[next_command.index("diff"):], env=UTC).stdout
    assert counted(daemon) == {("step", "l3-misses"): 1}
    assert daemon.log.count("see 'pmctl why'") == 1
    assert re.search(r"took the machine from [\d.]+M/s to [\d.]+M/s", daemon.log)
    assert re.search(r"cause: backup.service \(backup:\d+\); worse off: api.service", daemon.log)

    report = json.loads(daemon.pmctl("report", "--json", "-o", "-").stdout)
    assert [finding["id"] for finding in report["ranges"][-1]["findings"]] == [step["id"]]


@pytest.mark.parametrize("cpu, shares, words", [(4, "core", "It shares a core with"), (3, "nothing", "may be chance")])
@pytest.mark.parametrize("mode", ["bpf", "perf"])
def test_a_victim_is_placed_beside_the_cause(sim, cpu, shares, words, mode):
    daemon = start(sim, {API: service([0]), BACKUP: service([cpu], share=0.01)}, mode=mode)
    daemon.advance(90)
    daemon.add_cgroup(BACKUP, **service([cpu], misses=4e7))
    daemon.add_cgroup(API, **service([0], ipc=1))
    daemon.advance(60)
    step, = why(daemon)
    assert step["causes"][0]["cpus"] == step["cpus"] == str(cpu) and step["victims"][0]["shares"] == shares
    assert words in said(daemon)


def test_a_service_that_slows_down_alone_has_nobody_else_blamed(sim):
    daemon = start(sim, {API: service([0]), WEB: service([1])})
    daemon.advance(90)
    daemon.add_cgroup(API, **service([0], ipc=1.2))
    daemon.advance(3700)
    step, = why(daemon, "--since", "2h")
    assert (step["event"], step["cgroup"], step["victims"], step["lasting"]) == ("ipc", API, [], True)
    assert "ipc fell by 39% in api.service" in said(daemon, "--since", "2h")


def test_a_burst_keeps_its_culprit_after_that_has_gone(sim):
    incident = stage_incident(sim, machines.sapphire_rapids(), cpu=6, before=20.03, after=10)
    daemon = incident.daemon
    daemon.remove_cgroup(BACKUP)
    daemon.step_wall_clock(3600)
    daemon.advance(5)
    burst, = why(daemon)
    assert (burst["kind"], burst["event"], burst["cpus"], burst["victims"]) == ("burst", "l3-misses", "6", [])
    assert burst["causes"][0]["cgroup"] == BACKUP and burst["causes"][0]["share"] == pytest.approx(1, abs=0.01)
    assert 0 <= incident.start_us + 3600e6 - burst["start_us"] < 100_000
    assert counted(daemon) == {("burst", "l3-misses"): 1}
    assert re.search(r"\nNext: pmctl .*top --at 13:00:20\.\d{3}\n$", said(daemon))


@pytest.mark.parametrize("offset", range(5))
def test_a_step_is_found_once_wherever_it_falls_and_so_is_a_larger_one_a_minute_later(sim, offset):
    daemon = start(sim, {API: service([0]), WEB: service([2])})
    daemon.advance(120 + offset)
    daemon.add_cgroup(API, **service([0], misses=4e7))
    daemon.advance(60)
    daemon.add_cgroup(WEB, **service([2], misses=4e8))
    daemon.advance(120)
    assert sorted((step["kind"], step["causes"][0]["cgroup"]) for step in why(daemon)) == [("step", API), ("step", WEB)]


def test_events_that_burst_together_are_one_finding(sim):
    daemon = start(sim, {API: service([0], share=0.01)})
    daemon.advance(20)
    daemon.add_cgroup(API, [0], 1, {"l3-misses": 4e8, "dtlb-walks": 2e7})
    daemon.advance(6)
    assert {(each["event"], each["ongoing"]) for each in incidents(daemon)} >= {("l3-misses", True)}
    daemon.add_cgroup(API, **service([0], share=0.01))
    daemon.advance(10)
    burst, = why(daemon)
    assert burst["event"] == "l3-misses" and "dtlb-walks" in burst["with"] and not burst["ongoing"]


def test_what_keeps_happening_becomes_routine_until_it_grows(sim):
    daemon = sim(machines.no_pmu(), "--interval", "1s")
    for _ in range(40):
        daemon.advance(59)
        daemon.burst("page-faults", 1e5, 1, cpus=[1])
    daemon.advance(10)
    assert len(why(daemon)) == 2 == counted(daemon)["burst", "page-faults"] and len(incidents(daemon)) < 30
    assert said(daemon, "--since", "10m").startswith("Nothing unusual happened")
    assert "This is routine" in said(daemon, "--at", "5m")
    assert len(json.loads(daemon.pmctl("history", "--bursts", "--since", "3m", "--json").stdout)) == 3
    daemon.burst("page-faults", 1e6, 1, cpus=[1])
    daemon.advance(10)
    assert len(why(daemon, "--since", "10m")) == 1


def test_the_log_takes_ten_at_once_and_then_one_a_minute(sim):
    daemon = sim(machines.no_pmu(), "--interval", "1s", "-e", "page-faults")
    daemon.set_rate("page-faults", 0)
    daemon.advance(120)
    for power in range(14):
        daemon.burst("page-faults", 200 * 3**power, 1, cpus=[1])
        daemon.advance(2)
    daemon.advance(10)
    assert counted(daemon) == {("burst", "page-faults"): 14} and daemon.log.count("a burst of") == 10
    daemon.advance(200)
    daemon.burst("page-faults", 1e10, 1, cpus=[1])
    daemon.advance(10)
    assert daemon.log.count("a burst of") == 11 and "4 more were not logged" in daemon.log


def test_pauses_reloads_hotplug_rivals_and_new_services_are_no_findings(sim):
    daemon = start(sim, {API: service([0, 1], share=0.5)}, machine=machines.skylake())
    rival = []
    for trouble in (lambda: daemon.call("Pause", duration_us=100_000_000), lambda: None, lambda: daemon.call("Reload"),
                    lambda: daemon.offline(1, 2, 3), lambda: daemon.online(1, 2, 3),
                    lambda: rival.append(daemon.rival(4)), lambda: rival[0].close(),
                    lambda: daemon.add_cgroup(WEB, [2, 3], 0.9), lambda: daemon.remove_cgroup(WEB),
                    lambda: daemon.stall(40), lambda: daemon.suspend(300)):
        daemon.advance(120.3)
        trouble()
    daemon.advance(120)
    assert incidents(daemon) == []
    text = said(daemon)
    assert text.startswith("Nothing changed in what pmud could see")
    assert re.search(r"could not see anything .*12:02:00.*12:0(3:[45]\d|4:00) \(paused\)", text), text


def test_it_says_whether_nothing_changed_or_it_could_not_see(sim):
    daemon = start(sim, {API: service([0])})
    daemon.advance(120)
    assert re.fullmatch(r"Nothing changed from .* to .*\.\nNext: pmctl .*top --since \S+\n", said(daemon))
    daemon.call("Pause")
    daemon.advance(60)
    assert said(daemon, "--since", "30s").startswith("pmud could not see what happened")

    blind = sim(machines.no_pmu())
    blind.advance(20)
    text = said(blind, "--since", "1h")
    for words in "The history begins at", "too soon to see a lasting change", "It cannot see cycles":
        assert words in text


def test_a_hostile_culprit_stays_text_and_one_word(sim):
    daemon = start(sim, {HOSTILE_CGROUP: service([0], share=0.01)}, match="/*")
    daemon.advance(20)
    daemon.add_cgroup(HOSTILE_CGROUP, **service([0], misses=4e8))
    daemon.advance(8)
    text = daemon.pmctl("why", env={"LC_ALL": "C.UTF-8"}).stdout
    assert "%s%n日本" in text and not re.search(r"[\x00-\x09\x0b-\x1f\u202e]", text)
    assert re.search(r"--cgroup '.*'\n$", text)


@pytest.mark.parametrize("by, place", [("cpu", "0"), ("machine", "all"), ("cgroup", API)])
def test_a_ratio_keeps_its_low_and_high_in_every_tier(sim, by, place):
    config = CONFIG.format(interval="100ms", match="/system.slice/*.service").replace(
        "[daemon]", "[daemon]\n    history_samples = 10s\n    history_seconds = 70s")
    daemon = sim(machines.zen4(), config=config, cgroups={API: service([0], ipc=2)})
    daemon.advance(5)
    expected = []
    for ipc in 1, 3, 2:
        daemon.add_cgroup(API, **service([0], ipc=ipc))
        cpus = daemon.machine.ids if by == "machine" else [0]
        before = [daemon.truth(signal, cpus=cpus) for signal in ("instructions", "cycles")]
        daemon.advance(0.25)
        expected.append((daemon.truth("instructions", cpus=cpus) - before[0]) /
                        (daemon.truth("cycles", cpus=cpus) - before[1]))
    for later in 0.5, 20, 150:
        daemon.advance(later)
        steps = json.loads(daemon.pmctl("history", "-e", "ipc", "--by", by, "--peaks", "--step", "1h", "--json").stdout)
        cell, = (row["values"]["ipc"] for row in steps[0]["rows"] if row["id"] == place)
        assert (cell["low"], cell["high"]) == pytest.approx(expected[:2], rel=1e-3), later
    assert daemon.pmctl("history", "-e", "ipc", "--by", by, "--peaks").stdout.count("low    high") >= 1
