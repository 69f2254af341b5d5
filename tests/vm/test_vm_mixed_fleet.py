"""Vendors' names on Arm's PMU driver."""

from harness import mixed_fleet


def test_one_configuration_serves_every_vendor(guest):
    guest.start_daemon(config=mixed_fleet.CONFIG)
    assert mixed_fleet.counted_events(guest.status()) - {"SW_INCR"} == {"context-switches", "armv8_pmuv3/inst_retired/"}
