"""History belongs to the store: it outlives cgroups and counters, and shows no wrong number as measured."""

import collections
import csv
import http.client
import json
import resource
import subprocess

import pytest

from harness import Metrics, VarlinkError, machines, program
from harness.attribution import BY_PERF
from harness.terminal import open_top
from harness.truth import NeverFalls, cgroup_rows, column, fresh, gap_seconds, history_sum, named

SECOND = 10**6
SERVICES = "[cgroups]\nmatch = /*.service\n"
FAULTS = "[daemon]\nprofiles = none\nevents = page-faults\n" + SERVICES + "events = page-faults\n"
A, B = "/a.service", "/b.service"


@pytest.fixture(params=["[attribution]\nmode = bpf\n", BY_PERF], ids=["bpf", "perf"])
def mode(request):
    """The start of a configuration."""
    return request.param


def half_of_two_cpus(daemon):
    return sum(daemon.rate("page-faults", cpu) for cpu in (0, 1)) / 2


def values(rows):
    return [row["value"] for row in rows if row["value"] is not None]


@pytest.mark.parametrize("machine", [machines.sapphire_rapids, machines.skylake], ids=["whole", "multiplexed"])
def test_shares_are_right_for_a_service_that_came_late(sim, mode, machine):
    daemon = sim(machine(), "--interval", "100ms", config=mode + SERVICES,
                 cgroups={A: {"cpus": [0], "share": 1, "rates": {"l3-misses": 1e6}}})
    daemon.advance(29.99)
    daemon.add_cgroup(B, cpus=[1], share=1, rates={"l3-misses": 3e6})
    daemon.advance(29)
    truth = {path: daemon.truth("l3-misses", cgroup=path) for path in (A, B)}
    frame, = json.loads(daemon.pmctl("history", "--by", "cgroup", "-e", "l3-misses", "--step", "1h", "--json").stdout)
    assert {row["id"]: row["share"] for row in frame["rows"] if row["id"] in truth} == \
        pytest.approx({path: count / daemon.truth("l3-misses") for path, count in truth.items()}, abs=0.01)


def test_a_restarted_service_is_one_row_and_its_totals_go_on(sim, mode):
    daemon = sim(machines.no_pmu(), "--interval", "100ms", config=mode + FAULTS,
                 cgroups={A: {"cpus": [0, 1], "share": 0.5}})
    never_falls = NeverFalls(daemon)
    for away in (0, 0.3, 20):
        daemon.advance(10)
        never_falls()
        daemon.remove_cgroup(A)
        daemon.advance(away)
        never_falls()
        daemon.add_cgroup(A, cpus=[0, 1], share=0.5)
    daemon.advance(10)
    total = never_falls(fresh(daemon)).value("pmu_cgroup_events_total", cgroup=A, event="page-faults")
    truth = daemon.truth("page-faults", cgroup=A)
    assert truth - 3.1 * half_of_two_cpus(daemon) < total <= truth
    assert history_sum(cgroup_rows(daemon, "page-faults")[A]) == \
        pytest.approx(total, abs=0.11 * half_of_two_cpus(daemon))
    assert [each["id"] for each in daemon.history(by="cgroup")[0]].count(A) == 1


class Scraper:
    """As Prometheus, it keeps its connection."""

    def __init__(self, daemon):
        self.connection = http.client.HTTPConnection(daemon.host, daemon.port)
        self.totals = []

    def scrape(self):
        self.connection.request("GET", "/metrics")
        metrics = Metrics(self.connection.getresponse().read().decode())
        self.totals += [value for _, value in metrics.select("pmu_cgroup_events_total", cgroup=B)]


@pytest.mark.parametrize("period", [5, 50])
def test_increase_sees_a_short_job_for_each_of_two_scrapers_at_one_address(sim, mode, period):
    daemon = sim(machines.no_pmu(), "--interval", "100ms", config=mode + FAULTS)
    scrapers = [Scraper(daemon), Scraper(daemon)]

    def scrape_in_turn(rounds):
        for scraper in scrapers * rounds:
            daemon.advance(period / 2)
            scraper.scrape()

    scrape_in_turn(2)
    daemon.add_cgroup(B)
    daemon.advance(1.1)
    daemon.add_cgroup(B, cpus=[0], share=1)
    daemon.advance(0.5)
    daemon.remove_cgroup(B)
    scrape_in_turn(3)
    for scraper in scrapers:
        scraper.connection.close()
        assert scraper.totals[-1] - scraper.totals[0] == pytest.approx(daemon.truth("page-faults", cgroup=B), abs=2)


def test_prometheus_can_tell_an_uncounted_cgroup_from_an_idle_one(sim, mode):
    daemon = sim(machines.skylake(), "--interval", "100ms", config=mode + SERVICES,
                 cgroups={A: {"cpus": [0], "share": 0.5}, B: {}})

    def gaps(event):
        return fresh(daemon).by("cgroup", "pmu_cgroup_gap_seconds_total", event=event)

    daemon.advance(10)
    assert gaps("l3-misses") == {A: 0, B: 0}
    daemon.call("Pause", duration_us=7 * SECOND)
    daemon.advance(10)
    assert gaps("l3-misses") == pytest.approx({A: 7, B: 7}, abs=0.01)
    if mode != BY_PERF:
        return
    daemon.control(["open_errno", 5])
    daemon.add_cgroup("/c.service")
    daemon.advance(10)
    assert gaps("l3-misses") == pytest.approx({A: 7, B: 7, "/c.service": 9.5}, abs=0.6)
    assert {row["gap"] for row in cgroup_rows(daemon, "l3-misses")["/c.service"]} == {"failed"}
    assert values(cgroup_rows(daemon, "l3-misses")["/c.service"]) == []


def test_a_slow_sweep_gives_the_cgroup_that_is_read_last_no_burst(sim, mode):
    daemon = sim(machines.no_pmu(), "--interval", "100ms", config=mode + FAULTS,
                 cgroups={f"/{number}.service": {} for number in range(60)})
    daemon.add_cgroup("/z.service", cpus=[0, 1], share=0.5)
    for cost, seconds in [(0, 10), (0.002, 1), (0, 2), (0.02, 6), (0, 5)]:
        daemon.set_read_cost(cost)
        daemon.advance(seconds)
    rows = cgroup_rows(daemon, "page-faults")["/z.service"]
    assert values(rows) == pytest.approx([half_of_two_cpus(daemon)] * len(rows), rel=0.02)
    assert max(row["peak"] for row in rows) < 1.02 * half_of_two_cpus(daemon)


def test_slow_sweeps_after_a_pause_give_no_burst(sim):
    """BPF's tables are then drained between two sweeps too, as the counters are opened."""
    daemon = sim(machines.zen4(), "--interval", "100ms", config="[daemon]\nprofiles = default, topdown, branch, memory",
                 cgroups={A: {"cpus": [2, 3], "share": 0.5, "rates": {"dtlb-walks": 1e9}}})
    daemon.advance(1)
    daemon.set_read_cost(0.002)
    for hundredths in range(10):
        daemon.call("Pause", duration_us=300_000 + 10_000 * hundredths)
        daemon.advance(1)
    assert max(values(cgroup_rows(daemon, "dtlb-walks")[A])) == pytest.approx(1e9, rel=0.001)


def test_slow_opens_at_the_start_give_no_burst_in_the_first_sample(sim, mode):
    daemon = sim(machines.no_pmu(), "--interval", "100ms", config=mode + FAULTS, before=[["open_cost", 20_000_000]],
                 cgroups={A: {"cpus": [0, 1], "share": 0.5}, **{f"/{number}.service": {} for number in range(30)}})
    daemon.advance(1)
    rows = cgroup_rows(daemon, "page-faults")[A]
    assert values(rows) == pytest.approx([half_of_two_cpus(daemon)] * len(rows), rel=0.02)


@pytest.mark.parametrize("pause_first", [False, True])
def test_a_birth_and_a_pause_in_one_sample_leave_the_true_rate(sim, mode, pause_first):
    daemon = sim(machines.no_pmu(), "--interval", "60s", config=mode + FAULTS)
    daemon.advance(70)
    for what in ["pause", "birth"] if pause_first else ["birth", "pause"]:
        if what == "pause":
            daemon.call("Pause", duration_us=20 * SECOND)
        else:
            daemon.add_cgroup(A, cpus=[0, 1], share=0.5)
        daemon.advance(5)
    daemon.advance(120)
    rows = cgroup_rows(daemon, "page-faults")[A]
    assert rows[0]["gap"] == "paused" and rows[0]["coverage"] < 0.8
    rate = half_of_two_cpus(daemon)
    # BPF knows a life only to the sample, of which 40 s were measured. The cgroup worked for 30 of those.
    first = rate if mode == BY_PERF else rate * 30 / 40
    assert values(rows) == pytest.approx([first, rate], rel=1e-3)


@pytest.mark.parametrize("scraped_first", [False, True])
def test_a_suspend_is_a_gap_and_not_an_hour_of_work(sim, mode, scraped_first):
    daemon = sim(machines.no_pmu(), "--interval", "100ms", config=mode + FAULTS,
                 cgroups={A: {"cpus": [0], "share": 0.5}})
    daemon.advance(2.03)
    daemon.control(["suspend", 3600 * 10**9])
    if scraped_first:
        daemon.scrape()
    daemon.advance(5)
    for step in ({}, {"step_us": SECOND}, {"step_us": 600 * SECOND}):
        rows = column(daemon, "page-faults", **step)
        assert gap_seconds(rows).get("suspended") == pytest.approx(3600)
        assert history_sum(rows) == pytest.approx(daemon.truth("page-faults"), rel=0.02)
    whole, = column(daemon, "page-faults", step_us=10**16)
    assert whole["value"] * whole["seconds"] == pytest.approx(daemon.truth("page-faults"), rel=0.02)
    rows = cgroup_rows(daemon, "page-faults")[A]
    assert gap_seconds(rows)["suspended"] == pytest.approx(3600)
    assert max(values(rows)) < 1.02 * daemon.rate("page-faults", 0) / 2
    assert daemon.status()["cost"]["missed_ticks"] == 0


def test_a_short_pause_does_not_turn_offline_time_into_work(sim):
    daemon = sim(machines.no_pmu(), "--interval", "100ms", config=FAULTS)
    daemon.advance(60)
    before = daemon.truth("page-faults")
    daemon.advance(10)
    daemon.offline(1)
    daemon.advance(22)
    daemon.online(1)
    daemon.advance(1)
    daemon.call("Pause", duration_us=SECOND // 10)
    daemon.advance(27)
    true_rate = (daemon.truth("page-faults") - before) / 60
    daemon.advance(5)
    row = column(daemon, "page-faults", step_us=60 * SECOND)[1]
    assert (row["value"], row["gap"]) == (pytest.approx(true_rate, rel=0.005), "paused") and row["coverage"] > 0.99


def test_steps_follow_a_step_of_the_wall_clock(sim):
    daemon = sim(machines.no_pmu(), "--interval", "1s")
    daemon.advance(5)
    daemon.step_wall_clock(20.3)
    daemon.advance(300)
    assert {row["start_us"] % (60 * SECOND) for row in column(daemon, "page-faults", step_us=60 * SECOND)[2:]} == {0}
    assert {row["start_us"] % (7 * SECOND) for row in column(daemon, "page-faults", step_us=7 * SECOND)[-9:]} == {0}


def test_history_can_begin_before_the_unix_epoch(sim):
    daemon = sim(machines.no_pmu(), "--interval", "1s")
    daemon.advance(1800)
    daemon.step_wall_clock(600 - daemon.wall_us() / SECOND)
    status = daemon.status()
    assert status["started_us"] == status["history"]["oldest_us"] == pytest.approx(-1200 * SECOND, abs=1)
    assert len(column(daemon, "page-faults", start_us=-60 * SECOND, end_us=60 * SECOND)) == 120
    assert [row["seconds"] for row in column(daemon, "page-faults", step_us=49 * 3600 * SECOND)] == \
        pytest.approx([1800], abs=0.1)


def test_an_event_that_is_no_longer_counted_keeps_its_past(sim):
    base = "[daemon]\ninterval = 100ms\n"
    daemon = sim(machines.sapphire_rapids(), config=base)
    daemon.advance(100)
    daemon.reload(base + "profiles = default, branch")
    daemon.advance(30)
    daemon.reload(base)
    daemon.advance(1200)
    rate = sum(daemon.rate("branch-misses", cpu) for cpu in daemon.machine.ids)
    rows = column(daemon, "branch-misses")
    assert values(rows) == pytest.approx([rate] * len(values(rows)), rel=1e-3)
    assert sum(row["coverage"] * row["seconds"] for row in rows) == pytest.approx(30, rel=0.02)
    past = [each for each in daemon.status()["history"]["past"] if each["scope"] == "cpu"]
    metric = next(each["name"] for each in past if each["formula"])
    assert named(past, "branch-misses")["until_us"] == daemon.wall_us() - 1200 * SECOND
    assert values(column(daemon, metric)) and not daemon.scrape().select("pmu_events_total", event="branch-misses")
    daemon.reload(base + "profiles = default, branch")
    daemon.advance(2)
    assert sum(row["coverage"] * row["seconds"] for row in column(daemon, "branch-misses")) == \
        pytest.approx(32, rel=0.02)


def test_the_memory_limit_takes_the_least_significant_cgroups_first(sim, mode):
    quiet = {f"/q{number}.service": {"cpus": [number % 8], "share": 0.01} for number in range(24)}
    daemon = sim(machines.sapphire_rapids(), "--interval", "100ms", cgroups={**quiet, A: {}},
                 config=mode + FAULTS + "[daemon]\nhistory_memory = 768KiB")
    daemon.advance(2)
    daemon.add_cgroup(A, cpus=[0], share=0.5, rates={"page-faults": 1e8})
    daemon.advance(0.2)
    daemon.remove_cgroup(A)
    daemon.advance(400)
    status = daemon.status()
    assert status["history"]["bytes"] <= 768 << 10 and any("least busy cgroups" in each for each in status["notices"])
    rows = cgroup_rows(daemon, "page-faults")
    assert history_sum(rows[A]) == pytest.approx(daemon.truth("page-faults", cgroup=A), rel=1e-3)
    assert any(row["gap"] == "dropped" for path in quiet for row in rows[path])
    for path, service in quiet.items():
        rate = 0.01 * daemon.rate("page-faults", service["cpus"][0])
        assert values(rows[path]) == pytest.approx([rate] * len(values(rows[path])), abs=11), "no zero for what went"
        assert rows[path][-1]["value"] is not None


def test_an_idle_cgroup_costs_no_history(sim, mode):
    daemon = sim(machines.no_pmu(), "--interval", "1s", config=mode + FAULTS + "max = 500")
    daemon.advance(2)
    before = daemon.status()["history"]["bytes"]
    for number in range(500):
        daemon.add_cgroup(f"/{number}.service")
    daemon.advance(1000)
    assert (daemon.status()["history"]["bytes"] - before) / 500 < 500


def test_no_value_is_sent_twice_when_cgroups_come_during_an_answer(sim, mode):
    daemon = sim(machines.no_pmu(), "--interval", "1s", cgroups={f"/{number}": {} for number in range(100)},
                 config=mode + "[cgroups]\nmatch = /*\nmax = 400\nevents = page-faults, minor-faults, major-faults, cs")
    daemon.advance(50)
    command = [program("pmctl"), "--socket", daemon.socket, "history", "--by", "cgroup", "--csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as client:
        text = ""
        for number in range(8):
            text += client.stdout.read(50_000)
            daemon.add_cgroup(f"/new{number}")
            daemon.advance(1)
        text += client.stdout.read()
    seen = collections.Counter((row["time"], row["cgroup"], row["event"]) for row in csv.DictReader(text.splitlines())
                               if row["cgroup"][1:].isdigit())
    assert client.returncode == 0 and len(seen) == 50 * 100 * len({event for *_, event in seen}) >= 20000
    assert set(seen.values()) == {1}


def test_a_watcher_gets_each_step_once_with_the_columns_of_that_step(sim, mode):
    daemon = sim(machines.no_pmu(), "--interval", "1s", config=mode + FAULTS,
                 cgroups={A: {"cpus": [0, 1], "share": 0.5}})
    daemon.advance(2)
    with daemon.connect() as connection:
        replies = connection.stream("Watch", by="cgroup", events=["page-faults"])
        columns, seen = next(replies)["columns"], []
        for change in (lambda: daemon.add_cgroup(B), lambda: daemon.remove_cgroup(A)):
            change()
            daemon.advance(4)
        while len(seen) < 8:
            reply = next(replies)
            columns = reply.get("columns", columns)
            assert all(len(piece["values"]) == len(columns) for piece in reply["slices"])
            seen += [[each["id"] for each in columns if each["id"] in (A, B)]] * len(reply["slices"])
    # BPF knows a life only to the sample.
    assert (seen[0], seen[3], seen[-1]) == ([A] if mode == BY_PERF else [A, B], [A, B], [B])


def test_ticks_go_on_while_a_reload_plans(sim):
    base = "[daemon]\ninterval = 100ms\n[group pin]\nevents = branches\npinned = yes\n"
    daemon = sim(machines.sapphire_rapids(), config=base)
    daemon.advance(2)
    daemon.set_open_cost(0.002)
    began_ns = daemon.kernel_ns
    daemon.reload(base + "[daemon]\nprofiles = default, cache, tlb, topdown, memory")
    daemon.advance(0)
    planning = (daemon.kernel_ns - began_ns) / 1e9
    daemon.advance(5)
    assert planning > 0.3 and daemon.status()["cost"]["missed_ticks"] == 0
    rows = column(daemon, "page-faults", cpu=0)
    assert max(row["seconds"] for row in rows) < 0.15 and gap_seconds(rows) == {}
    # The pinned group made way for the trials, and says so.
    assert gap_seconds(column(daemon, "branches", cpu=0))["paused"] > 0.2
    assert fresh(daemon).value("pmu_event_gap_seconds_total", event="branches") > 0.2


def test_a_reload_whose_history_does_not_fit_in_memory_is_refused(sim):
    if b"__asan_init" in program("pmud-sim").read_bytes():
        pytest.skip("the sanitizer needs terabytes of address space")
    base = "[daemon]\ninterval = 10ms\nhistory_memory = 4G\n"
    daemon = sim(machines.no_pmu(), config=base + "history_samples = 5s",
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20)))
    daemon.advance(10)
    before = daemon.status()["history"]
    with pytest.raises(VarlinkError, match="a lower history_memory"):
        daemon.reload(base + "history_samples = 24h")
    after = daemon.status()["history"]
    assert (after["tiers"], after["bytes"]) == (before["tiers"], before["bytes"])
    daemon.advance(1)
    assert daemon.scrape().value("pmud_config_last_reload_successful") == 0
    assert history_sum(column(daemon, "page-faults")) == pytest.approx(daemon.truth("page-faults"), rel=2e-3)


def test_looking_for_cgroups_counts_as_overhead_and_keeps_within_its_share(sim):
    daemon = sim(machines.no_pmu(), config=BY_PERF + "[cgroups]\nmatch = /**/x.service\nevents = page-faults",
                 cgroups={f"/{number}": {} for number in range(100)})
    daemon.control(["list_cost", 500_000])
    daemon.advance(30)
    before = daemon.use()["listings"]
    daemon.advance(110)
    spent = (daemon.use()["listings"] - before) * 0.0005 / 110
    cost = daemon.status()["cost"]
    assert 0.003 < spent < 0.0052 and cost["overhead"] == pytest.approx(spent, rel=0.15)
    assert cost["missed_ticks"] == 0


def test_a_fresh_total_waits_for_a_reading_that_is_newer_than_the_call(sim):
    daemon = sim(machines.no_pmu(), "--interval", "1s", config=FAULTS)
    daemon.set_read_cost(0.05)
    daemon.advance(1.5)
    clocks = [daemon.call("Totals")["clock_us"] for _ in range(4)]
    assert clocks[-1] == clocks[-2], "clients have used up their reads"
    asked_us = daemon.control(["clocks"])[0][1] // 1000
    with daemon.connect() as connection:
        connection.send("Totals", {"fresh": True})
        daemon.advance(1.5)
        assert connection.receive()["parameters"]["clock_us"] >= asked_us


def test_a_job_that_caused_a_burst_is_named_ten_minutes_after_its_exit(sim, cleanup, mode):
    job, steady = "/job.service", {"cpus": [0, 1], "share": 0.5, "rates": {"l3-misses": 1e6}}
    daemon = sim(machines.sapphire_rapids(), "--interval", "100ms", "-e", "l3-misses", cgroups={A: steady},
                 config=mode + SERVICES + "events = l3-misses")
    daemon.advance(70.33)
    daemon.add_cgroup(job)
    if mode == BY_PERF:
        daemon.advance(1.1)  # It gets counters once it has been listed.
    daemon.add_cgroup(job, cpus=[5], share=1, rates={"l3-misses": 4e8})
    daemon.advance(0.4)
    daemon.remove_cgroup(job)
    for _ in range(40):
        daemon.advance(15)
        scrape = daemon.scrape()
    assert job not in scrape.text
    truth = daemon.truth("l3-misses", cgroup=job)

    burst, = json.loads(daemon.pmctl("history", "--bursts", "--json").stdout)
    assert (burst["service"], burst["cpus"]) == ("job.service", "5")
    assert burst["extra"] == pytest.approx(truth, rel=0.01)
    assert history_sum(cgroup_rows(daemon, "l3-misses")[job]) == pytest.approx(truth, rel=0.01)
    screen = cleanup.enter_context(open_top(daemon))
    screen.expect("LIVE")
    screen.press("4")
    screen.expect(r"l3-misses .*job\.service")
