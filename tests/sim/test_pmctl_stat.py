"""pmctl stat against the simulator's truth."""

import json
import subprocess

import pytest

from harness import environment, machines, program, wait_for
from harness.attribution import BY_PERF
from harness.incident import assert_nested_shares, stage_nested_services
from harness.readings import csv_rows, number
from harness.terminal import Terminal


def watch(daemon, *arguments):
    """Runs `pmctl stat`, and lets virtual time pass until it ends."""
    command = [program("pmctl"), "--socket", daemon.socket, "stat", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                          env=environment()) as stat:
        wait_for(lambda: daemon.advance(0.5) or stat.poll() is not None)
        output, errors = stat.communicate()
    assert stat.returncode == 0, errors
    return output, errors


def count_over(daemon, meanwhile, *arguments, status=0):
    """Runs `pmctl stat -- CMD` with a command that lasts as long as `meanwhile` does."""
    command = [program("pmctl"), "--socket", daemon.socket, "stat", "--json", *arguments, "--", "sh", "-c", "echo; cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0,
                          env=environment()) as stat:
        assert stat.stdout.read(1) == b"\n"
        meanwhile()
        output, errors = stat.communicate()
    assert stat.returncode == status, errors
    if status != 0:
        return errors.decode()
    counts = json.loads(output)
    return {entry.get("event") or entry["metric"]: entry for entry in counts["events"] + counts["metrics"]}


def test_lines_have_the_machines_rates_and_metrics(sim):
    daemon = sim(machines.sapphire_rapids(), config="[daemon]\nprofiles = default, power")
    daemon.set_rate("package-energy", 90 * 2**32)
    heading, *lines = map(str.split, watch(daemon, "-n", "3")[0].splitlines())
    assert heading[:4] == ["TIME", "ipc", "l3-misses", "dtlb-walks"] and len(lines) == 3
    line = dict(zip(heading, lines[-1]))
    assert number(line["l3-misses"]) == pytest.approx(sum(daemon.rate("l3-misses", cpu) for cpu in range(8)), rel=0.005)
    assert (line["package-watts"], line["COV"]) == ("180", "100%")


@pytest.mark.parametrize("by, ids", [("cpu", "0 1 2 3 4 5 6 7"), ("core", "0/0 0/1 1/0 1/1"), ("l3", "0 1"),
                                     ("socket", "0 1"), ("node", "0 1")])
def test_csv_by_each_rollup(sim, by, ids):
    daemon = sim(machines.sapphire_rapids())
    daemon.set_rate("dtlb-walks", 1e6)
    rows = csv_rows(watch(daemon, "-n", "1", "-I", "2s", "--by", by, "-e", "dtlb-walks", "--csv")[0])
    assert [row[by] for row in rows] == ids.split()
    assert [float(row["rate"]) for row in rows] == pytest.approx([8e6 / len(rows)] * len(rows), rel=1e-4)


def test_lines_fit_a_terminal_and_say_what_was_left_out(sim):
    daemon = sim(machines.sapphire_rapids())
    daemon.advance(2)
    with Terminal(program("pmctl"), "--socket", daemon.socket, "stat", "--by", "core") as screen:
        wait_for(lambda: daemon.advance(1) or "TIME" in screen.text())
        screen.expect(r"^TIME +CORE +ipc +l3-misses +dtlb-walks .*COV$", r"^12:\S+ +1/1 .* 100%$")
        assert "more columns do not fit" in screen.errors


def test_by_cgroup_ranks_services(sim):
    heading, *lines = map(str.split, watch(stage_nested_services(sim), "-n", "1", "--by", "cgroup")[0].splitlines())
    assert heading[1:3] == ["ipc", "l3-misses"]
    shares = {line[-1].split("/")[-1]: number(line[-2]) for line in lines}
    assert_nested_shares(shares)


def test_by_cgroup_says_when_none_matches(sim):
    daemon = sim(machines.sapphire_rapids(), config="[cgroups]\nmatch = /none\n" + BY_PERF)
    assert "no cgroup matches yet" in watch(daemon, "-n", "1", "--by", "cgroup")[1]


def test_estimates_and_gaps_are_marked(sim):
    daemon = sim(machines.skylake())
    daemon.rival(4, cpus=[1])
    daemon.rival(4, cpus=[2], pinned=True)
    daemon.advance(5)
    output, errors = watch(daemon, "-n", "1", "--by", "cpu", "-e", "l3-misses")
    values = [line.split()[2] for line in output.splitlines()[1:]]
    assert values[0][0].isdigit() and values[1].startswith("~") and values[2] == "starved" and "~ marks" in errors
    frame = json.loads(watch(daemon, "-n", "1", "--cpus", "2", "-e", "l3-misses", "--json")[0])
    assert frame["rows"][0]["values"]["l3-misses"] == {"value": None, "coverage": 0, "gap": "starved"}


def test_a_command_gets_the_counts_of_its_run(sim):
    daemon = sim(machines.skylake(), config="[daemon]\nprofiles = default, power")
    daemon.set_rate("package-energy", 90 * 2**32)
    daemon.rival(4, cpus=[1])
    daemon.advance(3)
    counts = count_over(daemon, lambda: daemon.advance(10), "--cpus", "1")
    misses = counts["l3-misses"]
    assert misses["count"] == pytest.approx(10 * daemon.rate("l3-misses", 1), rel=0.01)
    assert misses["enabled_seconds"] == pytest.approx(10, rel=0.01) and 0.4 < misses["coverage"] < 0.6
    assert misses["raw"] == pytest.approx(misses["count"] * misses["coverage"], rel=0.01)
    assert counts["ipc"]["value"] == pytest.approx(daemon.rate("instructions", 1) / daemon.rate("cycles", 1), rel=0.001)
    assert counts["ipc"]["estimated"]
    counts = count_over(daemon, lambda: daemon.advance(2))
    assert counts["package-watts"]["value"] == pytest.approx(90, rel=0.001)


def test_a_run_with_a_gap_has_no_count(sim):
    daemon = sim(machines.skylake())
    daemon.advance(1)

    def starve_for_a_while():
        rival = daemon.rival(4, pinned=True)
        daemon.advance(5)
        rival.close()
        daemon.advance(5)
    counts = count_over(daemon, starve_for_a_while)
    assert counts["l3-misses"]["count"] is None and "others held the counters" in counts["l3-misses"]["note"]
    assert counts["l3-mpki"]["value"] is None and counts["page-faults"]["count"] > 0

    counts = count_over(daemon, lambda: (daemon.call("Pause", duration_us=1_000_000), daemon.advance(5)))
    assert counts["page-faults"]["count"] is None and "paused" in counts["page-faults"]["note"]


ALL = "[daemon]\nprofiles = none\nevents = page-faults, context-switches\n"


@pytest.mark.parametrize("configs, broken", [
    ([ALL.replace("page-faults, ", ""), ALL], {"page-faults"}),
    ([ALL + "cpus = 0"], {"page-faults", "context-switches"}),
    ([ALL + "cpus = 0", ALL], {"page-faults", "context-switches"}),
    ([ALL + "interval = 200ms"], set()),
], ids=["dropped and back", "fewer CPUs", "fewer CPUs and back", "harmless"])
def test_a_reload_during_the_run_costs_just_the_counts_that_it_breaks(sim, configs, broken):
    daemon = sim(machines.no_pmu(), config=ALL)
    daemon.advance(1)
    before = {name: daemon.truth(name) for name in ("page-faults", "context-switches")}
    counts = count_over(daemon, lambda: [(daemon.advance(2), daemon.reload(config), daemon.advance(2))
                                         for config in configs])
    for name in before:
        if name in broken:
            assert counts[name]["count"] is None and "same counters" in counts[name]["note"]
        else:
            assert counts[name]["count"] == pytest.approx(daemon.truth(name) - before[name], rel=0.001)


def test_a_pause_that_the_history_has_forgotten_still_costs_the_count(sim):
    daemon = sim(machines.no_pmu(), "--interval", "10s", config="[daemon]\nhistory_minutes = 30m")
    counts = count_over(daemon, lambda: (daemon.call("Pause", duration_us=3600 * 10**6), daemon.advance(2 * 3600)))
    assert counts["page-faults"]["count"] is None and "went unmeasured" in counts["page-faults"]["note"]


def test_short_runs_beside_slow_sweeps_are_each_enclosed(sim):
    daemon = sim(machines.no_pmu())
    daemon.set_read_cost(0.004)
    daemon.realtime()
    rate = sum(daemon.rate("page-faults", cpu) for cpu in daemon.machine.ids)
    for _ in range(4):
        assert count_over(daemon, lambda: daemon.stall(0.05))["page-faults"]["count"] >= 0.05 * rate


def test_a_restart_during_the_run_gives_no_counts(sim):
    daemon = sim(machines.skylake())
    errors = count_over(daemon, lambda: (daemon.stop(), daemon.start(), daemon.advance(5)), status=1)
    assert "ended with status 0, but its counts are lost: pmud was restarted" in errors
