"""Vendors' names on the real drivers' sysfs."""

import pytest

from harness import mixed_fleet
from harness.x86 import INSTRUCTIONS, INTEL, MACHINES, on, rate_of


@on(*MACHINES)
def test_one_configuration_serves_every_vendor(guest):
    guest.start_daemon(config=mixed_fleet.CONFIG)
    counted = mixed_fleet.counted_events(guest.status())
    own, foreign = mixed_fleet.INTEL, mixed_fleet.AMD
    if guest.machine.vendor != INTEL:
        own, foreign = foreign, own
    assert {"context-switches", own[0]} <= counted and not counted & {*foreign, *mixed_fleet.ARM}


@pytest.mark.parametrize("name, code", [("topdown.bad_spec_slots", 0x4a4), ("TOPDOWN:BACKEND_BOUND_SLOTS", 0x2a4)])
@on("sapphire")
def test_a_name_reaches_the_register_with_the_lists_code(guest, name, code):
    guest.start_daemon("-e", f"inst_retired.any,{name}")
    assert guest.rates(name)["1"] == pytest.approx(rate_of(code), rel=0.01)
    assert guest.rates("inst_retired.any")["1"] == pytest.approx(INSTRUCTIONS, rel=0.01)


@on("alder")
def test_each_core_type_gets_its_own_code(guest):
    guest.start_daemon("-e", "dtlb_load_misses.walk_completed")
    assert guest.rates("dtlb_load_misses.walk_completed") == \
        pytest.approx({"0": rate_of(0xe12), "1": rate_of(0xe08)}, rel=0.01)
