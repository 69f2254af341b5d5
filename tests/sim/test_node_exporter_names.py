"""Each node_perf_* name counts the generic event that node_exporter opens for it."""

import re

import pytest

from harness import ROOT, machines

CONFIG = "[daemon]\nprofiles = node-exporter\ninterval = 1s\n[export]\nnode_exporter = yes\n"
SOFTWARE = {"page_faults": "page-faults", "minor_faults": "minor-faults", "major_faults": "major-faults",
            "context_switches": "context-switches", "cpu_migrations": "cpu-migrations"}
# What node_exporter calls hits are accesses.
HARDWARE = {
    "cpucycles": "cycles", "instructions": "instructions", "branch_instructions": "branches",
    "branch_misses": "branch-misses", "cache_refs": "cache-references", "cache_misses": "cache-misses",
    "ref_cpucycles": "ref-cycles", "stalled_cycles_backend": "stalled-cycles-backend",
    "stalled_cycles_frontend": "stalled-cycles-frontend",
    "cache_l1d_read_hits": "L1D read access", "cache_l1d_read_misses": "L1D read miss",
    "cache_l1d_write_hits": "L1D write access", "cache_l1_instr_read_misses": "L1I read miss",
    "cache_tlb_instr_read_hits": "ITLB read access", "cache_tlb_instr_read_misses": "ITLB read miss",
    "cache_tlb_data_read_hits": "DTLB read access", "cache_tlb_data_read_misses": "DTLB read miss",
    "cache_tlb_data_write_hits": "DTLB write access", "cache_tlb_data_write_misses": "DTLB write miss",
    "cache_ll_read_hits": "LL read access", "cache_ll_read_misses": "LL read miss",
    "cache_ll_write_hits": "LL write access", "cache_ll_write_misses": "LL write miss",
    "cache_bpu_read_hits": "BPU read access", "cache_bpu_read_misses": "BPU read miss",
}
WEIGHTS = {generic: weight for weight, generic in enumerate(HARDWARE.values(), start=1)}


def machine_that_tells_generic_events_apart():
    """Each counts another multiple of the branches."""
    machine = machines.zen4(watchdog=False)
    pmu = machine.core_pmu(0)
    pmu.generic = {generic: 0x7700 + weight for generic, weight in WEIGHTS.items()}
    pmu.codes.update({0x7700 + weight: ("branches", weight) for weight in WEIGHTS.values()})
    return machine


def node_perf(metrics, cpu):
    return {name.removeprefix("node_perf_").removesuffix("_total"): metrics.value(name, cpu=cpu)
            for name in metrics.samples if name.startswith("node_perf_")}


@pytest.mark.parametrize("aggregate", ["cpu", "machine"])
def test_all_thirty_are_per_cpu_and_scaled(sim, aggregate):
    daemon = sim(machine_that_tells_generic_events_apart(), config=f"{CONFIG}aggregate = {aggregate}\n")
    daemon.advance(20)
    for cpu in (0, 5):
        expected = {**{name: daemon.truth(signal, cpu) for name, signal in SOFTWARE.items()},
                    **{name: daemon.truth("branches", cpu) * WEIGHTS[generic] for name, generic in HARDWARE.items()}}
        assert node_perf(daemon.scrape(), cpu) == pytest.approx(expected, rel=0.01)


def test_event_that_the_cpu_lacks_has_no_series(sim):
    daemon = sim(machines.zen4(), config=CONFIG)
    daemon.advance(5)
    names = set(node_perf(daemon.scrape(), 0))
    assert "cache_misses" in names and "cache_ll_read_misses" not in names


def test_event_with_another_meaning_does_not_take_a_name(sim):
    daemon = sim(machines.zen4(), "-e", "instructions:u,cpu/event=0xc2,name=cycles/,l3-misses,faults", config=CONFIG)
    daemon.advance(5)
    assert set(node_perf(daemon.scrape(), 0)) == {"page_faults"}


def test_manual_lists_them_all():
    listed = re.findall(r"^\| `(\w+)_total` \|", (ROOT / "docs/node-exporter.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted([*SOFTWARE, *HARDWARE])
