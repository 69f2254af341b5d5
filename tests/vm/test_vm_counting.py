"""Counting on a real PMU driver: multiplexing, pinning, hotplug, planning and pausing."""

import csv

import pytest

from harness import Metrics

BILLION = 10**9
EVENT = "instructions:u"
PAIR = "{instructions:u,cycles:u}"
CPU1_ONLINE = "/sys/devices/system/cpu/cpu1/online"
SCRAPE = "wget -qO- http://127.0.0.1:17680/metrics"


def totals(guest, cpu):
    # A scrape may be 100 ms old, and a multiplexed group has to get its turn.
    guest.run("sleep 0.3")
    return guest.scrape().by("event", "pmu_events_total", cpu=cpu)


def counted(guest, script, cpu=0):
    """What the daemon counts while the script runs, by event, and the script's result."""
    before = totals(guest, cpu)
    result = guest.run(script)
    return {event: total - before.get(event, 0) for event, total in totals(guest, cpu).items()}, result


def perf_rows(result):
    """(count, percentage of the time that it ran) for each event of `perf stat -x,`."""
    return [(int(row[0]), float(row[4])) for row in csv.reader(result.stderr.splitlines()) if row[0]]


def wait_for_state(guest, state):
    guest.run(f"""
        has_state() {{ {SCRAPE} | grep -q '^pmu_event_info.*state="{state}"'; }}
        await has_state
    """)


def start_pinned_rival(guest):
    """Takes all six general counters of CPU 0, and returns the pid to kill."""
    return int(guest.run("""
        rm -f /tmp/rival
        rival 0 pinned 1 6 sh -c 'touch /tmp/rival; exec sleep 1000000' &
        await test -e /tmp/rival
        echo $!
    """).stdout)


def test_loop_is_counted_while_rivals_come_and_go(guest):
    # Busy alone and idle among rivals, then the reverse: scaling the lifetime's count gets both badly wrong.
    guest.start_daemon("-e", PAIR)
    counts, _ = counted(guest, f"""
        (while [ ! -e /tmp/done ]; do {SCRAPE} >>/tmp/scrapes; echo END >>/tmp/scrapes; sleep 0.5; done) &
        loop 0 {2 * BILLION}
        rival 0 flexible 4 6 sleep 4
        sleep 2
        rival 0 flexible 3 6 loop 0 {5 * BILLION}
        sleep 2
        rival 0 flexible 1 6 loop 0 {3 * BILLION}
        touch /tmp/done
        wait
    """)
    assert counts[EVENT] == pytest.approx(10 * BILLION, rel=0.03)

    text = guest.run("grep -E '^(# TYPE )?pmu_(events|group)_|^END' /tmp/scrapes").stdout
    scrapes = [Metrics(part) for part in text.split("END\n")[:-1]]
    assert scrapes[-1].value("pmu_events_raw_total", cpu=0, event=EVENT) < 7 * BILLION, "nothing was multiplexed"
    assert len(scrapes) > 20
    for earlier, later in zip(scrapes, scrapes[1:]):
        now = later.counters()
        assert not [series for series, value in earlier.counters().items() if now[series] < value]


@pytest.mark.parametrize("rivals", [0, 3])
def test_perf_stat_agrees(guest, rivals):
    guest.start_daemon("-e", PAIR)
    counts, result = counted(guest, f"rival 0 flexible {rivals} 6 perf stat -x, -C 0 -e {EVENT} loop 0 {8 * BILLION}")
    [(by_perf, percentage)] = perf_rows(result)
    assert (percentage < 100) == (rivals > 0)
    assert counts[EVENT] == pytest.approx(by_perf, rel=0.03 if rivals else 0.01)


@pytest.mark.parametrize("events", [EVENT, PAIR])
@pytest.mark.parametrize("offline_seconds", [0, 5])
def test_counting_resumes_after_hotplug(guest, events, offline_seconds):
    # With the daemon stopped, the CPU leaves and returns between two ticks.
    stop, go_on = ("kill -STOP $pid", "kill -CONT $pid") if offline_seconds == 0 else (":", ":")
    guest.start_daemon("-e", events)
    counts, _ = counted(guest, f"""
        read -r pid </tmp/pmud.pid
        loop 1 {2 * BILLION}
        {stop}
        echo 0 >{CPU1_ONLINE}
        sleep {offline_seconds}
        echo 1 >{CPU1_ONLINE}
        {go_on}
        sleep 2
        loop 1 {3 * BILLION}
    """, cpu=1)
    assert counts[EVENT] == pytest.approx(5 * BILLION, rel=0.01)
    assert guest.scrape().value("pmud_reopens_total") > 0


def test_cpu_that_comes_online_later_is_counted(guest):
    guest.run(f"echo 0 >{CPU1_ONLINE}")
    guest.start_daemon("-e", PAIR)
    assert totals(guest, cpu=1) == {}
    counts, _ = counted(guest, f"echo 1 >{CPU1_ONLINE}; sleep 2; loop 1 {2 * BILLION}", cpu=1)
    assert counts[EVENT] == pytest.approx(2 * BILLION, rel=0.01)


@pytest.mark.parametrize("pinned", ["yes", "no"])
def test_group_without_room_leaves_a_gap_and_recovers(guest, pinned):
    # The kernel puts a pinned group into its error state, and merely starves a flexible one.
    guest.start_daemon("--cpus", "0", config=f"""
        [daemon]
        profiles = none
        [group mine]
        events = {EVENT}, cycles:u
        pinned = {pinned}
    """)
    guest.run(f"loop 0 {2 * BILLION}; pmctl pause")
    rival = start_pinned_rival(guest)
    guest.run("pmctl resume")
    wait_for_state(guest, "starved")
    guest.run(f"loop 0 {4 * BILLION}")
    assert guest.scrape().value("pmu_event_up", event=EVENT) == 0

    guest.run(f"kill {rival}")
    wait_for_state(guest, "counting")
    guest.run(f"loop 0 {3 * BILLION}")
    assert totals(guest, cpu=0)[EVENT] == pytest.approx(5 * BILLION, rel=0.01)


def test_daemon_that_starts_behind_a_pinned_rival_counts_once_it_is_gone(guest):
    rival = start_pinned_rival(guest)
    guest.start_daemon("--cpus", "0", "-e", EVENT)
    wait_for_state(guest, "starved")
    assert totals(guest, cpu=0) == {}
    guest.run(f"kill {rival}")
    wait_for_state(guest, "counting")
    counts, _ = counted(guest, f"loop 0 {2 * BILLION}")
    assert counts[EVENT] == pytest.approx(2 * BILLION, rel=0.01)


def test_twenty_events_on_seven_counters_all_count(guest):
    # QEMU counts two things. At one instruction a cycle, both come to the loop's length.
    pmu = guest.run("basename /sys/bus/event_source/devices/armv8*").stdout.strip()
    codes = {f"e{i}": "0x11" if i % 5 == 0 else "0x8" for i in range(20)}
    guest.start_daemon("-e", ",".join(f"{pmu}/event={code},name={name}/u" for name, code in codes.items()))
    counts, _ = counted(guest, f"loop 0 {10 * BILLION}")
    assert counts == pytest.approx(dict.fromkeys(codes, 10 * BILLION), rel=0.03)

    groups = guest.status()["groups"]
    assert [group["state"] for group in groups] == ["multiplexed"] * 3
    assert sorted(len(group["events"]) for group in groups) == [6, 7, 7]


@pytest.mark.field_report("intel/PerfSpect/issues/363", "A profiler will not start while a counter is held")
def test_perf_stat_gets_all_counters_during_a_pause(guest):
    all_seven = "{" + ",".join(["cycles:u"] + [EVENT] * 6) + "}"
    perf = f"perf stat -x, -C 0 -e '{all_seven}' loop 0 {BILLION}"
    guest.start_daemon("-e", PAIR)
    assert all(percentage < 60 for _, percentage in perf_rows(guest.run(perf)))

    counts, result = counted(guest, f"pmctl pause -- {perf}")
    assert perf_rows(result) == [(pytest.approx(BILLION, rel=0.01), 100)] * 7
    assert counts[EVENT] < 0.01 * BILLION, "the pause is a gap, and is not estimated"

    counts, _ = counted(guest, f"loop 0 {2 * BILLION}")
    assert counts[EVENT] == pytest.approx(2 * BILLION, rel=0.01)
