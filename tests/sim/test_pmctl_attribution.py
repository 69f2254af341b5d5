"""Services, pods and processes in pmctl's views, with no configuration."""

import errno
import json
import re

import pytest

from harness import machines
from harness.attribution import BY_PERF, OTHER, Pod, counts_in_json, run_process, set_switches
from harness.local import findings
from harness.readings import csv_rows, number, row_of
from harness.terminal import open_top

WEB, LEAKY = "/system.slice/web.service", "/system.slice/leaky.service"
SESSION = "/user.slice/user-1000.slice/session-4.scope"
API = Pod("payments", "api-7d9f")


@pytest.fixture
def top(cleanup):
    return lambda *arguments, **options: cleanup.enter_context(open_top(*arguments, **options))


@pytest.fixture
def daemon(sim):
    """L3 misses a second: 30M and 10M in the pod's containers, and 8M and 2M in web.service's processes."""
    daemon = sim(machines.skylake(), "--interval", "100ms", before=API.log_commands("app", "proxy"),
                 cgroups={WEB: {}, LEAKY: {}, SESSION: {}, API.cgroup("app"): {}, API.cgroup("proxy"): {}})
    processes = [(API.cgroup("app"), "java:10", 3e7), (API.cgroup("proxy"), "envoy:11", 1e7), (WEB, "nginx:20", 8e6),
                 (WEB, "php:21", 2e6)]
    for cpu, (cgroup, process, misses) in enumerate(processes):
        run_process(daemon, cgroup, process, [cpu], 0.25, {"l3-misses": misses / 0.25})
    daemon.advance(5)
    return daemon


def last_rates(daemon, *arguments):
    """Of L3 misses, in the order of the rows."""
    steps = json.loads(daemon.pmctl("history", "--json", "-e", "l3-misses", "--since", "1s", *arguments).stdout)
    return [(row["id"], row["values"]["l3-misses"]["value"]) for row in steps[-1]["rows"]]


def names(screen):
    """The first word of each row of top's view."""
    lines = screen.splitlines()
    heading = next(i for i, line in enumerate(lines) if re.match("SERVICE|POD|PROCESS", line))
    return [line.split()[0] for line in lines[heading + 1:-2] if line.strip()]


@pytest.mark.parametrize("arguments, rates", [
    (["--by", "pod"], {"payments/api-7d9f": 4e7}),
    (["--by", "process"], {"java:10": 3e7, "envoy:11": 1e7, "nginx:20": 8e6, "php:21": 2e6}),
    (["--by", "process", "--top", "1"], {"java:10": 3e7}),
    (["--by", "process", "--cgroup", "web.*"], {"nginx:20": 8e6, "php:21": 2e6}),
    (["--by", "process", "--cgroup", "payments/*", "--top", "1"], {"java:10": 3e7}),
    (["--cgroup", WEB + "/"], {WEB: 1e7}),
    (["--top", "1"], {API.cgroup("app"): 3e7}),
])
def test_rows_are_ranked_and_other_is_the_rest_of_the_machine(daemon, arguments, rates):
    (_, machine), = last_rates(daemon, "--by", "machine")
    expected = {**rates, OTHER: machine - sum(rates.values())}
    assert last_rates(daemon, *arguments) == [(name, pytest.approx(rate, rel=1e-3)) for name, rate in expected.items()]


def test_text_and_csv_name_pods_and_processes(daemon):
    daemon.realtime()
    text = daemon.pmctl("stat", "-n", "1", "-I", "100ms", "--by", "process", "--top", "1", "-e", "l3-misses").stdout
    assert re.search(r" 30.0M .* java:10  payments/api-7d9f/app\n.* \(other\)\n\Z", text), text
    rows = csv_rows(daemon.pmctl("stat", "-n", "1", "-I", "100ms", "--by", "pod", "--csv", "-e", "l3-misses").stdout)
    assert [row["pod"] for row in rows] == ["payments/api-7d9f", OTHER]


def test_json_has_what_it_takes_to_count_a_short_job(daemon):
    daemon.advance(0.02)
    daemon.add_cgroup("/job", [0], 0.5, {"page-faults": 1e6})
    daemon.advance(0.25)
    daemon.remove_cgroup("/job")
    daemon.advance(10)
    steps = json.loads(daemon.pmctl("history", "--json", "--by", "cgroup", "-e", "page-faults", "--step", "5s").stdout)
    assert counts_in_json(steps)["/job"] == pytest.approx(125_000, rel=1e-3)


def test_what_matches_nothing_or_makes_no_sense_is_said(daemon):
    assert "no cgroup in nosuch was named" in daemon.pmctl("history", "--cgroup", "nosuch").stderr
    assert not daemon.pmctl("history", "--cgroup", "web.service", "-e", "l3-misses").stderr
    for arguments, said in ((["--by", "cpu", "--top", "3"], "--cgroup and --top go with"), (["--top", "0"], "--top"),
                            (["--by", "pod", "--cpus", "0"], "--cpus does not go"),
                            (["--bursts", "--by", "process"], "pmctl why")):
        assert said in daemon.pmctl("history", *arguments, status=2).stderr


def storm(daemon, cgroup, process, event):
    daemon.advance(60)
    run_process(daemon, cgroup, process, [1], 0.5, {event: 2e6})
    daemon.advance(0.3)
    run_process(daemon, cgroup, process)
    daemon.advance(20)


@pytest.mark.parametrize("cgroup, event", [(LEAKY, "page-faults"), (SESSION, "page-faults"),
                                           (LEAKY, "context-switches")])
def test_a_storm_keeps_its_name_after_the_culprit_has_restarted(daemon, top, cgroup, event):
    storm(daemon, cgroup, "leak:99", event)
    before = daemon.pmctl("history", "--bursts", "-e", event).stdout
    daemon.remove_cgroup(cgroup)
    daemon.add_cgroup(cgroup, [1], 0.01)
    daemon.advance(400)
    title = cgroup.split("/")[-1]
    assert title in before and daemon.pmctl("history", "--bursts", "-e", event).stdout == before

    screen = top(daemon, "--view", "bursts")
    screen.expect(title)
    screen.press("Enter", "3")
    assert names(screen.expect("^SERVICE", "FROZEN"))[0] == title
    screen.press("Enter")
    assert names(screen.expect("^PROCESS", f"in {title}", "FROZEN")) == ["leak:99", OTHER]


def test_bursts_are_picked_by_a_cgroups_names(daemon):
    storm(daemon, API.cgroup("app"), "leak:99", "page-faults")
    for pattern, count in (("payments/api-7d9f", 1), ("app", 1), ("/kubepods.slice", 1), ("proxy", 0), (WEB, 0)):
        bursts = daemon.pmctl("history", "--bursts", "--json", "-e", "page-faults", "--cgroup", pattern).stdout
        assert len(json.loads(bursts)) == count, pattern


def test_top_goes_from_services_and_pods_to_their_processes_and_back(daemon, top):
    screen = top(daemon, "--view", "services")
    assert names(screen.expect("^SERVICE", "Enter Processes", "web.service")) == \
        ["payments/api-7d9f/app", "payments/api-7d9f/proxy", "web.service", OTHER]
    screen.press("Down", "Down", "Enter")
    text = screen.expect("^PROCESS", "in web.service", "Esc Back", "php")
    assert names(text) == ["nginx:20", "php:21", OTHER] and number(row_of(text, "nginx:20")[2]) == 8e6
    screen.press("Escape")
    screen.expect("^SERVICE", f"^{WEB} ")
    screen.press("End", "Enter")
    screen.expect("is no one service")

    screen.press("Home", "b")
    assert names(screen.expect("^POD", "payments")) == ["payments/api-7d9f", OTHER]
    screen.press("Enter")
    assert names(screen.expect("^PROCESS", "envoy")) == ["java:10", "envoy:11", OTHER]
    screen.press("b")
    screen.expect("^PROCESS", "^nginx:20  web.service", absent=["^in "])

    screen.press("b")
    screen.type(f"/{API.uid}\r")
    assert names(screen.expect("^SERVICE", "only '", "/proxy")) == ["payments/api-7d9f/app", "payments/api-7d9f/proxy"]


def test_top_takes_cgroup_and_top_and_maps_processes(daemon, top):
    screen = top(daemon, "--by", "process", "--cgroup", "web.service", "--top", "1")
    assert names(screen.expect("^PROCESS", "in web.service  top 1", "nginx")) == ["nginx:20", OTHER]
    screen.press("2")
    assert names(screen.expect(r"\[2 Heatmap\]", "nginx")) == ["nginx:20", OTHER]
    top(daemon, "--by", "pod", "--cgroup", "nosuch").expect("No pod that matches ran")


def test_a_cgroup_whose_name_is_a_glob_opens_alone(daemon, top):
    daemon.add_cgroup("/*")
    run_process(daemon, "/*", "star:5", [0], 0.5, {"l3-misses": 1e9})
    daemon.advance(3)
    screen = top(daemon, "--view", "services")
    screen.expect(r"^/\* ")
    screen.press("Enter")
    assert names(screen.expect("^PROCESS", "star")) == ["star:5", OTHER]


def test_without_bpf_every_view_says_why_there_are_no_processes(sim, top):
    daemon = sim(machines.sapphire_rapids(), config="[cgroups]\nmatch = services",
                 cgroups={WEB: {"cpus": [0], "share": 0.5}}, before=[["bpf_errno", errno.EPERM]])
    daemon.advance(3)
    assert "CAP_BPF" in daemon.pmctl("stat", "--by", "process", status=1).stderr
    assert "CAP_BPF" in daemon.pmctl("history", "--by", "process").stderr
    assert re.search("mode perf: .*CAP_BPF", " ".join(daemon.pmctl("status").stdout.split()))
    screen = top(daemon, "--view", "services")
    screen.expect("^web.service")
    screen.press("Enter")
    screen.expect("^counting per process is off", "^web.service")


def doctor(daemon):
    return findings(daemon.run_local("--socket", daemon.socket, "doctor", "--json", status=None))


def test_status_doctor_and_top_show_the_cost_and_a_retreat(sim, top):
    daemon = sim(machines.skylake(), cgroups={WEB: {"cpus": [0], "share": 0.5}}, before=[["bpf_read_cost", 500]])
    set_switches(daemon, 500)
    daemon.advance(10)
    said = "mode bpf: cgroups and the top 16 processes; 4.14 us a context switch, 0.21% of all CPUs (at most 0.5%)"
    assert said in " ".join(daemon.pmctl("status").stdout.split())
    assert [(each["severity"], each["finding"]) for each in doctor(daemon)["attribution"]] == [("ok", said)]

    set_switches(daemon, 100_000)
    daemon.advance(10)
    finding, = doctor(daemon)["attribution"]
    assert finding["severity"] == "note" and "nothing for now" in finding["finding"]
    assert "max_overhead" in finding["fix"]
    top(daemon, "--by", "process").expect("would have cost more than max_overhead", r"^\(other\) ")


@pytest.mark.parametrize("mode", ["", BY_PERF], ids=["bpf", "perf"])
def test_doctor_names_a_glob_that_matches_nothing_and_a_private_namespace(sim, mode):
    daemon = sim(machines.sapphire_rapids(), config="[cgroups]\nmatch = /kubepods.slice/**\n" + mode,
                 before=[["write", "/sys/fs/cgroup/cgroup.type", "domain"]])
    said = " ".join(each["finding"] for each in doctor(daemon)["cgroups"])
    assert "private cgroup namespace" in said and "matched no cgroup" in said
