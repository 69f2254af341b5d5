"""Events of simulated servers that pmctl hotspots cannot sample. The simulator takes no samples."""

import pytest

from harness import machines
from harness.local import NO_DAEMON
from harness.simulator import SimulatedDaemon


@pytest.mark.parametrize("machine, event, cause", [
    (machines.skylake, "dram-read-bytes", "it is counted outside the cores"),
    (machines.sapphire_rapids, "topdown-retiring", "the CPU gives it only as a share of all slots"),
    (machines.no_pmu, "msr/tsc/", "its register raises no interrupt"),
    (machines.no_pmu, "l3-misses", "this virtual machine has no hardware PMU"),
])
def test_the_cause_and_the_fix_are_given(machine, event, cause, cleanup):
    simulation = SimulatedDaemon(machine())
    cleanup.callback(simulation.close)
    said = simulation.run_local(*NO_DAEMON, "hotspots", "-e", event, status=1).stderr
    assert f"{event} cannot be sampled: {cause}" in said
    assert "take an event that a core counts" in said or "-e cpu-clock" in said
