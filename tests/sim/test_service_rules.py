"""The recording rules by service and pod, on what a simulated daemon exports."""

import json

import pytest

from harness import ROOT, machines, run
from harness.attribution import Pod
from harness.fleet import need

pytestmark = pytest.mark.once

# As Kubernetes labels a target. It keeps a series' own labels of these names under other ones.
TARGET = {"job": "pmud", "instance": "a", "node": "worker-1", "pod": "pmud-x2x9k", "container": "pmud"}


def load(cpu, instructions, misses):
    return {"cpus": [cpu], "share": 0.5,
            "rates": {"cycles": 2e9, "instructions": instructions, "l3-misses": misses, "dtlb-walks": misses / 2}}


def scrapes(daemon, count, seconds, between=lambda number: None):
    """As promtool's input_series."""
    series, metrics = {}, ("pmu_cgroup_events_total", "pmu_cgroup_gap_seconds_total", "pmu_cgroup_info",
                           "pmu_machine_info", "pmu_cpu_info", "pmu_events_total")
    for number in range(count):
        between(number)
        daemon.advance(seconds)
        scrape = daemon.scrape()
        for name in metrics:
            for labels, value in scrape.select(name):
                labels = {f"exported_{key}" if key in TARGET else key: text for key, text in labels.items() if text}
                text = ",".join(f"{key}={json.dumps(text)}" for key, text in {**labels, **TARGET}.items())
                series.setdefault(f"{name}{{{text}}}", ["_"] * count)[number] = f"{value:f}"
    return [{"series": name, "values": " ".join(values)} for name, values in series.items()]


def check(folder, series, seconds, at, expectations):
    need("promtool")
    cases = [{"expr": expression, "eval_time": at,
              "exp_samples": [{"labels": labels, "value": value} for labels, value in results.items()]}
             for expression, results in expectations.items()]
    (folder / "cases.yml").write_text(json.dumps({
        "rule_files": [str(ROOT / "conf/prometheus/pmud-fleet.yml")],
        "tests": [{"interval": f"{seconds}s", "input_series": series, "promql_expr_test": cases}]}))
    run("promtool", "test", "rules", folder / "cases.yml")


def test_rules_give_the_true_ratios_by_service_and_pod(sim, tmp_path):
    pod = Pod("shop", "cart-0")
    daemon = sim(machines.sapphire_rapids(), "--interval", "1s", config="[cgroups]\nmatch = services, containers",
                 before=pod.log_commands("app", "proxy"),
                 cgroups={"/system.slice/web.service": load(0, 4e9, 8e6), "/system.slice/idle.service": {},
                          f"/system.slice/docker-{'ab12' * 16}.scope": load(1, 2e9, 2e7),
                          pod.cgroup("app"): load(2, 1e9, 3e7), pod.cgroup("proxy"): load(3, 3e9, 6e6)})
    services = {"web.service": (2, 2, 1), "container ab12ab12ab12": (1, 10, 5), "shop/cart/app": (0.5, 30, 15),
                "shop/cart/proxy": (1.5, 2, 1)}
    expectations = {}
    for index, metric in enumerate(("ipc", "l3_mpki", "dtlb_walks_pki")):
        expectations[f"sum by (service) (round(service:pmu_{metric}:rate5m, 0.01))"] = \
            {f'{{service="{name}"}}': values[index] for name, values in services.items()}
        expectations[f"sum by (pod_namespace, pod_name) (round(pod:pmu_{metric}:rate5m, 0.01))"] = \
            {'{pod_namespace="shop", pod_name="cart-0"}': (1, 9, 4.5)[index]}
    by_node = next(line for line in (ROOT / "docs/prometheus.md").read_text().splitlines() if "NUMA node" in line)
    expectations[f"count by (numa_node) ({by_node.split('`')[1]})"] = {'{numa_node="0"}': 1, '{numa_node="1"}': 1}
    check(tmp_path, scrapes(daemon, 8, 60), 60, "7m", expectations)


def test_increase_sees_a_job_of_4_s_between_scrapes_5_s_apart(sim, tmp_path):
    daemon, job = sim(machines.skylake(), config="[cgroups]\nmatch = services"), "/system.slice/job.service"

    def run_job(number):
        if number == 2:
            daemon.add_cgroup(job, [0], 0.5, {"page-faults": 5e4})
            daemon.advance(4)
            daemon.remove_cgroup(job)

    faults = 'pmu_cgroup_events_total{event="page-faults"}'
    check(tmp_path, scrapes(daemon, 30, 5, run_job), 5, "145s",
          {f"sum by (cgroup) (round(increase({faults}[145s]), 5000))": {f'{{cgroup="{job}"}}': 100_000}})
