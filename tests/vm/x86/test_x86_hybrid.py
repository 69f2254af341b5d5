"""Alder Lake: CPU 0 is a P-core and CPU 1 an E-core, each with a PMU of its own."""

import pytest

from harness.x86 import INSTRUCTIONS, on, rate_of

pytestmark = on("alder")


def test_each_core_type_is_labelled_and_the_machine_is_their_sum(guest):
    guest.start_daemon()
    assert {labels["cpu"]: labels["core_type"] for labels, _ in guest.scrape().select("pmu_cpu_info")} == \
        {"0": "core", "1": "atom"}
    misses = rate_of(0x20d1) + rate_of(0x80d1)
    cells = guest.cells(by="machine")
    assert (cells["l3-misses"]["all"]["value"], cells["l3-mpki"]["all"]["value"]) == \
        pytest.approx((misses, 1000 * misses / (2 * INSTRUCTIONS)), rel=1e-3)


def test_an_event_of_one_core_type_has_no_series_on_the_other(guest):
    guest.start_daemon("-e", "cpu_core/event=0xb0,umask=1,name=p/,cpu_atom/event=0xb0,umask=2,name=e/")
    assert guest.rates("p")["0"] == pytest.approx(rate_of(0x01b0), rel=1e-3)
    assert guest.rates("e")["1"] == pytest.approx(rate_of(0x02b0), rel=1e-3)
    assert {(labels["event"], labels["cpu"]) for labels, _ in guest.scrape().select("pmu_events_total")} == \
        {("p", "0"), ("e", "1")}


def test_a_core_type_that_was_offline_at_the_start_counts_with_its_own_code(guest):
    guest.set_online(1, False)
    guest.start_daemon()
    guest.set_online(1, True)
    guest.run("sleep 3")
    assert guest.rates("l3-misses") == pytest.approx({"0": rate_of(0x20d1), "1": rate_of(0x80d1)}, rel=1e-3)
