"""Every shipped query, on two simulated nodes, with the labels that Kubernetes gives a scrape's target."""

import json
import re

import pytest
import yaml

from harness import ROOT, machines, run
from harness.attribution import Pod
from harness.fleet import need

pytestmark = pytest.mark.once

RULE_FILES = [str(path) for path in (ROOT / "conf/prometheus").glob("pmud-*.yml")]
MANUAL = ROOT / "docs/prometheus.md"
MATCH = "[cgroups]\nmatch = services, containers\n"
CONFIG = "[daemon]\nprofiles = default, topdown\n" + MATCH
# The second is what the manual gives for a large fleet.
EXPORTS = {"old": "", "new": "[export]\naggregate = machine\nraw = no\n"}
MINUTES = 7
VARIABLES = {"$instance": ".+", "$event": "l3-misses", "$__rate_interval": "2m", "$service": "shop/api/app",
             "$namespace": ".+"}
# By node: the machine, its pod of the workload api, and that pod's IPC and L3 misses per thousand instructions.
NODES = {"old": (machines.skylake, "api-7d9f8b6c54-x2x9k", 1.0, 8),
         "new": (machines.zen4, "api-7d9f8b6c54-qq2zt", 2.0, 2)}
CYCLES = 2e9


def as_scraped(labels, node):
    """Prometheus renames a label of the daemon's that the target has too."""
    target = {"job": "pmud", "instance": node, "namespace": "pmud", "pod": f"pmud-{node}", "container": "pmud",
              "node": node, "endpoint": "metrics"}
    own = re.sub(rf'(^|,)({"|".join(target)})=', r"\1exported_\2=", labels)
    return ",".join(filter(None, [own, *(f'{name}="{value}"' for name, value in target.items())]))


def record_node(sim, node):
    machine, pod_name, ipc, mpki = NODES[node]
    daemon = sim(machine(), "--interval", "1s", "--cpus", "0-1", config=CONFIG + EXPORTS[node])
    daemon.set_read_cost(1e-6)
    for cpu, (pod, rates) in enumerate([
        (Pod("shop", pod_name), {"instructions": ipc * CYCLES, "l3-misses": mpki * ipc * CYCLES / 1000}),
        (Pod("batch", f"scan-{node}"), {"instructions": 0.2 * CYCLES, "l3-misses": 9e7 if node == "old" else 1e3}),
    ]):
        daemon.control(*pod.log_commands("app"))
        daemon.add_cgroup(pod.cgroup("app"), cpus=[cpu], share=0.5, rates={"cycles": CYCLES, **rates})
    daemon.add_cgroup("/system.slice/a.service", cpus=[0], share=0.25)

    series = {}
    for minute in range(MINUTES + 1):
        daemon.advance(60)
        for name, family in daemon.scrape().samples.items():
            for labels, value in family.items():
                series.setdefault(f"{name}{{{as_scraped(labels, node)}}}", ["_"] * (MINUTES + 1))[minute] = f"{value:f}"
    return [{"series": name, "values": " ".join(values)} for name, values in series.items()]


@pytest.fixture
def check(sim, tmp_path):
    """Takes each expression's results, as values by their labels."""
    need("promtool")
    series = [each for node in NODES for each in record_node(sim, node)]

    def check_results(expectations):
        cases = [{"expr": expression, "eval_time": f"{MINUTES}m",
                  "exp_samples": [{"labels": labels, "value": value} for labels, value in results.items()]}
                 for expression, results in expectations.items()]
        (tmp_path / "cases.yml").write_text(json.dumps({
            "rule_files": RULE_FILES,
            "tests": [{"interval": "1m", "input_series": series, "promql_expr_test": cases}]}))
        run("promtool", "test", "rules", tmp_path / "cases.yml", timeout=300)
    return check_results


def filled(query):
    for name, value in VARIABLES.items():
        query = query.replace(name, value)
    return query


def dashboard(name):
    return json.loads((ROOT / "conf/grafana" / name).read_text())


def shipped_queries():
    for path in (ROOT / "conf/grafana").iterdir():
        for panel in dashboard(path.name)["panels"]:
            # Grafana's own 15 s would make $__rate_interval too short for the shipped scrape interval.
            assert panel["type"] == "row" or panel["interval"] == "30s"
            yield from (target["expr"] for target in panel.get("targets", []))
        for variable in dashboard(path.name)["templating"]["list"]:
            if found := re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]):
                yield f"count by ({found[2]}) ({found[1]}) unless on ({found[2]}) vector(1)"
    for table in re.findall(r"^\| Question \| Query \|\n.*\n((?:\|.*\n)+)", MANUAL.read_text(), re.M):
        yield from re.findall(r"\| `(.*)` \|$", table, re.M)


def test_every_query_has_data_and_the_fleets_have_the_truth(check):
    queries = [filled(query) for query in shipped_queries()]
    assert len(queries) > 40
    panels = [filled(panel["targets"][0]["expr"])
              for panel in dashboard("pmud-fleet.json")["panels"] if "targets" in panel]
    ipc, mpki, hosts, host_ipc, host_mpki, _, pod_misses, _, pod_ipc = panels
    old, new = '{uarch="skylake-server"}', '{uarch="zen4"}'
    check({
        **{f"group(({query}) > 0 < Inf)": {"{}": 1} for query in queries},
        f"round({ipc}, 0.25)": {old: 1, new: 2},
        f"round({mpki})": {old: 8, new: 2},
        hosts: {old: 1, new: 1},
        f"sum by (instance) (round({host_ipc}, 0.25))": {'{instance="old"}': 1, '{instance="new"}': 2},
        f"sum by (instance) (round({host_mpki}))": {'{instance="old"}': 8, '{instance="new"}': 2},
        f"sum by (pod_name) (round(topk(1, {pod_misses}), 1e6))": {'{pod_name="scan-old"}': 45e6},
        f"group by (pod_namespace) (bottomk(2, {pod_ipc}))": {'{pod_namespace="batch"}': 1},
        # The NUMA node, not the label of that name that Kubernetes adds.
        'group by (numa_node) (pmu_cpu_info)': {'{numa_node="0"}': 1},
        "ALERTS": {},
    })


def test_the_manual_has_the_number_of_series(sim):
    rows = re.findall(r"^\| (.*) \| (\d+) \| ([\d,]+) \| .* million \|$", MANUAL.read_text(), re.M)
    assert len(rows) == 4
    for settings, containers, series in rows:
        config = "[export]\n" + "".join(f"{line}\n" for line in re.findall("`(.*?)`", settings))
        daemon = sim(machines.sapphire_rapids(machines.layout(2, 16, 2)), "--interval", "1s",
                     config=config + (MATCH if int(containers) else ""))
        for cpu in range(int(containers)):
            pod = Pod("shop", f"api-{cpu}")
            daemon.control(*pod.log_commands("app"))
            daemon.add_cgroup(pod.cgroup("app"), cpus=[cpu], share=0.5)
        daemon.advance(5)
        counted = sum(len(family) for family in daemon.scrape().samples.values())
        assert counted == pytest.approx(int(series.replace(",", "")), rel=0.1)


def test_the_collectors_scrape_settings_are_valid(tmp_path):
    need("promtool")
    collector = yaml.safe_load((ROOT / "conf/opentelemetry/collector.yml").read_text())
    (tmp_path / "prometheus.yml").write_text(json.dumps(collector["receivers"]["prometheus"]["config"]))
    run("promtool", "check", "config", tmp_path / "prometheus.yml")
    for role, names in collector["service"]["pipelines"]["metrics"].items():
        assert set(names) == set(collector[role])
