"""A reload keeps the totals and history of what has not changed."""

import random
import signal

import pytest

from harness import VarlinkError, machines, wait_for
from harness.truth import (HISTORY_PRECISION, NeverFalls, assert_counts_from_now, by_cpu, column, counted, exactly,
                           fresh, gap_seconds, happened, history_sum)

BASE = "[daemon]\ninterval = 100ms\n"


@pytest.fixture
def daemon(sim):
    daemon = sim(machines.skylake(), config=BASE)
    daemon.advance(100.03)
    return daemon


@pytest.mark.parametrize("config", [
    BASE, BASE + "events = ref-cycles, minor-faults",
    BASE + "profiles = software\nevents = {l3-misses,instructions,cycles}, dtlb-walks",
    "[daemon]\ninterval = 1s", "[daemon]\ninterval = 10ms", BASE + "history_memory = 1MiB",
    BASE + "profiles = default, cache, tlb, branch", BASE + "[group pin]\nevents = l3-misses\npinned = yes",
], ids=["same", "added", "regrouped", "slower", "faster", "less-memory", "multiplexed", "pinned"])
def test_there_and_back_loses_no_count_and_no_history(daemon, config):
    def events():
        return {event["name"] for event in daemon.status()["events"]}

    never_falls, lasting = NeverFalls(daemon), events()
    for text in (config, BASE):
        never_falls()
        never_falls.forget("group=", *(f'event="{name}"' for name in events() - lasting))
        daemon.reload(text)
        daemon.advance(10)
    # A multiplexed group's wait for its next turn ends with it.
    assert by_cpu(never_falls(fresh(daemon)), "l3-misses") == pytest.approx(happened(daemon, "l3-misses"), rel=1e-5)
    rows = column(daemon, "l3-misses", cpu=1)
    seconds = sum(row["seconds"] for row in rows)
    assert seconds == pytest.approx(120, abs=0.11) and gap_seconds(rows) == {}
    assert history_sum(rows) == pytest.approx(seconds * daemon.rate("l3-misses", 1), rel=HISTORY_PRECISION)
    ratios = [row["value"] for row in column(daemon, "l3-mpki", cpu=1)]
    assert ratios == pytest.approx([1000 * daemon.rate("l3-misses", 1) / daemon.rate("instructions", 1)] * len(rows),
                                   rel=1e-3)


def test_a_group_that_gains_a_member_keeps_its_raw_counts_and_times(daemon):
    never_falls = NeverFalls(daemon)
    never_falls()
    daemon.reload(BASE + "events = ref-cycles, minor-faults")
    assert never_falls().sum("pmu_events_raw_total", event="cycles") == pytest.approx(daemon.truth("cycles"), abs=4)


def test_a_new_event_has_no_past_and_a_dropped_one_goes(daemon):
    daemon.reload(BASE + "profiles = software")
    daemon.advance(2)
    metrics = fresh(daemon)
    assert "cycles" not in metrics.by("event", "pmu_events_total") and len(daemon.groups(0)) == 1
    assert by_cpu(metrics, "minor-faults") == exactly({cpu: 2 * daemon.rate("minor-faults", cpu) for cpu in range(4)})
    assert gap_seconds(column(daemon, "minor-faults", cpu=0)) == {"absent": pytest.approx(100, abs=0.11)}


def test_a_name_that_now_means_another_event_starts_anew(sim):
    daemon = sim(machines.skylake(), config=BASE + "events = cpu/event=0xc4,name=mine/")
    daemon.advance(5)
    daemon.reload(BASE + "events = cpu/event=0xc5,name=mine/")
    daemon.advance(1)
    metrics = fresh(daemon)
    assert by_cpu(metrics, "mine")[0] == exactly(daemon.rate("branch-misses", 0))
    assert metrics.value("pmu_events_raw_total", event="mine", cpu=0) == exactly(daemon.rate("branch-misses", 0))
    assert max(row["value"] or 0 for row in column(daemon, "mine", cpu=0)) < 1.01 * daemon.rate("branch-misses", 0)


def test_our_own_pinned_group_is_not_taken_for_a_rival(sim):
    config = BASE + "profiles = none\n[group pin]\nevents = l3-misses, dtlb-walks, branches\npinned = yes"
    daemon = sim(machines.skylake(), config=config)
    daemon.reload()
    assert daemon.status()["notices"] == []
    assert_counts_from_now(daemon, "branches")


def test_cpus_that_are_dropped_and_named_again_keep_their_totals(daemon):
    never_falls = NeverFalls(daemon, may_vanish=['cpu="1"', 'cpu="3"'])
    never_falls()
    daemon.reload(BASE + "cpus = 0,2")
    daemon.advance(5)
    assert daemon.groups(1) == []
    never_falls()
    daemon.reload(BASE)
    assert_counts_from_now(daemon, "cycles")
    never_falls()


@pytest.mark.parametrize("mistake, words", [("events = l3-mises", "pmud.conf:3"), ("intervall = 1s", "did you mean"),
                                            ("events = {r1,r2,r3,r4,r5}", "does not fit"), ("cpus = 99", "online")])
@pytest.mark.field_report("collectd/collectd/issues/2675", "An unknown event name crashes the daemon")
def test_a_bad_file_leaves_the_old_configuration_counting(daemon, mistake, words):
    with pytest.raises(VarlinkError) as refusal:
        daemon.reload(BASE + mistake)
    assert words in refusal.value.message and words in daemon.status()["reload_error"]
    daemon.advance(1)
    assert counted(daemon, "l3-misses") == exactly(happened(daemon, "l3-misses"))
    assert daemon.scrape().value("pmud_config_last_reload_successful") == 0
    daemon.reload(BASE)
    assert daemon.scrape().value("pmud_config_last_reload_successful") == 1


def test_sighup_reloads(daemon):
    daemon.write_config(BASE + "events = branches")
    daemon.signal(signal.SIGHUP)
    wait_for(lambda: "branches" in [event["name"] for event in daemon.status()["events"]], "the reload")
    assert_counts_from_now(daemon, "branches")


@pytest.mark.parametrize("seed", range(3))
def test_history_adds_up_through_any_change_of_interval_and_retention(sim, seed):
    generator = random.Random(seed)
    daemon = sim(machines.no_pmu(), config=BASE)
    for _ in range(25):
        settings = {"interval": ["10ms", "70ms", "auto", "1s", "1500ms", "7s", "60s"],
                    "history_samples": ["1s", "1m", "10m"], "history_seconds": ["1s", "3m", "1h"]}
        daemon.reload("[daemon]\n" + "".join(f"{key} = {generator.choice(all_)}\n" for key, all_ in settings.items()))
        daemon.set_rate("page-faults", 10 ** generator.uniform(3, 6))
        daemon.advance(10 ** generator.uniform(-1, 2.3))
    daemon.reload(BASE)
    daemon.set_rate("page-faults", 0)
    daemon.advance(1)
    assert counted(daemon, "page-faults") == exactly(happened(daemon, "page-faults"))
    for step in ({}, {"step_us": 10**6}, {"step_us": 120 * 10**6}):
        rows = column(daemon, "page-faults", cpu=1, **step)
        assert all(earlier["end_us"] == later["start_us"] for earlier, later in zip(rows, rows[1:]))
        assert history_sum(rows) == pytest.approx(daemon.truth("page-faults", 1), rel=HISTORY_PRECISION)
