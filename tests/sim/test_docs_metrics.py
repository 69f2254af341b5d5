"""docs/metrics.md against what a simulated machine exports."""

import re

from harness import ROOT, machines

CONFIG = """
    [daemon]
    profiles = default, memory
    [cgroups]
    match = /*.service
"""
# Only events that sysfs marks as snapshots give these.
GAUGES = {"pmu_event_value", "pmu_uncore_event_value"}


def test_the_page_names_each_family_and_no_other(sim):
    daemon = sim(machines.sapphire_rapids(), config=CONFIG, cgroups={"/a.service": {}})
    daemon.advance(1)
    documented = set(re.findall(r"`((?:pmud?|process)_\w+)`", (ROOT / "docs/metrics.md").read_text()))
    assert set(daemon.scrape().types) == documented - GAUGES
