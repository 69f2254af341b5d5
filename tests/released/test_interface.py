"""This build has all that each release had. See docs/testing.md, "The released interface"."""

import pytest

from released.facts import assert_holds, lost, recordings, shape
from released.probes import PROBES

pytestmark = pytest.mark.once


@pytest.mark.parametrize("probe, recorded", [
    pytest.param(probe, facts, id=f"{version}-{probe.replace(' ', '_')}")
    for version, recording in recordings().items() for probe, facts in recording["probes"].items()])
def test_every_recorded_fact_holds(probe, recorded):
    assert recorded
    assert_holds(recorded, PROBES[probe]())


def test_a_field_that_goes_or_changes_its_type_is_a_loss_and_a_new_one_is_not():
    recorded = sorted(shape({"rows": [{"id": "0", "gap": "paused", "peak": None}]}))
    assert lost(recorded, shape({"rows": [{"id": "1", "gap": "paused", "peak": 1.5, "new": 1}]})) == []
    assert lost(recorded, shape({"rows": [{"id": 0, "gap": "stopped"}]})) == \
        [".rows[].gap can be paused", ".rows[].id: string", ".rows[].peak exists"]
