"""pmctl history and status against the simulator's truth."""

import json
import re
from datetime import datetime

import pytest

from harness import machines
from harness.incident import BURST_RATE, BURST_SECONDS, assert_nested_shares, stage_incident, stage_nested_services
from harness.readings import HOSTILE_CGROUP, HOSTILE_EVENT, csv_rows, number, row_of


def as_json(daemon, *arguments):
    return json.loads(daemon.pmctl(*arguments, "--json").stdout)


def test_a_200_ms_burst_is_found_five_minutes_later(sim):
    incident = stage_incident(sim, machines.sapphire_rapids(), cpu=6, before=70.33, after=300)
    daemon = incident.daemon
    burst, = as_json(daemon, "history", "--bursts")
    assert (burst["event"], burst["cpus"], burst["service"]) == ("l3-misses", "6", "backup.service")
    assert burst["start_us"] <= incident.start_us and incident.start_us + 200_000 <= burst["end_us"]
    assert burst["end_us"] - burst["start_us"] == pytest.approx(300_000, rel=0.01)
    assert burst["peak"] - burst["usual"] == pytest.approx(BURST_RATE, rel=0.001)
    assert burst["extra"] == pytest.approx(BURST_RATE * BURST_SECONDS, rel=0.001)

    text = daemon.pmctl("history", "--bursts", env={"TZ": "UTC"}).stdout
    assert re.search(r"^l3-misses +12:01:10\S* +300ms +40\dM +\S+ +80.0M +backup.service +6$", text, re.M), text

    rows = csv_rows(daemon.pmctl("history", "-e", "l3-misses", "--since", "6m", "--peaks", "--csv").stdout)
    highest = max(rows, key=lambda row: float(row["peak"]))
    assert (highest["cpu"], highest["time"][:19]) == ("6", "2025-06-02T12:01:10")


def test_a_fresh_burst_on_several_cpus_is_placed_to_the_sample(sim):
    daemon = sim(machines.zen4(), "--interval", "100ms")
    daemon.advance(20.04)
    start_us = daemon.wall_us()
    daemon.burst("dtlb-walks", 1e8, 0.2, cpus=[2, 3, 7])
    daemon.advance(10)
    burst, = as_json(daemon, "history", "--bursts")
    assert (burst["event"], burst["cpus"]) == ("dtlb-walks", "2-3,7") and "service" not in burst
    assert -100_000 < burst["start_us"] - start_us <= 0 <= burst["end_us"] - start_us - 200_000 < 100_000
    rise = sum(1e8 - daemon.rate("dtlb-walks", cpu) for cpu in (2, 3, 7))
    assert burst["extra"] == pytest.approx(rise * 0.2, rel=0.001)


def test_no_service_is_blamed_for_a_burst_outside_them(sim):
    daemon = stage_nested_services(sim)
    daemon.advance(10)
    daemon.burst("l3-misses", 1e8, 0.2, cpus=[5])
    daemon.advance(10)
    burst, = as_json(daemon, "history", "--bursts")
    assert burst["cpus"] == "5" and "service" not in burst


def test_a_handful_of_events_on_an_idle_cpu_is_no_burst(sim):
    daemon = sim(machines.no_pmu(), "--interval", "100ms", "-e", "page-faults")
    daemon.set_rate("page-faults", 0)
    for rate, expected in (100, []), (10_000, [2000]):
        daemon.advance(10)
        daemon.burst("page-faults", rate, 0.2, cpus=[1])
        daemon.advance(10)
        assert [round(burst["extra"], -1) for burst in as_json(daemon, "history", "--bursts")] == expected


def test_multiplexing_and_pauses_are_no_bursts(sim):
    daemon = sim(machines.skylake())
    daemon.advance(10)
    daemon.rival(4)
    daemon.advance(10)
    daemon.call("Pause", duration_us=3_000_000)
    daemon.advance(10)
    assert daemon.pmctl("history", "--bursts").stdout.startswith("No bursts")


def test_csv_is_long_form_and_sums_to_the_truth(sim):
    daemon = sim(machines.skylake(), "--interval", "100ms")
    daemon.advance(2)
    daemon.call("Pause", duration_us=1_000_000)
    daemon.advance(3)
    text = daemon.pmctl("history", "-e", "l3-misses", "--cpus", "1,3", "--csv").stdout
    assert text.startswith("time,cpu,event,rate,coverage\n")
    rows = csv_rows(text)
    assert {row["cpu"] for row in rows} == {"1", "3"}
    assert all(re.fullmatch(r"2025-06-02T12:00:0\d\.\d{3}Z", row["time"]) for row in rows)
    own = [row for row in rows if row["cpu"] == "3"]
    times = [datetime.fromisoformat(row["time"]) for row in own]
    assert times == sorted(set(times)) and len(own) in (49, 50)
    assert [row["coverage"] for row in own if row["rate"] == ""] in (["0"] * 9, ["0"] * 10)
    assert [float(row["rate"]) for row in own if row["rate"]] == pytest.approx(
        [daemon.rate("l3-misses", 3)] * sum(bool(row["rate"]) for row in own), rel=1e-3)


@pytest.mark.parametrize("by", ["cpu", "core", "l3", "socket", "node", "machine"])
def test_each_rollup_is_a_ratio_of_sums(sim, by):
    machine = machines.zen4()
    daemon = sim(machine)
    daemon.advance(3)
    rows = as_json(daemon, "history", "--by", by, "--step", "1s")[1]["rows"]
    seen = []
    for row in rows:
        ranges = [part.split("-") for part in row["cpus"].split(",")]
        cpus = [cpu for ends in ranges for cpu in range(int(ends[0]), int(ends[-1]) + 1)]
        instructions, cycles = (sum(daemon.rate(name, cpu) for cpu in cpus) for name in ("instructions", "cycles"))
        assert row["values"]["instructions"]["value"] == pytest.approx(instructions, rel=1e-4)
        assert row["values"]["ipc"]["value"] == pytest.approx(instructions / cycles, rel=1e-4)
        seen += cpus
    assert sorted(seen) == machine.ids and len(rows) == {"cpu": 8, "core": 4, "l3": 2}.get(by, 1)


def test_uncore_series_go_by_socket(sim):
    daemon = sim(machines.sapphire_rapids(), config="[daemon]\nprofiles = default, power")
    daemon.set_rate("package-energy", 90 * 2**32)
    daemon.advance(3)
    text = daemon.pmctl("history", "--by", "socket", "-e", "package-*", "--step", "1s").stdout
    assert text.splitlines()[-1].split()[1:] == ["1", "90.0", "90.0", "100%"]
    assert "use --by socket" in daemon.pmctl("history", "--by", "cpu", "-e", "package-watts", status=2).stderr


def test_cgroups_are_ranked_and_nested_ones_counted_once(sim):
    daemon = stage_nested_services(sim)
    rows = as_json(daemon, "history", "--by", "cgroup", "--step", "1s")[2]["rows"]
    shares = {row["id"].split("/")[-1]: row["share"] for row in rows}
    assert_nested_shares(shares)
    assert rows[1]["values"]["l3-misses"]["value"] == pytest.approx(12e6, rel=1e-3)
    rows = as_json(daemon, "history", "--by", "cgroup", "--step", "1s", "--sort", "ipc")[2]["rows"]
    ipcs = [row["values"]["ipc"]["value"] for row in rows[:-1]]
    assert ipcs == sorted(ipcs, reverse=True)


def test_a_short_lived_cgroup_has_the_share_of_what_it_did(sim):
    busy = {"cpus": [0], "share": 0.5, "rates": {"l3-misses": 1e6}}
    daemon = sim(machines.skylake(), config="[cgroups]\nmatch = /*\nevents = l3-misses", cgroups={"/steady": busy})
    daemon.advance(45)
    daemon.add_cgroup("/job", **busy)
    daemon.advance(6)
    rows = as_json(daemon, "history", "--by", "cgroup", "--step", "1h")[0]["rows"]
    assert [row["id"] for row in rows] == ["/steady", "/job", "(other)"]
    assert rows[1]["share"] / rows[0]["share"] == pytest.approx(6 / 51, rel=0.02)


def test_hostile_names_stay_text(sim):
    daemon = sim(machines.skylake(), "-e", f"cpu/event=0xc0,name={HOSTILE_EVENT}/", config="[cgroups]\nmatch = /*",
                 cgroups={HOSTILE_CGROUP: {"cpus": [0], "share": 1}})
    daemon.advance(3)
    assert "'" + HOSTILE_EVENT in {row["event"] for row in csv_rows(daemon.pmctl("history", "--csv").stdout)}
    rows = csv_rows(daemon.pmctl("history", "--by", "cgroup", "--csv").stdout)
    rows = [row for row in rows if row["cgroup"] != "(other)"]
    assert rows and all(len(row) == 5 and '"a,b"' in row["cgroup"] for row in rows)
    for arguments in (["--csv"], ["--json"], []):
        text = daemon.pmctl("history", "--by", "cgroup", *arguments, env={"LC_ALL": "C.UTF-8"}).stdout
        assert "%s%n日本" in text and not re.search(r"[\x00-\x09\x0b-\x1f]", text)
    assert "\u202e" not in text


def test_status_gives_each_state_with_its_reason(sim):
    daemon = sim(machines.skylake(), "--interval", "100ms")
    daemon.rival(4)
    daemon.advance(5)
    text = daemon.pmctl("status").stdout
    assert row_of(text, "l3-misses")[1] == "multiplexed" and "config=0x20d1" in text
    assert 0.4 < number(next(word for word in row_of(text, "hardware") if word.endswith("%"))) < 0.6
    assert re.search(r"^History +100ms steps for 1m, 1s steps for 15m, 1m steps for 24h", text, re.M)
    assert as_json(daemon, "status")["groups"] == daemon.status()["groups"]

    text = sim(machines.no_pmu()).pmctl("status").stdout
    state, note = row_of(text, "l3-misses")[1:3]
    assert row_of(text, "ipc")[1:3] == ["unavailable", note]
    assert state == "unsupported" and "PMU" in " ".join(row_of(text, note))


def test_status_says_to_what_the_memory_cap_shortens_history(sim):
    text = sim(machines.sparse_512(), config="[daemon]\nhistory_memory = 16M").pmctl("status").stdout
    assert "(not 24h)" in text and "raise history_memory" in text


def test_a_glob_takes_what_has_values(sim):
    daemon = sim(machines.no_pmu())
    daemon.advance(3)
    result = daemon.pmctl("history", "-e", "c*", "--step", "1s")
    assert result.stdout.split()[:4] == ["TIME", "context-switches", "cpu-migrations", "COV"] and result.stderr == ""


@pytest.mark.parametrize("arguments, status, message", [
    (["-e", "page-fault"], 2, "did you mean 'page-faults'"),
    (["-e", "l3-misses"], 1, "l3-misses is unsupported"),
    (["--by", "cgroup"], 1, "counting per cgroup is off"),
    (["--by", "sockets"], 2, "did you mean 'socket'"),
    (["--cpus", "7"], 2, "none of 7, but on 0-1"),
    (["--since", "10"], 2, "neither a duration"),
    (["--since", "1s", "--until", "2s"], 2, "is not before --until"),
    (["--until", "1h"], 1, "the history begins at"),
    (["--step", "0"], 2, "at least 1ms"),
    (["--csv", "--json"], 2, "does not go with"),
    (["--peaks", "--by", "core"], 2, "peaks are kept by cpu"),
    (["--bursts", "--by", "machine", "--cpus", "0"], 2, "not for the sum of some"),
    (["--sort", "ipc"], 2, "is not among what is shown"),
])
def test_history_refuses_with_the_cause(sim, arguments, status, message):
    daemon = sim(machines.no_pmu(), config="[attribution]\nmode = off")
    daemon.advance(3)
    result = daemon.pmctl("history", *arguments, status=status)
    assert message in result.stderr and result.stdout == ""
