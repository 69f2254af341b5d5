"""PmudServiceIpcFell and the names of services, on series that are written here."""

import json

import pytest

from harness import ROOT, run
from harness.fleet import need

pytestmark = pytest.mark.once

RULES = ROOT / "conf/prometheus/pmud-fleet.yml"
STEP = 120
HOUR = 3600 // STEP
CONTAINER = "/kubepods.slice/pod.slice/cri-containerd-" + "a" * 64 + ".scope"


def series(name, rates, instance="a", **labels):
    """A counter with one rate for each step, or None where it does not exist. The target's labels are Kubernetes'."""
    labels = {"job": "pmud", "instance": instance, "namespace": "pmud", "pod": f"pmud-{instance}", "container": "pmud",
              **labels}
    total, values = 0, []
    for rate in rates:
        total += STEP * (rate or 0)
        values.append("_" if rate is None else "1" if name.endswith("_info") else f"{total:f}")
    return {"series": name + "{" + ",".join(f'{key}="{value}"' for key, value in labels.items()) + "}",
            "values": " ".join(values)}


def service(name, ipcs, instance="a", cycles=1e9, gaps=None):
    where = {"instance": instance, "cgroup": f"/system.slice/{name}"}
    return [series("pmu_cgroup_info", ipcs, unit=name, **where),
            series("pmu_cgroup_events_total", [ipc and cycles for ipc in ipcs], event="cycles", **where),
            series("pmu_cgroup_events_total", [ipc and ipc * cycles for ipc in ipcs], event="instructions", **where),
            series("pmu_cgroup_gap_seconds_total", gaps or [0] * len(ipcs), event="instructions", **where)]


def check(folder, inputs, minute, expression, results):
    need("promtool")
    case = {"expr": expression, "eval_time": f"{minute}m",
            "exp_samples": [{"labels": labels, "value": value} for labels, value in results.items()]}
    (folder / "cases.yml").write_text(json.dumps({
        "rule_files": [str(RULES)], "evaluation_interval": f"{STEP}s",
        "tests": [{"interval": f"{STEP}s", "input_series": inputs, "promql_expr_test": [case]}]}))
    run("promtool", "test", "rules", folder / "cases.yml")


def test_only_a_lasting_fall_of_a_busy_service_on_one_generation_fires(tmp_path):
    def then(before, after):
        return [before] * 4 * HOUR + [after] * HOUR

    inputs = [
        series("pmu_machine_info", then(1, 1), "a", uarch="new"),
        series("pmu_machine_info", then(1, 1), "b", uarch="old"),
        *service("fell.service", then(2, 1.4)),
        *service("steady.service", then(2, 2)),
        *service("fell-a-little.service", then(2, 1.6)),
        *service("dipped.service", [2] * 4 * HOUR + [1] * (HOUR // 3) + [2] * (2 * HOUR // 3)),
        *service("idle.service", then(2, 0.5), cycles=1e7),
        *service("young.service", [None] * 5 * (HOUR // 2) + [2] * 3 * (HOUR // 2) + [1] * HOUR),
        *service("half-counted.service", then(2, 1), gaps=then(0, 0.5)),
        *service("moved.service", then(2, None), "a"),
        *service("moved.service", then(None, 1), "b"),
    ]
    check(tmp_path, inputs, 299, 'group by (service, uarch) (max_over_time(ALERTS{alertstate="firing"}[5h]))',
          {'{service="fell.service", uarch="new"}': 1})


def test_the_pods_of_one_workload_are_one_service(tmp_path):
    workloads = {"api-7d9f8b6c54-x2x9k": "api", "web-v2-5c9d7-abcde-6b7f9d8c4-qq2zt": "web-v2-5c9d7-abcde",
                 "kafka-12": "kafka", "agent-x2x9k": "agent", "backup-29384756-zt7vb": "backup",
                 "kube-apiserver-node": "kube-apiserver-node", "redis-cache": "redis-cache"}
    inputs = [series("pmu_cgroup_info", [1] * 3, pod, cgroup=CONTAINER + inner, pod_namespace="shop", pod_name=pod,
                     container_name="app") for pod in workloads for inner in ("", "/inner", "/inner.service")]
    check(tmp_path, inputs, 2, "sum by (pod_name, service) (cgroup:pmu_service:info)",
          {f'{{pod_name="{pod}", service="shop/{workload}/app"}}': 1 for pod, workload in workloads.items()})
