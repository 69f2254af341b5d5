"""The Helm chart and the plain manifest, before a real API server and the real daemon's `--check`."""

import json
import os
from pathlib import Path

import pytest
import yaml

from harness import ROOT, program, run, wait_for
from harness.kubernetes import CHART, ApiServer, helm_template, pod_of, render, tools

MANIFEST = ROOT / "packaging/pmud.yaml"
OPERATORS_KINDS = ("PodMonitor", "PrometheusRule")
TABLE = "[table]\nformat = 1\n[metric own]\nformula = page-faults / 2\n"

# Each option away from its default.
OPTIONS = {
    "image": {"repository": "example/pmud", "tag": 7, "pullPolicy": "Never", "pullSecrets": ["a", "b"]},
    "sysAdmin": True,
    "seccompProfile": "Unconfined",
    "seLinuxType": "spc_t",
    "config": "  [daemon]\r\nevents += major-faults ; it's \"mine\": {{ x }}\n",
    "eventTables": {"own.conf": TABLE},
    "cgroupRoot": "/sys/fs/cgroup/unified",
    "tracepoints": True,
    "cgroupSeries": False,
    "history": {"onHost": False},
    "port": 9999,
    "tokenSecret": "scrapers",
    "resources": {"limits": {"cpu": "1", "memory": "1Gi"}},
    "nodeSelector": {"pool": "a"},
    "tolerations": [],
    "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [
        {"matchExpressions": [{"key": "metal", "operator": "Exists"}]}]}}},
    "priorityClassName": "system-node-critical",
    "podAnnotations": {"prometheus.io/scrape": True, "prometheus.io/port": 9999},
    "podLabels": {"team": 7},
    "podMonitor": {"enabled": True, "interval": "1m", "labels": {"release": "prometheus"},
                   "metricRelabelings": [{"action": "drop", "sourceLabels": ["__name__"], "regex": "pmud_.*"}]},
    "rules": {"enabled": True, "labels": {"release": "prometheus"}},
    "dashboard": {"enabled": True, "labels": {"folder": 1}},
}
CHOICES = {"defaults": {}, **{name: {name: value} for name, value in OPTIONS.items()}, "all": OPTIONS}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = ApiServer(tmp_path_factory.mktemp("kubernetes"))
    try:
        server.wait_until_ready()
        assert server.complaints(next(yaml.safe_load_all(MANIFEST.read_text())), keep=True) == []
        yield server
    finally:
        server.close()


def of_kind(objects, kind):
    return next(each for each in objects if each["kind"] == kind)


def test_every_option_is_tried():
    assert OPTIONS.keys() == yaml.safe_load((CHART / "values.yaml").read_text()).keys()


@pytest.mark.parametrize("choice", CHOICES)
def test_the_api_server_accepts_it(server, choice):
    objects = render(CHOICES[choice], release="monitoring")
    assert choice == "defaults" or objects != render({}, release="monitoring")
    # Some of the rules for pods are not applied to a DaemonSet's template.
    for thing in [*objects, pod_of(of_kind(objects, "DaemonSet"))]:
        if thing["kind"] not in OPERATORS_KINDS:
            assert server.complaints(thing) == []


def test_the_api_server_refuses_a_misspelt_field(server):
    daemon_set = of_kind(render({}), "DaemonSet")
    daemon_set["spec"]["template"]["spec"]["hostPid"] = True
    assert "unknown field" in server.complaints(daemon_set)[0]


def test_the_pod_monitor_and_the_rules_fit_the_operators_schemas(server):
    if not (folder := os.environ.get("OPERATOR_CRDS")):
        pytest.skip("the PodMonitor and the PrometheusRule are unchecked: set OPERATOR_CRDS to a folder with the "
                    "Prometheus Operator's definitions")
    for kind in OPERATORS_KINDS:
        [definition] = Path(folder).glob(f"*{kind.lower()}s.yaml")
        assert server.request("/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
                              yaml.load(definition.read_text(), StringKeys))[0] == 201
        for values in ({"podMonitor": {"enabled": True}, "rules": {"enabled": True}}, OPTIONS):
            thing = of_kind(render(values), kind)
            wait_for(lambda: server.complaints(thing) == [], lambda: server.complaints(thing))
        thing["spec"]["misspelt"] = 1
        assert "unknown field" in server.complaints(thing)[0]


class StringKeys(yaml.SafeLoader):
    """The definitions have a bare `=` among their strings, which YAML 1.1 reserves."""


StringKeys.add_constructor("tag:yaml.org,2002:value", lambda _, node: node.value)


def test_the_manifest_is_the_charts_and_is_accepted(server):
    rendered = run(CHART / "render.sh", env={"PATH": f"{tools()}:{os.environ['PATH']}"}).stdout
    _, *objects = yaml.safe_load_all(MANIFEST.read_text())
    assert objects == list(yaml.safe_load_all(rendered))[1:], "run: make manifest"
    assert [server.complaints(thing) for thing in objects] == [[], []]


def test_a_misspelt_value_is_refused():
    assert "sysadmin" in helm_template({"sysadmin": True}, status=1).stderr


def test_the_chart_has_the_programs_version_and_the_shipped_rules_and_dashboards():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert run(program("pmud"), "--version").stdout == f"pmud {chart['appVersion']}\n"
    objects = render(OPTIONS)
    assert of_kind(objects, "PrometheusRule")["spec"]["groups"] == [
        group for name in ("pmud-rules.yml", "pmud-alerts.yml", "pmud-fleet.yml")
        for group in yaml.safe_load((ROOT / "conf/prometheus" / name).read_text())["groups"]]
    [dashboards] = [each["data"] for each in objects if each["metadata"]["name"] == "pmud-dashboard"]
    assert {name: json.loads(text) for name, text in dashboards.items()} == {
        path.name: json.loads(path.read_text()) for path in (ROOT / "conf/grafana").iterdir()}


@pytest.mark.parametrize("choice", ["defaults", "all"])
def test_the_daemon_accepts_its_configuration(tmp_path, choice):
    objects = render(CHOICES[choice])
    pod = of_kind(objects, "DaemonSet")["spec"]["template"]["spec"]
    for item in pod["volumes"][0]["projected"]["sources"][0]["configMap"]["items"]:
        (tmp_path / item["path"]).parent.mkdir(exist_ok=True)
        text = of_kind(objects, "ConfigMap")["data"][item["key"]]
        (tmp_path / item["path"]).write_text(text.replace("/etc/pmud", str(tmp_path)))
    (tmp_path / "token").write_text("secret")
    plan = run(program("pmud"), "-c", tmp_path / "pmud.conf", *pod["containers"][0]["args"], "--check").stdout
    assert ("major-faults" in plan and "own" in plan) or choice == "defaults"
