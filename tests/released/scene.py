"""The simulated server that most probes look at."""

import contextlib

from harness import machines
from harness.simulator import SimulatedDaemon

CONFIG = """
    [daemon]
    interval = 100ms
    profiles = default, memory, power
    events = msr/cpu_thermal_margin/, iTLB-loads
    [cgroups]
    match = /*.service, /*.service/*, /kubepods.slice/*/*
    events = cycles, instructions, l3-misses, page-faults
    max = 8
    """
CONTAINER = f"/kubepods.slice/kubepods-pod0a1b2c3d_0000_4000_8000_123456789abc.slice/cri-containerd-{'ab' * 32}.scope"


def service(cpu, misses):
    return {"cpus": [cpu], "share": 0.25, "rates": {"l3-misses": misses}}


@contextlib.contextmanager
def server_with_a_past():
    """It has had a pause, and a burst by backup.service on CPU 1. It has a gauge, an event that it cannot count,
    and a rival for the counters of CPU 3."""
    cgroups = {"/db.service": service(0, 4e6), "/db.service/writer": service(0, 8e6), "/backup.service": service(1, 0),
               CONTAINER: service(2, 1e6)}
    with SimulatedDaemon(machines.sapphire_rapids(), config=CONFIG, cgroups=cgroups) as daemon:
        daemon.advance(2)
        daemon.call("Pause", duration_us=2_500_000)
        daemon.advance(8)
        daemon.add_cgroup("/backup.service", **service(1, 2e9))
        daemon.advance(0.2)
        daemon.add_cgroup("/backup.service", **service(1, 0))
        daemon.rival(8, cpus=[3])
        daemon.advance(4)
        yield daemon
