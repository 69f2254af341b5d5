"""Tiered history, and bursts."""

import random

import pytest

from harness import machines
from harness.truth import HISTORY_PRECISION, column, counted, fresh, gap_seconds, history_sum, recent

SECOND = 10**6
STORM = 5e8


@pytest.fixture
def daemon(sim):
    return sim(machines.neoverse(), "--interval", "100ms")


def advance_to_tick(daemon):
    """Ends just as a sample does."""
    daemon.advance(0.2)
    daemon.advance(0.1 - (daemon.wall_us() - column(daemon, "cycles", since_us=SECOND)[-1]["end_us"]) / 1e6)


def assert_seamless(rows):
    assert all(earlier["end_us"] == later["start_us"] for earlier, later in zip(rows, rows[1:]))


def machine_rate(daemon, signal):
    return sum(daemon.rate(signal, cpu) for cpu in daemon.machine.ids)


def test_each_tier_reaches_as_far_as_it_should(daemon):
    daemon.advance(3600)
    rows, now_us = column(daemon, "cycles", cpu=0), daemon.wall_us()
    assert_seamless(rows)
    assert now_us - rows[0]["start_us"] == 3600 * SECOND
    for age, length in [(59, 0.1), (14 * 60, 1), (59 * 60, 60)]:
        assert max(row["seconds"] for row in rows if row["start_us"] >= now_us - age * SECOND) == pytest.approx(length)


@pytest.mark.once
def test_a_day_is_kept_and_no_more(sim):
    daemon = sim(machines.no_pmu(), "--interval", "2s")
    daemon.advance(26 * 3600)
    rows = column(daemon, "page-faults")
    assert_seamless(rows)
    assert (daemon.wall_us() - rows[0]["start_us"]) / SECOND == pytest.approx(24 * 3600, abs=180)


@pytest.mark.parametrize("rivals", [0, 2, 40])
def test_sums_agree_with_the_totals_at_every_step(daemon, rivals):
    generator = random.Random(1)
    others = [daemon.rival(6, cpus=[1]) for _ in range(rivals)]
    for _ in range(60):
        daemon.set_rate("l3-misses", 10 ** generator.uniform(3, 8), cpus=[generator.randrange(4)])
        daemon.advance(generator.uniform(0.01, 40))
        daemon.scrape()
    for rival in others:
        rival.close()
    advance_to_tick(daemon)
    totals = counted(daemon, "l3-misses")
    for step in [{}, {"step_us": SECOND}, {"step_us": 7 * SECOND}, {"step_us": 300 * SECOND}]:
        for cpu, total in [(1, totals[1]), (None, sum(totals.values()))]:
            rows = column(daemon, "l3-misses", cpu, **step)
            assert_seamless(rows)
            assert history_sum(rows) == pytest.approx(total, rel=HISTORY_PRECISION)


def test_each_rollup_sums_its_own_cpus(sim):
    daemon = sim(machines.sapphire_rapids())
    daemon.advance(2)
    for by, key in [("core", lambda cpu: f"{cpu.socket}/{cpu.core}"), ("socket", lambda cpu: str(cpu.socket)),
                    ("node", lambda cpu: str(cpu.socket)), ("machine", lambda _: "all")]:
        expected = {}
        for cpu in daemon.machine.cpus:
            expected[key(cpu)] = expected.get(key(cpu), 0) + daemon.rate("l3-misses", cpu.id)
        assert recent(daemon, "l3-misses", by) == pytest.approx(expected, rel=1e-4)


def test_a_ratio_over_time_is_a_ratio_of_sums(daemon):
    for cycles, instructions in [(3e9, 9e9), (1e8, 1e7)]:
        daemon.set_rate("cycles", cycles)
        daemon.set_rate("instructions", instructions)
        daemon.advance(10)
    advance_to_tick(daemon)
    expected = daemon.truth("instructions") / daemon.truth("cycles")
    assert recent(daemon, "ipc", "machine", seconds=60) == {"all": pytest.approx(expected, rel=1e-3)}


def test_a_coarse_row_with_a_gap_has_the_rate_of_what_was_measured(daemon):
    daemon.advance(10)
    daemon.offline(1)
    daemon.advance(30)
    daemon.online(1)
    daemon.advance(1200)
    first = column(daemon, "cycles", cpu=1)[0]
    assert (first["seconds"], first["gap"]) == (pytest.approx(60, abs=0.1), "offline")
    assert first["value"] == pytest.approx(daemon.rate("cycles", 1), rel=1e-4)
    assert first["coverage"] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("step", [-3600, -0.35, 86400 * 365])
def test_a_step_of_the_wall_clock_neither_reorders_nor_loses_samples(daemon, step):
    daemon.advance(90)
    daemon.step_wall_clock(step)
    daemon.advance(30)
    advance_to_tick(daemon)
    rows = column(daemon, "l3-misses")
    assert_seamless(rows)
    assert gap_seconds(rows) == {} and rows[-1]["end_us"] == daemon.wall_us()
    assert history_sum(rows) == pytest.approx(daemon.truth("l3-misses"), rel=HISTORY_PRECISION)
    assert len(column(daemon, "l3-misses", since_us=40 * SECOND)) == 400


@pytest.mark.once
def test_the_memory_cap_shortens_retention_and_status_says_to_what(sim):
    # Attribution would keep a quarter of it for cgroups and processes.
    config = "[attribution]\nmode = off\n"
    daemon = sim(machines.sapphire_rapids(), "--interval", "1s", config=config + "[daemon]\nhistory_memory = 1MiB")
    unlimited = sim(machines.sapphire_rapids(), "--interval", "1s", config=config)
    daemon.advance(9 * 3600)
    history = daemon.status()["history"]
    assert 0.9 * 2**20 < history["bytes"] <= history["limit_bytes"] == 2**20
    saved = unlimited.use()["heap_bytes"] - daemon.use()["heap_bytes"]
    assert saved == pytest.approx(unlimited.status()["history"]["bytes"] - history["bytes"], rel=0.2)
    minutes = history["tiers"][-1]
    assert minutes["retention_us"] < minutes["wanted_us"]
    rows = column(daemon, "cycles")
    assert_seamless(rows)
    assert daemon.wall_us() - rows[0]["start_us"] == pytest.approx(minutes["retention_us"], abs=130 * SECOND)


@pytest.mark.parametrize("minutes, resolution", [(0.5, 0.1), (5, 1), (30, 60)])
def test_a_200_ms_burst_is_found_later_with_its_cpu_time_and_size(daemon, minutes, resolution):
    daemon.advance(7.33)
    began_us = daemon.wall_us()
    daemon.burst("l3-misses", STORM, 0.2, cpus=[2])
    daemon.advance(60 * minutes)

    columns, slices = daemon.history(events=["l3-misses"], peaks=True)
    peak, cpu, start_us, end_us = max((peak, each["id"], piece["start_us"], piece["end_us"])
                                      for piece in slices for each, peak in zip(columns, piece["peaks"]))
    assert (cpu, peak) == ("2", pytest.approx(STORM, rel=1e-4))
    assert start_us < began_us + 200_000 and began_us < end_us <= start_us + resolution * SECOND
    usual = daemon.rate("l3-misses", 2)
    excess = sum((row["value"] - usual) * row["seconds"] for row in column(daemon, "l3-misses", cpu=2))
    assert excess == pytest.approx((STORM - usual) * 0.2, rel=1e-3)


def test_a_200_ms_burst_survives_a_60_s_scrape(daemon):
    usual = machine_rate(daemon, "l3-misses")
    daemon.advance(1.03)
    daemon.burst("l3-misses", STORM, 0.2, cpus=[2])
    daemon.advance(58.77)
    for _ in range(2):
        metrics = fresh(daemon)
        assert metrics.value("pmu_event_peak_rate", event="l3-misses") == \
            pytest.approx(usual - daemon.rate("l3-misses", 2) + STORM, rel=1e-4)

    buckets = {float(bound): count
               for bound, count in metrics.by("le", "pmu_event_interval_rate_bucket", event="l3-misses").items()}
    intervals = metrics.value("pmu_event_interval_rate_count", event="l3-misses")
    assert intervals == pytest.approx(600, abs=1) and len(buckets) <= 12
    assert buckets[1e6] == 0 and intervals - buckets[1e7] == 3 and buckets[1e8] < buckets[1e9] == intervals
    daemon.advance(3)
    assert daemon.scrape().value("pmu_event_peak_rate", event="l3-misses") == pytest.approx(usual, rel=1e-4)


@pytest.mark.parametrize("interval, rivals", [("100ms", 3), ("10ms", 9), ("100ms", 40)])
def test_multiplexing_a_steady_load_invents_no_burst(sim, interval, rivals):
    daemon = sim(machines.neoverse(), "--interval", interval)
    for _ in range(rivals):
        daemon.rival(6)
    daemon.advance(30)
    assert daemon.scrape().value("pmu_event_peak_rate", event="l3-misses") <= 1.001 * machine_rate(daemon, "l3-misses")
    for cpu, rate in [(0, daemon.rate("l3-misses", 0)), (None, machine_rate(daemon, "l3-misses"))]:
        assert max(row["peak"] for row in column(daemon, "l3-misses", cpu, step_us=SECOND)[:-1]) <= 1.001 * rate


def test_work_that_falls_into_the_groups_turn_is_not_scaled_into_a_burst(daemon):
    """2 ms of work in each interval, which the group sees whole or not at all. Scaled, that is up to ten times it."""
    for _ in range(9):
        daemon.rival(6, cpus=[0])
    daemon.set_rate("l3-misses", 0)
    for _ in range(200):
        daemon.burst("l3-misses", STORM, 0.002, cpus=[0])
        daemon.advance(0.099)
    true_peak = STORM * 0.002 / 0.1
    assert max(row["value"] or 0 for row in column(daemon, "l3-misses", cpu=0)) > 5 * true_peak
    assert true_peak <= daemon.scrape().value("pmu_event_peak_rate", event="l3-misses") < 3.5 * true_peak


def test_scrapes_between_ticks_split_no_sample(sim):
    daemon = sim(machines.neoverse(), "--interval", "1s")
    for _ in range(40):
        daemon.advance(0.13)
        daemon.scrape()
    rows = column(daemon, "cycles", cpu=0)[1:]
    assert [row["seconds"] for row in rows] == [1] * 4
    assert [row["value"] for row in rows] == pytest.approx([daemon.rate("cycles", 0)] * 4, rel=1e-5)


@pytest.mark.parametrize("step", [{}, {"step_us": SECOND}], ids=["samples", "seconds"])
def test_a_watcher_gets_each_stretch_once_and_only_when_it_is_final(daemon, step):
    daemon.advance(1)
    with daemon.connect() as connection:
        replies = connection.stream("Watch", events=["l3-misses"], cpus="1", **step)
        rows = list(next(replies)["slices"])
        rivals = [daemon.rival(6, cpus=[1]) for _ in range(60)]
        for change in (daemon.reload, lambda: daemon.stall(3), lambda: daemon.offline(2), lambda: daemon.online(2),
                       lambda: [rival.close() for rival in rivals]):
            daemon.advance(2.03)
            change()
        end_us = daemon.wall_us()
        daemon.advance(3)
        while not rows or rows[-1]["end_us"] < end_us:
            rows += next(replies)["slices"]
    assert_seamless(rows)
    assert [row["values"][0] for row in rows] == pytest.approx([daemon.rate("l3-misses", 1)] * len(rows), rel=1e-3)


def test_a_sum_with_a_starved_cpu_is_marked_and_a_ratio_leaves_that_cpu_out(daemon):
    daemon.rival(6, cpus=[3], pinned=True)
    daemon.advance(5)
    last = column(daemon, "instructions")[-1]
    assert (last["gap"], last["coverage"]) == ("starved", 0.75)
    instructions, cycles = (sum(daemon.rate(event, cpu) for cpu in range(3)) for event in ("instructions", "cycles"))
    assert column(daemon, "ipc")[-1]["value"] == pytest.approx(instructions / cycles, rel=1e-4)
