"""The chart, installed by Helm, beside a noisy pod under a real kubelet and containerd.

The tests share one cluster, and run in order."""

import csv
import json

import pytest

from harness import BUILD, Metrics
from harness.cluster import BUSYBOX_IMAGE, Cluster
from harness.fleet import need, need_root

CONFIG = "[daemon]\ninterval = 1s\n"
# Each dd touches 16 MiB of new memory.
NOISE = "while :; do /busybox dd if=/dev/zero of=/dev/null bs=16M count=1 2>/dev/null; /busybox sleep 1; done"


def workload(name, script):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "shop"},
            "spec": {"nodeName": "node", "terminationGracePeriodSeconds": 1, "containers": [
                {"name": "app", "image": BUSYBOX_IMAGE, "command": ["/busybox", "sh", "-c", script]}]}}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    need_root()
    need("qemu-system-x86_64", "mke2fs", "buildah")
    cluster = Cluster(tmp_path_factory.mktemp("cluster"), [BUILD / "pmud-image.tar"])
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.close()


def deploy(cluster, **values):
    cluster.write("/run/values.json", json.dumps({"config": CONFIG, **values}))
    cluster.helm("upgrade --install pmud /payload/chart -n pmud --create-namespace --values /run/values.json")


def containers(cluster, namespace):
    """Their statuses, by their pods' names."""
    return {pod["metadata"]["name"]: status for pod in cluster.pods(namespace)
            for status in pod["status"].get("containerStatuses", [])}


def ready_pods(cluster, namespace):
    return {name for name, status in containers(cluster, namespace).items() if status["ready"]}


def pmctl(cluster, arguments, **options):
    return cluster.kubectl(f"-n pmud exec daemonset/pmud -- pmctl {arguments}", **options).stdout


def faults_by_pod(cluster):
    table = pmctl(cluster, "history --by pod -e page-faults --since 14m --step 1s --csv")
    totals = {}
    for row in csv.DictReader(table.splitlines()):
        totals[row["pod"]] = totals.get(row["pod"], 0) + float(row["rate"] or 0)
    return totals


def scrape(cluster):
    [pod] = cluster.pods("pmud")
    return Metrics(cluster.run(f"curl -sf http://{pod['status']['podIP']}:17680/metrics").stdout)


def test_on_debians_kernel_the_default_pod_says_that_it_needs_cap_sys_admin(cluster):
    deploy(cluster)
    [message] = cluster.wait_for(lambda: [status["lastState"]["terminated"]["message"]
                                          for status in containers(cluster, "pmud").values() if status["lastState"]])
    assert "perf_event_paranoid=3 demands CAP_SYS_ADMIN" in message


def test_history_by_pod_names_the_noisy_one(cluster):
    # As on most other kernels. The pod has only CAP_PERFMON and CAP_BPF, under containerd's seccomp profile.
    cluster.run("sysctl kernel.perf_event_paranoid=2")
    cluster.wait_for(lambda: ready_pods(cluster, "pmud"))
    cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}})
    cluster.create(workload("quiet", "/busybox sleep 1d"))
    cluster.create(workload("noisy", NOISE))
    cluster.wait_for(lambda: ready_pods(cluster, "shop") == {"quiet", "noisy"})
    cluster.run("sleep 30")
    faults = faults_by_pod(cluster)
    assert faults["shop/noisy"] > 10 * faults.get("shop/quiet", 0)
    assert max(faults.keys() - {"(other)"}, key=faults.get) == "shop/noisy"
    assert 'pod_name="noisy"' in " ".join(scrape(cluster).samples["pmu_cgroup_info"])


def test_why_status_and_doctor_work_through_kubectl_exec(cluster):
    assert "findings" in json.loads(pmctl(cluster, "why --json"))
    assert json.loads(pmctl(cluster, "status --json"))["machine"]["hostname"] == "node"
    findings = json.loads(pmctl(cluster, "doctor --json", status=None))["findings"]
    assert {each["check"] for each in findings if each["severity"] == "problem"} <= {"pmu"}, findings


def test_a_new_configuration_is_taken_up_without_a_restart(cluster):
    started = scrape(cluster).value("process_start_time_seconds")
    deploy(cluster, config=CONFIG + "events += minor-faults\n")
    cluster.wait_for(lambda: "minor-faults" in scrape(cluster).by("event", "pmu_event_up"))
    assert scrape(cluster).value("process_start_time_seconds") == started


def test_the_next_pod_has_the_history_of_one_that_is_gone(cluster):
    cluster.delete(workload("noisy", NOISE))
    cluster.run("sleep 5; sysctl kernel.perf_event_paranoid=3")
    faults, old = faults_by_pod(cluster), ready_pods(cluster, "pmud")
    deploy(cluster, sysAdmin=True)
    cluster.wait_for(lambda: ready_pods(cluster, "pmud") - old)
    assert faults_by_pod(cluster)["shop/noisy"] == pytest.approx(faults["shop/noisy"], rel=0.01)


def test_uninstalling_leaves_only_the_history(cluster):
    cluster.helm("uninstall pmud -n pmud")
    cluster.wait_for(lambda: not cluster.pods("pmud"))
    cluster.run("test -s /var/lib/pmud/history.sqlite && ! pidof pmud")
