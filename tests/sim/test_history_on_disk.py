"""History on disk, against a daemon that has it all in memory and against the truth."""

import json
import random

import pytest

from harness import machines
from harness.archive import FILE_NAME, MINUTES, SAMPLES, SECONDS, SavedFile, cells, kill, restart, select, timeline
from harness.attribution import OTHER, Pod, counts, run_process, whole
from harness.incident import service
from harness.varlink import VarlinkError

WEB, DB, JOB = (f"/system.slice/{name}.service" for name in ("web", "db", "job"))
SERVICES = {WEB: service([0, 1], 4e6), DB: service([1, 2], 1e6)}
SHORT_MEMORY = "[daemon]\nhistory_samples = 30s\nhistory_seconds = 2m\nhistory_minutes = 5m\n"
LONG_MEMORY = "[daemon]\nhistory_samples = 20m\nhistory_seconds = 20m\n"
SECOND, MINUTE = 1_000_000, 60_000_000


@pytest.fixture
def start(sim, tmp_path):
    def start(machine=None, config="", **options):
        daemon = sim(machine or machines.skylake(), "--history-dir", tmp_path / "history", config=config,
                     **{"cgroups": SERVICES, **options})
        daemon.file = tmp_path / "history" / FILE_NAME
        return daemon
    return start


def run_job(daemon, seconds=0.3):
    """A burst on CPU 3, by a service that is gone afterwards. Returns its start and its count."""
    start_us = daemon.wall_us()
    daemon.add_cgroup(JOB)
    run_process(daemon, JOB, "tar:4711", [3], 0.5, {"l3-misses": 8e8})
    daemon.advance(seconds)
    run_process(daemon, JOB, "tar:4711")
    count = daemon.truth("l3-misses", cgroup=JOB)
    daemon.remove_cgroup(JOB)
    return start_us, count


def live_through_hard_times(daemon):
    """Multiplexing, churn, a pause, hotplug, a suspend, a reload and a burst. Returns the burst's start."""
    dice = random.Random(1)
    daemon.advance(130)
    burst_us, _ = run_job(daemon)
    daemon.advance(20)
    rival = daemon.rival(3, cpus=[0, 1])
    for number in range(12):
        daemon.add_cgroup(WEB, **service([0, 1], dice.uniform(3e6, 5e6)))
        daemon.add_cgroup(f"/system.slice/cron-{number % 3}.service", **service([2], dice.uniform(1e5, 2e5)))
        daemon.advance(dice.uniform(1, 9))
        daemon.remove_cgroup(f"/system.slice/cron-{number % 3}.service")
    rival.close()
    daemon.call("Pause", duration_us=7_300_000)
    daemon.advance(20)
    daemon.offline(3)
    daemon.advance(11.5)
    daemon.online(3)
    daemon.advance(5)
    daemon.suspend(33)
    daemon.advance(9)
    daemon.call("Add", events="branches", duration_us=40 * SECOND)
    daemon.advance(500)
    return burst_us


def assert_alike(found, expected):
    assert found.keys() == expected.keys()
    for key, cell in expected.items():
        # The rest of the machine is a difference of rounded numbers.
        scale = max(other["values"] or 0 for place, other in expected.items() if place[:3] == key[:3])
        for name, value in cell.items():
            if key[3] == OTHER and name == "values" and key[0] == "ipc":
                continue
            tolerance = {"rel": 1e-2 if name in ("peaks", "highs") else 1.5e-3, "abs": 1e-9}
            if key[3] == OTHER and name == "values":
                tolerance = {"abs": 1e-3 * scale}
            assert found[key][name] == (pytest.approx(value, **tolerance) if isinstance(value, float) else value), \
                (key, name)


def test_disk_and_saved_files_answer_as_memory_does(sim, start, tmp_path):
    twin, daemon = sim(machines.skylake(), config=LONG_MEMORY, cgroups=SERVICES), start(config=SHORT_MEMORY)
    burst_us = live_through_hard_times(twin)
    assert live_through_hard_times(daemon) == burst_us
    first_us, last_us = twin.status()["started_us"] // SECOND * SECOND, twin.wall_us() // SECOND * SECOND - 10 * SECOND
    daemon.pmctl("save", "-o", tmp_path / "of-disk")
    twin.pmctl("save", "-o", tmp_path / "of-memory")
    sources = [daemon, *map(SavedFile, (tmp_path / "of-disk", tmp_path / "of-memory", daemon.file.parent))]

    dice = random.Random(2)
    queries = [{"by": by, "start_us": (burst_us // SECOND - 4) * SECOND, "end_us": (burst_us // SECOND + 5) * SECOND}
               for by in ("cpu", "cgroup", "process")]
    for by in ("machine", "cpu", "l3", "cgroup", "process"):
        for step in (7, 60, 120, 3 * 10**9):
            start_us = dice.randrange(first_us, first_us + 300 * SECOND, SECOND)
            queries.append({"by": by, "step_us": step * SECOND, "start_us": start_us,
                            "end_us": dice.randrange(start_us + 100 * SECOND, last_us, SECOND)})
    queries.append({"by": "cgroup", "step_us": SECOND, "start_us": first_us + 190 * SECOND,
                    "end_us": first_us + 320 * SECOND})
    for query in queries:
        query.update(events=["l3-misses", "instructions", "ipc"], peaks=True)
        expected = cells(twin, **query)
        assert len(expected) >= 3
        for source in sources:
            assert_alike(cells(source, **query), expected)


@pytest.mark.parametrize("end", [None, kill], ids=["stop", "kill"])
def test_a_burst_keeps_its_culprit_and_its_samples(start, end):
    daemon = start()
    daemon.advance(100.05)
    burst_us, count = run_job(daemon)
    daemon.advance(16)
    restart(daemon, down=3600, end=end)
    daemon.advance(70)

    finding, = json.loads(daemon.pmctl("why", "--since", "2h", "--json").stdout)["findings"]
    assert (finding["kind"], finding["causes"][0]["cgroup"], finding["causes"][0]["process"]) == \
        ("burst", JOB, "tar:4711")
    around = {"start_us": burst_us - 5 * SECOND, "end_us": burst_us + 5_300_000}
    assert {end - start for start, end, _, _ in timeline(daemon, "l3-misses", **around)} == {100_000}
    assert counts(daemon, "l3-misses", **around)[JOB] == pytest.approx(count, rel=1e-3)
    assert counts(daemon, "l3-misses", "process")["tar:4711"] == pytest.approx(count, rel=1e-3)
    assert counts(daemon, "l3-misses")[JOB] == pytest.approx(count, rel=1e-3)
    assert sum(daemon.scrape().by("cpu", "pmu_events_total", event="l3-misses").values()) == \
        pytest.approx(daemon.truth("l3-misses"), rel=1e-2)


@pytest.mark.parametrize("interval", [0.1, 0.25, 0.5, 1, 5, 60])
def test_a_stop_loses_nothing_and_a_kill_ten_seconds_at_most(start, interval):
    daemon = start(config=f"[daemon]\ninterval = {interval * 1000:.0f}ms\n")
    for run_for, end in [(130.35, None), (0.5, None)] + [(120 + 0.9 * number, kill) for number in range(8)]:
        daemon.advance(run_for)
        ended_us = restart(daemon, down=100, end=end)
        daemon.advance(interval + 1)
        down_us = [start for start, _, _, gap in timeline(daemon, "cycles") if gap == "down"][-1]
        assert 0 <= ended_us - down_us <= (max(10, interval + 1) * SECOND if end else 0)


def test_downtime_is_a_gap_and_dilutes_no_rate(start):
    daemon = start()
    daemon.advance(200)
    rate = whole(daemon, "l3-misses", "machine")["all"]["value"]
    stopped_us = restart(daemon, down=400)
    started_us = daemon.wall_us()
    daemon.advance(200)

    assert [piece for piece in timeline(daemon, "l3-misses") if piece[3]] == [(stopped_us, started_us, None, "down")]
    by_minute = timeline(daemon, "l3-misses", step_us=MINUTE)
    assert [(end - start) // SECOND for start, end, value, _ in by_minute if value is None] == [360]
    assert [value for _, _, value, _ in by_minute if value] == pytest.approx([rate] * 8, rel=1e-3)
    machine, services = whole(daemon, "l3-misses", "machine")["all"], whole(daemon, "l3-misses")
    assert (machine["value"], machine["coverage"], machine["gap"]) == \
        (pytest.approx(rate, rel=1e-3), pytest.approx(0.5, abs=0.01), "down")
    # Also where the range begins or ends while pmud was down.
    for part in ({}, {"start_us": stopped_us + MINUTE}, {"end_us": started_us - MINUTE}):
        services = whole(daemon, "l3-misses", **part)
        total = sum(cell["count"] for cell in services.values())
        assert {name: cell["count"] / total for name, cell in services.items()} == \
            pytest.approx({WEB: 4e6 / rate, DB: 1e6 / rate, OTHER: 1 - 5e6 / rate}, rel=5e-3)
        assert (services[WEB]["value"], services[WEB]["gap"]) == (pytest.approx(4e6, rel=2e-3), "down")
    assert "could not see anything" in daemon.pmctl("why").stdout


def test_unlike_series_are_never_spliced(start):
    daemon = start(machines.skylake(cores=4), config="[daemon]\nevents = cpu/event=0xc4,name=mine/, msr/tsc/\n")
    daemon.advance(70)
    per_cpu = whole(daemon, "cycles", "cpu")["7"]["value"]
    daemon.machine = machines.skylake(cores=2)
    daemon.write_config("[daemon]\nevents = cpu/event=0xc0,name=mine/\n")
    stopped_us = restart(daemon, down=1)
    daemon.advance(70)
    before, after = {"end_us": stopped_us}, {"start_us": stopped_us + SECOND}

    cell = whole(daemon, "mine", "machine", **before)["all"]
    assert (cell["value"], cell["gap"]) == (None, "absent")
    assert whole(daemon, "mine", "machine", **after)["all"]["value"] > 0
    for part, cpus in ((before, 8), (after, 4)):
        cell = whole(daemon, "cycles", "machine", **part)["all"]
        assert (cell["value"], cell["gap"]) == (pytest.approx(cpus * per_cpu, rel=2e-2), None)
    assert whole(daemon, "cycles", "cpu", **before)["7"]["value"] == pytest.approx(per_cpu, rel=1e-3)
    # What is no longer counted stays known, through a reload and another restart.
    daemon.reload()
    restart(daemon)
    assert "msr/tsc/" in [past["name"] for past in daemon.status()["history"]["past"]]
    assert whole(daemon, "msr/tsc/", "machine", **before)["all"]["value"] > 0


def test_pods_are_named_after_a_restart(start):
    daemon, pod = start(), Pod("payments", "api-7d9f")
    daemon.control(*pod.log_commands("app"))
    daemon.add_cgroup(pod.cgroup("app"), **service([3], 6e6))
    daemon.advance(30)
    restart(daemon, down=5)
    assert whole(daemon, "l3-misses", "pod")["payments/api-7d9f"]["value"] == pytest.approx(6e6, rel=1e-2)


def test_a_step_of_the_clock_moves_this_run_alone(start):
    """As when a machine boots with a wrong clock, which is then set."""
    daemon = start()
    daemon.advance(100)
    first_us, _ = run_job(daemon)
    daemon.advance(10)
    stopped_us = restart(daemon, down=-20 * 365 * 86400)
    daemon.advance(700)
    assert daemon.status()["history"]["oldest_us"] == daemon.status()["started_us"]
    second_us, _ = run_job(daemon)
    daemon.advance(10)
    daemon.step_wall_clock(20 * 365 * 86400 + 50)
    second_us += (20 * 365 * 86400 + 50) * SECOND
    daemon.advance(10)
    for _ in range(2):
        bursts = sorted(incident["start_us"] for incident in daemon.call("Incidents")["incidents"])
        assert bursts == pytest.approx([first_us, second_us], abs=150_000, rel=0)
        peaks = [start for start, _, value, _ in timeline(daemon, "l3-misses") if (value or 0) > 1e8]
        assert [peaks[0], peaks[-1]] == pytest.approx([first_us, second_us + 200_000], abs=150_000, rel=0)
        assert (stopped_us, stopped_us + 50 * SECOND, None, "down") in timeline(daemon, "l3-misses")
        restart(daemon, down=1, end=kill)


def test_a_clock_that_was_set_back_overlaps_nothing(start):
    daemon = start()
    daemon.advance(200)
    count = daemon.truth("cycles")
    restart(daemon, down=-3600)
    daemon.advance(100)
    pieces = timeline(daemon, "cycles")
    assert sum(value * (end - start) / 1e6 for start, end, value, _ in pieces) == \
        pytest.approx(count + daemon.truth("cycles"), rel=2e-3)


def test_a_full_file_gives_up_seconds_then_samples_then_minutes(start):
    daemon = start(machines.sapphire_rapids(machines.layout(2, 8, 2)), config=SHORT_MEMORY + "history_disk = 1M\n",
                   before=[["switches", 1000, 1, 1]])
    dice = random.Random(3)

    def pass_noisily(seconds, each):
        for _ in range(seconds // each):
            daemon.set_rates("cycles", {cpu: dice.uniform(1.9e9, 2e9) for cpu in daemon.machine.ids})
            daemon.advance(each)
            assert daemon.file.stat().st_size <= 1 << 20

    def kept(tier):
        return select(daemon.file, "SELECT min(start_ns) / 1000000000 FROM blocks WHERE tier = ?", tier)[0][0]

    pass_noisily(100, 10)
    burst_us, count = run_job(daemon)
    while kept(SECONDS) == 0:
        pass_noisily(600, 30)
    assert (kept(MINUTES), kept(SECONDS), kept(SAMPLES)) == (0, 59, 94)
    pieces = timeline(daemon, "cycles")
    assert {gap for *_, gap in pieces} == {None}
    assert {round((end - start) / 1e5) for start, end, _, _ in pieces[1:]} == {1, 10, 600}
    disk = daemon.status()["history"]["disk"]
    assert disk["samples"] == [{"start_us": burst_us // SECOND * SECOND - 5 * SECOND,
                                "end_us": burst_us // SECOND * SECOND + 6 * SECOND}]
    assert max(end for start, end, _, _ in pieces if end - start == MINUTE) == disk["seconds_from_us"]

    daemon.reload(SHORT_MEMORY + "history_disk = 1M\ninterval = 10s\n")
    while kept(MINUTES) == 0:
        assert counts(daemon, "l3-misses", end_us=burst_us + 5 * MINUTE)[JOB] == pytest.approx(count, rel=1e-3)
        pass_noisily(7200, 600)
    assert kept(SECONDS) > kept(MINUTES) and daemon.status()["history"]["disk"]["problem"] is None
    assert {gap for *_, gap in timeline(daemon, "cycles")} == {None}


def test_a_lower_limit_shrinks_the_file(start):
    daemon = start(machines.sapphire_rapids(machines.layout(2, 8, 2)), config="[daemon]\ninterval = 1s\n")
    while daemon.file.stat().st_size < 1.3 * (1 << 20):
        daemon.advance(1800)
    daemon.reload("[daemon]\ninterval = 1s\nhistory_disk = 1M\n")
    daemon.advance(10)
    assert daemon.status()["history"]["disk"]["bytes"] == daemon.file.stat().st_size <= 1 << 20


def test_history_days_ends_it_but_not_before_the_clock_may_be_set(start):
    daemon = start(config="[daemon]\nhistory_days = 2\n")
    daemon.advance(100)
    run_job(daemon)
    daemon.advance(10)
    restart(daemon, down=86400)
    daemon.advance(100)
    second_us = daemon.status()["started_us"]
    restart(daemon, down=86400)
    daemon.advance(590)
    assert select(daemon.file, "SELECT count(*) FROM runs") == [(3,)]
    daemon.advance(20)
    assert daemon.status()["history"]["oldest_us"] == second_us
    assert select(daemon.file, "SELECT (SELECT count(*) FROM runs), (SELECT count(*) FROM incidents)") == [(2, 0)]
    assert daemon.call("Incidents")["incidents"] == []


def test_watch_and_a_single_reply_reach_back_across_a_restart(start):
    daemon = start()
    daemon.advance(30)
    run_job(daemon)
    daemon.advance(10)
    restart(daemon, down=20)
    daemon.advance(30)
    reply = daemon.call("History", events=["l3-misses"], by="cgroup", step_us=10 * SECOND)
    assert [column["id"] for column in reply["columns"]] == [DB, JOB, WEB, OTHER]
    assert {len(piece["values"]) for piece in reply["slices"]} == {4}
    assert sum(piece["gaps"][2] == "down" for piece in reply["slices"] if "gaps" in piece) >= 2

    with daemon.connect() as connection:
        seen = []
        for reply in connection.stream("Watch", events=["cycles"], by="machine", step_us=SECOND, since_us=80 * SECOND):
            seen += reply["slices"]
            if seen and seen[-1]["end_us"] > daemon.wall_us() - 2 * SECOND:
                break
    assert all(before["end_us"] == after["start_us"] for before, after in zip(seen, seen[1:]))
    assert seen[0]["start_us"] == pytest.approx(daemon.wall_us() - 80 * SECOND, abs=SECOND, rel=0)


def test_the_directory_is_systemds_unless_set_and_needs_a_restart_to_change(sim, tmp_path):
    assert sim(machines.skylake()).status()["history"]["disk"] is None
    daemon = sim(machines.skylake(), env={"STATE_DIRECTORY": f"{tmp_path}/a:{tmp_path}/b"})
    assert daemon.status()["history"]["disk"]["path"] == f"{tmp_path}/a/{FILE_NAME}"
    assert daemon.reload("[daemon]\nhistory_dir = none\n") == {"restart_needed": ["history_dir"]}
    with pytest.raises(VarlinkError, match="history_disk.*less than 1M"):
        daemon.reload("[daemon]\nhistory_disk = 0\n")
