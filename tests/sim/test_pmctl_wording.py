"""How pmctl's text reads: nothing twice, and numbers in the form that people think in."""

import json
import re

from harness import machines, program
from harness.readings import csv_rows
from harness.terminal import Terminal, open_top

CONTAINER = "0123456789abcdef" * 4
POD = f"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{'7' * 36}.slice"


def test_status_names_an_arm_core_and_each_step_once(sim):
    daemon = sim(machines.neoverse(), "--interval", "1s")
    text = daemon.pmctl("status").stdout
    assert re.search(r"^CPU +.*Neoverse.* \(0x\w+\)$", text, re.M), text
    assert re.search(r"^History +1s steps for 15m, 1m steps for", text, re.M), text


def test_doctor_names_an_unsupported_event_once(sim):
    daemon = sim(machines.no_pmu(), config="[cgroups]\nmatch = /*")
    text = daemon.pmctl("doctor", "--json", status=None).stdout
    names = re.search(r"These events are unsupported: ([^.]*)", text)[1].split(", ")
    assert "cycles" in names and len(names) == len(set(names))


def test_counted_time_reads_as_a_share_of_a_cpu_in_text_alone(sim):
    daemon = sim(machines.no_pmu(), "-e", "cpu-clock")
    daemon.advance(10)
    arguments = "history", "--by", "cpu", "--since", "5s", "--peaks"
    assert daemon.pmctl(*arguments).stdout.splitlines()[-1].split()[2:4] == ["100%", "100%"]
    assert round(float(csv_rows(daemon.pmctl(*arguments, "--csv").stdout)[-1]["rate"]), -6) == 1e9
    with open_top(daemon, "--view", "machine") as screen:
        screen.expect(r"^cpu-clock +\d00% of a CPU")


def test_top_has_ratios_before_instructions_and_cycles(sim):
    daemon = sim(machines.sapphire_rapids())
    daemon.advance(5)
    with open_top(daemon) as screen:
        heading = re.search(r"^ *CPU +ipc.*", screen.expect(r"^ *CPU +ipc"), re.M)[0]
    assert "l3-mpki" in heading and "instructions" not in heading.partition("l3-mpki")[0]


def test_a_long_notice_points_to_the_help_and_gives_its_line_back(sim):
    daemon = sim(machines.no_pmu())
    daemon.advance(5)
    with open_top(daemon) as screen:
        screen.expect(r"events missing: .*\(\? shows all\)$")
        daemon.advance(30)
        assert "events missing" not in screen.expect("Help, notes")


def test_a_long_cgroup_path_is_shortened_for_a_terminal_only(sim):
    paths = [f"{POD}/cri-containerd-{CONTAINER}.scope", f"{POD}/{'long' * 30}-end"]
    daemon = sim(machines.no_pmu(), config=f"[cgroups]\nmatch = {POD}/*\nevents = page-faults",
                 cgroups={path: {"cpus": [0], "share": 0.25} for path in paths})
    daemon.advance(5)
    arguments = "history", "--by", "cgroup", "--since", "2s", "--step", "1s"
    assert {line.split()[-1] for line in daemon.pmctl(*arguments).stdout.splitlines()[1:]} == {*paths, "(other)"}
    with Terminal(program("pmctl"), "--socket", daemon.socket, *arguments) as screen:
        screen.expect(r"^12:\S+ .*%  container 0123456789ab$", r"^12:\S+ .*%  \.\.\.[long]+-end$")


def test_stat_task_takes_the_unit_that_the_daemon_does(sim):
    table = """
        [table]
        format = 1
        [metric faults]
        formula = page-faults
        unit = general
        [metric faults]
        cpus = any
        formula = page-faults
        unit = own
        """
    daemon = sim(machines.no_pmu(), config="[daemon]\nmetrics = faults", files={"events.d/x.conf": table})
    result = daemon.pmctl("stat", "--task", "--tables", daemon.directory / "events.d", "-e", "faults", "--json", "--",
                          "true")
    ours, = (metric["unit"] for metric in json.loads(result.stdout)["metrics"] if metric["metric"] == "faults")
    assert {metric["unit"] for metric in daemon.status()["metrics"] if metric["name"] == "faults"} == {ours} == {"own"}
