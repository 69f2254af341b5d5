"""The profiles stalls and topdown2 give the true values, for the machine and for a service, or say why not."""

import pytest

from harness import machines
from harness.truth import named, recent
from harness.workload import STALLS, TOPDOWN, TOPDOWN2

TSC_GHZ = 2.5
LEVEL_2 = {
    "memory": TOPDOWN2["memory-bound"], "core": TOPDOWN["backend-bound"] - TOPDOWN2["memory-bound"],
    "fetch-latency": TOPDOWN2["fetch-latency"],
    "fetch-bandwidth": TOPDOWN["frontend-bound"] - TOPDOWN2["fetch-latency"],
    "mispredict": TOPDOWN2["mispredict"], "machine-clear": TOPDOWN["bad-speculation"] - TOPDOWN2["mispredict"],
    "heavy-ops": TOPDOWN2["heavy-ops"], "light-ops": TOPDOWN["retiring"] - TOPDOWN2["heavy-ops"],
}


def total(daemon, signal):
    return sum(daemon.rate(signal, cpu) for cpu in daemon.machine.ids)


def check_machine(daemon, expected, lacking):
    metrics = daemon.status()["metrics"]
    for name, value in expected.items():
        if name in lacking:
            assert not named(metrics, name)["available"] and lacking[name] in named(metrics, name)["reason"]
        else:
            assert recent(daemon, name, "machine", seconds=5) == {"all": pytest.approx(value, rel=2e-3)}, name


@pytest.mark.parametrize("build, lacking", [
    (machines.skylake, {}),
    (machines.sapphire_rapids, {}),
    (machines.zen4, {"dtlb-walk-share": "dtlb-walks-pki says how many"}),
    (machines.neoverse, {"dtlb-walk-share": "lists no event", "l3-miss-latency": "has no event", "ghz": "sleeps"}),
])
def test_the_profile_stalls_gives_the_true_values(sim, build, lacking):
    daemon = sim(build(), config="[daemon]\nprofiles = default, stalls")
    daemon.advance(10)
    if build is machines.zen4:
        latency = 10 * total(daemon, "l3-sampled-wait") / total(daemon, "l3-sampled-fills")
    else:
        latency = total(daemon, "l3-miss-wait-cycles") / total(daemon, "l3-miss-reads")
    check_machine(daemon, {"dtlb-walk-share": STALLS["dtlb-walk-cycles"],
                           "memory-stall-share": STALLS["memory-stall-cycles"], "l3-miss-latency": latency,
                           "ghz": TSC_GHZ * total(daemon, "cycles") / total(daemon, "awake-tsc")}, lacking)


@pytest.mark.parametrize("build", [machines.skylake, machines.zen4, machines.alder_lake])
def test_idle_time_does_not_lower_ghz(sim, build):
    daemon = sim(build(), config="[daemon]\nmetrics = ghz")
    for cpu, (awake, ghz) in {0: (0.01, 3.8), 1: (1, 1.2)}.items():
        daemon.set_rate("awake-tsc", awake * TSC_GHZ * 1e9, [cpu])
        daemon.set_rate("cycles", awake * ghz * 1e9, [cpu])
    daemon.advance(3)
    by_cpu = recent(daemon, "ghz")
    assert (by_cpu["0"], by_cpu["1"]) == pytest.approx((3.8, 1.2), rel=1e-3)


@pytest.mark.parametrize("build, has", [
    (machines.sapphire_rapids, set(LEVEL_2)),
    (machines.alder_lake, set(LEVEL_2)),
    (machines.zen4, set(LEVEL_2)),
    (machines.skylake, {"fetch-latency", "fetch-bandwidth"}),
    (machines.neoverse, set()),
])
def test_the_profile_topdown2_gives_the_true_shares(sim, build, has):
    daemon = sim(build(), config="[daemon]\nprofiles = topdown, topdown2")
    daemon.set_rates("machine-clears", {cpu: daemon.rate("branch-misses", cpu) / 4 for cpu in daemon.machine.ids})
    daemon.advance(10)
    check_machine(daemon, {f"topdown-{part}-share": share for part, share in LEVEL_2.items()},
                  {f"topdown-{part}-share": "can count at once" for part in set(LEVEL_2) - has})


@pytest.mark.parametrize("build, events", [
    (machines.skylake, "ref-cycles, dtlb-walk-cycles, l3-miss-wait-cycles, l3-miss-reads"),
    (machines.zen4, "msr/aperf/, msr/mperf/"),
], ids=["skylake", "zen4"])
def test_a_service_has_its_own_time_lost_and_speed(sim, build, events):
    """It runs for a quarter of the time, at another speed than the rest, while the groups take turns."""
    rates = {"cycles": 3.5e9, "awake-tsc": TSC_GHZ * 1e9, "memory-stall-cycles": 1.4e9, "dtlb-walk-cycles": 3.5e8,
             "l3-miss-wait-cycles": 9e8, "l3-miss-reads": 2e6}
    daemon = sim(build(), cgroups={"/db.service": {"cpus": [0, 1], "share": 0.25, "rates": rates}},
                 config="[daemon]\nprofiles = default, stalls\n[cgroups]\nmatch = /*.service\n"
                        f"events = cycles, memory-stall-cycles, msr/tsc/, cpu-clock, {events}")
    daemon.advance(20)
    expected = {"memory-stall-share": 0.4, "ghz": 3.5}
    if build is machines.skylake:
        expected |= {"dtlb-walk-share": 0.1, "l3-miss-latency": 450}
    assert {name: recent(daemon, name, "cgroup", seconds=10)["/db.service"] for name in expected} == \
        pytest.approx(expected, rel=0.01)
