"""What is counted outside the cores is counted once per domain."""

import pytest

from harness import machines
from harness.commands import open_command
from harness.truth import coverage, exactly, fresh, recent

EVENTS = "dram-read-bytes,uncore_imc/cas_count_write/,package-energy"
# Event: its signal, and what one of those is in the event's unit.
SCALES = {"dram-read-bytes": ("dram-reads", 64), "uncore_imc/cas_count_write/": ("dram-writes", 64 / 2**20),
          "package-energy": ("package-energy", 2**-32)}
SOCKETS = {"0": [0, 1, 4, 5], "1": [2, 3, 6, 7]}


def counted(daemon, event):
    return fresh(daemon).by("socket", "pmu_uncore_events_total", event=event)


def happened(daemon, event):
    signal, scale = SCALES[event]
    return {socket: daemon.truth(signal, cpus=cpus) * scale for socket, cpus in SOCKETS.items()}


def assert_rates_are_true(daemon):
    for event, (signal, scale) in SCALES.items():
        expected = {socket: daemon.rate(signal, cpus[0]) * scale for socket, cpus in SOCKETS.items()}
        assert recent(daemon, event, "socket") == pytest.approx(expected, rel=1e-4)


@pytest.fixture
def daemon(sim):
    return sim(machines.sapphire_rapids(), "--interval", "100ms", "-e", EVENTS)


def test_each_channel_of_each_socket_is_counted_once_and_scaled(daemon):
    daemon.advance(10)
    for event in SCALES:
        assert counted(daemon, event) == pytest.approx(happened(daemon, event), rel=1e-7)
    assert_rates_are_true(daemon)
    assert "pmu_events_total" not in daemon.scrape()


def test_events_that_the_kernel_moves_are_not_opened_again(daemon):
    daemon.advance(1)
    descriptors = daemon.use()["descriptors"]
    for change, cpus in [(daemon.offline, [2]), (daemon.offline, [3, 0]), (daemon.online, [2]), (daemon.offline, [6]),
                         (daemon.online, [0, 3, 6])]:
        change(*cpus)
        daemon.advance(3)
    for event in SCALES:
        assert counted(daemon, event) == pytest.approx(happened(daemon, event), rel=1e-7)
    assert daemon.use()["descriptors"] == descriptors


@pytest.mark.parametrize("seconds", [0, 5])
def test_a_socket_that_goes_whole_is_counted_again_when_any_of_its_cpus_returns(daemon, seconds):
    daemon.advance(2)
    before = counted(daemon, "package-energy")["1"]
    daemon.offline(*SOCKETS["1"])
    daemon.advance(seconds)
    daemon.online(7)
    daemon.advance(3)
    daemon.online(2)
    daemon.advance(3)
    assert_rates_are_true(daemon)
    watts = daemon.rate("package-energy", 2) / 2**32
    assert 4.8 * watts <= counted(daemon, "package-energy")["1"] - before <= 6 * watts + 1e-6


def test_a_socket_that_comes_online_later(sim):
    daemon = sim(machines.sapphire_rapids(offline=SOCKETS["1"]), "--interval", "100ms", "-e", EVENTS)
    daemon.advance(1)
    assert counted(daemon, "dram-read-bytes").keys() == {"0"}
    daemon.online(3)
    daemon.advance(3)
    assert_rates_are_true(daemon)


def test_choosing_cpus_does_not_hide_a_socket(sim):
    daemon = sim(machines.sapphire_rapids(), "--cpus", "1", "-e", EVENTS)
    daemon.advance(2)
    assert_rates_are_true(daemon)


@pytest.mark.parametrize("event", ["l3-uncore-misses", "amd_l3/event=0x04,umask=0x01/"])
@pytest.mark.field_report("icl-utk-edu/papi/issues/620", "No L3 counters on Zen 5, although amd_l3 is there")
def test_the_l3_caches_of_one_socket_add_up_across_hotplug(sim, event):
    daemon = sim(machines.zen4(), "--interval", "100ms", "-e", event)
    for change, cpus in [(daemon.offline, [2]), (daemon.offline, [0, 3]), (daemon.online, [2, 0])]:
        change(*cpus)
        daemon.advance(2)
    assert counted(daemon, event) == {"0": exactly(daemon.truth("l3-slice-misses"))}


def test_a_missing_channel_is_not_passed_off_as_the_whole_socket(sim):
    """One of the two channels is starved, so the socket's rate must be marked."""
    daemon = sim(machines.sapphire_rapids(), "--interval", "100ms", "-e", "dram-read-bytes")
    for _ in range(4):
        daemon.control(open_command(0, 21, 0xcf05, pinned=True))
    daemon.advance(5)
    _, slices = daemon.history(events=["dram-read-bytes"], by="socket", since_us=10**6)
    assert slices[-1]["gaps"] == ["starved", None] and slices[-1]["coverage"][0] < 1


def test_more_events_than_a_channel_has_counters_take_turns(sim):
    others = ",".join(f"uncore_imc/event={code}/" for code in range(16, 21))
    daemon = sim(machines.sapphire_rapids(), "--interval", "100ms", "-e", f"{EVENTS},{others}")
    daemon.advance(8)
    assert coverage(fresh(daemon), group="uncore_imc_0") == pytest.approx(0.5, abs=0.01)
    for event in SCALES:
        assert counted(daemon, event) == pytest.approx(happened(daemon, event), rel=1e-3)


def test_a_formula_can_mix_a_sockets_count_with_its_cpus(sim):
    daemon = sim(machines.sapphire_rapids(), config="[metric joules-each]\nformula = package-energy / instructions")
    daemon.advance(2)
    expected = {socket: daemon.rate("package-energy", cpus[0]) / 2**32 / sum(daemon.rate("instructions", cpu)
                                                                             for cpu in cpus)
                for socket, cpus in SOCKETS.items()}
    assert recent(daemon, "joules-each", "socket") == pytest.approx(expected, rel=1e-4)


def test_amd_memory_counters_are_opened_anew_long_before_they_can_saturate(sim):
    daemon = sim(machines.zen4(), "--interval", "60s", "-e", "dram-read-bytes,l3-uncore-misses")
    opens = daemon.use()["opens"]
    daemon.advance(13 * 3600)
    assert daemon.use()["opens"] - opens == 2 * 2
    assert counted(daemon, "dram-read-bytes") == pytest.approx({"0": daemon.truth("dram-reads") * 64}, rel=1e-7)
    assert daemon.scrape().value("pmud_reopens_total") == 0


def test_a_sockets_count_is_not_divided_by_that_of_some_of_its_cpus(sim):
    daemon = sim(machines.sapphire_rapids(),
                 config="[metric per-instruction]\nformula = dram-read-bytes / instructions")
    daemon.advance(1)
    query = {"events": ["per-instruction"], "by": "machine"}
    assert daemon.history(**query)[1][-1]["values"][0] > 0
    assert daemon.history(**query, cpus="0")[1][-1]["values"] == [None]
    assert "per-instruction" in [metric["name"] for metric in daemon.call("Totals")["metrics"]]
    assert "per-instruction" not in [metric["name"] for metric in daemon.call("Totals", cpus="0")["metrics"]]
