"""What the daemon takes: reads, allocations, descriptors and time."""

import json
import re
import resource

import pytest

from harness import StartFailed, machines, program, run
from harness.attribution import BY_PERF
from harness.truth import counted, exactly, happened

# A tick interrupts each once.
SKYLAKE_CPUS = len(machines.skylake().ids)


def descriptor_limit(soft, hard):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


@pytest.mark.field_report("iopsystems/rezolus/issues/965", "Reading all counters takes milliseconds")
def test_without_attribution_a_tick_reads_each_group_once_and_its_time_is_exported(sim):
    daemon = sim(machines.sapphire_rapids(), "--interval", "100ms", config="[attribution]\nmode = off")
    daemon.advance(1.03)
    daemon.set_read_cost(10e-6)
    before, metrics_before = daemon.use(), daemon.scrape()
    daemon.advance(10)
    after, metrics = daemon.use(), daemon.scrape()
    assert (after["reads"] - before["reads"], after["opens"]) == (100 * 8 * 2, before["opens"])
    assert metrics.value("pmud_sweep_seconds_total") - metrics_before.value("pmud_sweep_seconds_total") == \
        pytest.approx(100 * 8 * 2 * 10e-6)


def test_a_steady_tick_allocates_nothing(sim):
    daemon = sim(machines.sapphire_rapids(offline=(5,)), cgroups={"/a": {"cpus": [0], "share": 0.5}},
                 config="[daemon]\nprofiles = default, cache, tlb, topdown, memory, power\n[cgroups]\nmatch = /*")
    daemon.rival(4, cpus=[1], pinned=True)
    daemon.advance(10)
    allocations = daemon.use()["allocations"]
    daemon.advance(200)
    assert daemon.use()["allocations"] == allocations
    daemon.status()
    assert daemon.use()["allocations"] > allocations


def test_the_benchmarks_own_work_runs(sim):
    daemon = sim(machines.sparse_512(40))
    figures = json.loads(run(program("bench/own-work"), "-c", "/dev/null",
                             env={"PMUD_SIM_MACHINE": daemon.machine_path}).stdout)
    assert figures["tick"] > 0 and figures["bytes"] > 10000


def interval(daemon):
    return daemon.status()["interval_us"] / 1e6


@pytest.mark.parametrize("sweep_ms, expected", [(0.5, 0.1), (1.5, 0.25), (3, 0.5), (7, 1), (50, 1)])
@pytest.mark.field_report("Atoptool/atop/pull/61", "Counters slow a guest down")
def test_auto_takes_the_shortest_interval_that_keeps_sweeps_under_1_percent(sim, sweep_ms, expected):
    daemon = sim(machines.skylake())
    daemon.set_read_cost(sweep_ms / 1000 / SKYLAKE_CPUS)
    daemon.advance(60)
    assert daemon.scrape().value("pmud_interval_seconds") == interval(daemon) == expected
    daemon.set_read_cost(0)
    daemon.advance(900)
    assert interval(daemon) == 0.1
    assert counted(daemon, "cycles") == exactly(happened(daemon, "cycles"))


def test_auto_does_not_flap_at_the_limit_or_follow_one_slow_sweep(sim):
    daemon = sim(machines.skylake())
    daemon.advance(20)
    daemon.set_read_cost(0.02 / SKYLAKE_CPUS)
    daemon.advance(0.1)
    daemon.set_read_cost(0)
    daemon.advance(10)
    assert interval(daemon) == 0.1
    seen = []
    for step in range(40):
        daemon.set_read_cost((0.9e-3 if step % 2 else 1.1e-3) / SKYLAKE_CPUS)
        daemon.advance(45)
        seen.append(interval(daemon))
    assert sum(earlier != later for earlier, later in zip(seen, seen[1:])) <= 1


def test_auto_follows_max_overhead(sim):
    daemon = sim(machines.skylake(), config="[daemon]\nmax_overhead = 5%")
    daemon.set_read_cost(3e-3 / SKYLAKE_CPUS)
    daemon.advance(60)
    assert interval(daemon) == 0.1


def test_a_sweep_longer_than_the_interval_still_counts_right(sim):
    daemon = sim(machines.skylake(), "--interval", "10ms")
    daemon.set_read_cost(0.032 / SKYLAKE_CPUS)
    daemon.advance(10)
    daemon.set_read_cost(0)
    daemon.advance(0.1)
    assert counted(daemon, "cycles") == exactly(happened(daemon, "cycles"))
    assert daemon.scrape().value("pmud_missed_ticks_total") > 600


@pytest.mark.field_report("prometheus/node_exporter/issues/2115", "A crash on machines with many CPUs")
def test_the_soft_limit_is_raised_to_fit_512_cpus_and_clients(sim):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if hard < 8192:
        pytest.skip(f"the hard limit on descriptors is only {hard}")
    daemon = sim(machines.sparse_512(), preexec_fn=descriptor_limit(1024, hard))
    daemon.advance(1)
    metrics = daemon.scrape()
    assert metrics.value("pmud_event_descriptors") == daemon.use()["descriptors"] == 512 * 9
    assert metrics.value("process_max_fds") > 512 * 9 + 100


@pytest.mark.field_report("intel/numatop/issues/62", "Running out of descriptors is blamed on permissions")
def test_a_hard_limit_that_is_too_low_is_named_with_both_numbers(sim):
    with pytest.raises(StartFailed) as failure:
        sim(machines.sparse_512(), preexec_fn=descriptor_limit(1024, 2048))
    numbers = [int(number) for number in re.findall(r"\d+", failure.value.log)]
    assert failure.value.status == 1 and 2048 in numbers and any(512 * 7 < number < 8192 for number in numbers)
    assert "permission" not in failure.value.log


@pytest.mark.field_report("DataDog/datadog-agent/pull/54409", "Counting per cgroup takes too many descriptors")
def test_cgroups_never_take_the_descriptors_that_clients_and_cpus_need(sim):
    def start(most):
        return sim(machines.sparse_512(32), config=f"[cgroups]\nmatch = /*\nmax = {most}\n{BY_PERF}",
                   cgroups={f"/{number}": {} for number in range(64)}, preexec_fn=descriptor_limit(1024, 2048))

    with pytest.raises(StartFailed, match="lower .cgroups. max"):
        start(64)
    daemon = start(10)
    daemon.advance(3)
    assert daemon.status()["cgroups"]["counted"] == 10
    assert daemon.use()["descriptors"] == 32 * 7 + 10 * (32 * 5 + 1)


def test_waiting_scrapes_share_a_sweep_that_takes_longer_than_a_body_stays_fresh(sim):
    daemon = sim(machines.skylake(), "--interval", "60s")
    daemon.advance(1)
    daemon.set_read_cost(0.15 / 8)
    sweeps = [daemon.scrape().value("pmud_sweeps_total") for _ in range(20)]
    assert sweeps[-1] == sweeps[0]
    daemon.advance(0.2)
    assert daemon.scrape().value("pmud_sweeps_total") > sweeps[0]
