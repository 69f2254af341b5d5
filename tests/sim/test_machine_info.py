"""pmu_machine_info."""

import pytest

from harness import machines


@pytest.mark.parametrize("machine, labels", [
    ("sapphire_rapids", ("GenuineIntel", "sapphirerapids", "false")),
    ("alder_lake", ("GenuineIntel", "alderlake-p", "false")),
    ("neoverse", ("0x41", "neoverse-v2", "")),
])
def test_machine_info(sim, machine, labels):
    daemon = sim(getattr(machines, machine)(), "--cpus", "0")
    vendor, uarch, virtual = labels
    assert daemon.scrape().value("pmu_machine_info", vendor=vendor, uarch=uarch, virtual=virtual,
                                 model=daemon.status()["machine"]["cpu_name"]) == 1
