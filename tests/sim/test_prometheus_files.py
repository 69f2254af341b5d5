"""conf/prometheus and conf/grafana against the simulated daemon and a real Prometheus."""

import json
import math
import re
import shutil

import pytest

from harness import ROOT, machines, program, run, wait_for
from harness.workload import TOPDOWN

FOLDER = ROOT / "conf/prometheus"
RULES = FOLDER / "pmud-rules.yml"
ALERTS = FOLDER / "pmud-alerts.yml"
DASHBOARD = json.loads((ROOT / "conf/grafana/pmud.json").read_text())
EVERY_PROFILE = "[daemon]\nprofiles = default, cache, tlb, branch, topdown, memory, power\n"

needs_promtool = pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")


def test_shipped_rules_are_current():
    assert run(program("pmud"), "-c", "/dev/null", "--print-rules").stdout == RULES.read_text(), \
        "run: build/pmud -c /dev/null --print-rules >conf/prometheus/pmud-rules.yml"


@needs_promtool
@pytest.mark.once
def test_scrape_example_and_its_rule_files_load():
    report = run("promtool", "check", "config", FOLDER / "prometheus.yml").stdout
    assert "3 rule files found" in report


@needs_promtool
@pytest.mark.once
def test_alerts_fire_when_they_should():
    run("promtool", "test", "rules", ROOT / "tests/sim/alert-cases.yml")


def record(daemon, minutes):
    """Scrapes once a virtual minute, and gives the result as promtool's input_series."""
    series = {}
    for minute in range(minutes + 1):
        daemon.advance(60)
        for name, family in daemon.scrape().samples.items():
            for labels, value in family.items():
                labels = ",".join(filter(None, ['instance="a"', 'job="pmud"', labels]))
                series.setdefault(f"{name}{{{labels}}}", ["_"] * (minutes + 1))[minute] = f"{value:f}"
    return [{"series": name, "values": " ".join(values)} for name, values in series.items()]


def check_with_promtool(folder, rules, series, minute, expectations):
    """`expectations` maps each expression to its one value without labels, or to None for no result."""
    cases = [{"expr": expression, "eval_time": f"{minute}m",
              "exp_samples": [] if value is None else [{"labels": "{}", "value": value}]}
             for expression, value in expectations.items()]
    (folder / "cases.yml").write_text(json.dumps({
        "rule_files": [str(rules)], "tests": [{"interval": "1m", "input_series": series, "promql_expr_test": cases}]}))
    run("promtool", "test", "rules", folder / "cases.yml")


def rule_name(metric):
    return f"instance:pmu_{metric.replace('-', '_')}:rate5m"


def check_rules(daemon, folder, rules, truth):
    """The rules must give these values, by metric, and no others."""
    expectations = {'count({__name__=~"instance:pmu_.*"})': len(truth)}
    for name, value in truth.items():
        expectations[f"abs(sum({rule_name(name)}) - {value}) <= bool {abs(value) * 0.005}"] = 1
    check_with_promtool(folder, rules, record(daemon, minutes=6), 6, expectations)


def true_metrics(daemon):
    """From the simulator's steady rates, without the shipped formulas."""
    def rate(signal):
        return sum(daemon.rate(signal, cpu) for cpu in daemon.machine.ids)

    # On Intel, one event is both.
    l2_misses = "l3-accesses" if "Intel" in str(daemon.machine.model) else "l2-misses"
    per_thousand = {"l3-mpki": "l3-misses", "l2-mpki": l2_misses, "branch-mpki": "branch-misses",
                    "dtlb-walks-pki": "dtlb-walks", "itlb-walks-pki": "itlb-walks"}
    return {
        **{name: 1000 * rate(signal) / rate("instructions") for name, signal in per_thousand.items()},
        **{f"topdown-{part.removesuffix('-bound')}-share": share for part, share in TOPDOWN.items()},
        "ipc": rate("instructions") / rate("cycles"),
        "l3-miss-ratio": rate("l3-misses") / rate("l3-accesses"),
        "branch-miss-ratio": rate("branch-misses") / rate("branches"),
        "remote-dram-share": rate("remote-dram-accesses") / rate("l3-misses"),
        "dram-bytes-per-second": 64 * (rate("dram-reads") + rate("dram-writes")),
        "package-watts": rate("package-energy") / 2**32,
        "dram-watts": rate("dram-energy") / 2**32,
    }


@needs_promtool
@pytest.mark.once
@pytest.mark.parametrize("machine, lacks", [
    ("skylake", set()),
    ("sapphire_rapids", set()),
    ("zen4", {"dram-watts"}),
    ("alder_lake", {"dram-watts", "dram-bytes-per-second", "remote-dram-share"}),
    ("neoverse", {"dram-watts", "package-watts", "dram-bytes-per-second", "remote-dram-share"}),
])
def test_shipped_rules_give_the_truth(sim, tmp_path, machine, lacks):
    daemon = sim(getattr(machines, machine)(), "--interval", "1s", config=EVERY_PROFILE)
    check_rules(daemon, tmp_path, RULES,
                {name: value for name, value in true_metrics(daemon).items() if name not in lacks})


@needs_promtool
@pytest.mark.once
def test_a_pause_between_two_scrapes_gives_no_value_rather_than_a_low_one(sim, tmp_path):
    daemon = sim(machines.skylake(), "--interval", "1s", config="[daemon]\nprofiles = power")
    daemon.advance(1)
    before = record(daemon, minutes=0)
    daemon.pmctl("pause", "30s")
    after = {each["series"]: each["values"] for each in record(daemon, minutes=6)}
    series = [{**each, "values": f"{each['values']} {after[each['series']]}"} for each in before]
    assert daemon.scrape().value("pmu_event_gap_seconds_total", event="package-energy") == pytest.approx(30)
    watts = rule_name("package-watts")
    check_with_promtool(tmp_path, RULES, series, 4, {f"count({watts})": None})
    truth = round(true_metrics(daemon)["package-watts"])
    check_with_promtool(tmp_path, RULES, series, 7, {f"round(sum({watts}))": truth})


@needs_promtool
@pytest.mark.once
@pytest.mark.parametrize("aggregate", ["cpu", "socket", "machine"])
def test_printed_rules_cover_the_users_metrics(sim, tmp_path, aggregate):
    daemon = sim(machines.zen4(), "--interval", "1s", config=f"""
        [daemon]
        profiles = none
        [export]
        aggregate = {aggregate}
        [metric odd]
        formula = max(2 * (page-faults - cpu-migrations), 0 - page-faults) / min(major-faults, 1e12) - 30 - (20 - 10)
        [metric undefined]
        formula = page-faults / (major-faults - major-faults)
        [metric missing]
        formula = max(page-faults, LLC-loads)
    """)
    rules = tmp_path / "rules.yml"
    rules.write_text(run(program("pmud"), "-c", daemon.config, "--print-rules").stdout)
    faults, migrations, major = (sum(daemon.rate(signal, cpu) for cpu in daemon.machine.ids)
                                 for signal in ("page-faults", "cpu-migrations", "major-faults"))
    check_rules(daemon, tmp_path, rules, {"odd": 2 * (faults - migrations) / major - 40})


@needs_promtool
@pytest.mark.once
@pytest.mark.parametrize("trouble, alert", [
    ("none", None), ("no PMU", None), ("paused", None), ("bad file", "PmudReloadFailed"), ("rival", "PmudEventDown"),
])
def test_alerts_on_what_the_daemon_exports(sim, tmp_path, trouble, alert):
    daemon = sim(machines.no_pmu() if trouble == "no PMU" else machines.skylake(), "--interval", "1s", "--cpus", "0")
    if trouble == "paused":
        daemon.pmctl("pause", "1h")
    elif trouble == "bad file":
        daemon.write_config("nonsense\n")
        daemon.pmctl("reload", status=1)
    elif trouble == "rival":
        daemon.rival(counters=4, pinned=True)
    check_with_promtool(tmp_path, ALERTS, record(daemon, minutes=20), 20, {
        f'group(ALERTS{{alertname="{alert}", alertstate="firing"}})': 1 if alert else None,
        f'group(ALERTS{{alertname!="{alert}"}})': None})


@pytest.mark.once
@pytest.mark.field_report("rfmoz/grafana-dashboards/issues/220", "No dashboard has TLB panels")
def test_every_query_of_the_dashboard_and_the_manual_has_data(sim, prometheus):
    daemon = sim(machines.sapphire_rapids(), config="""
        [daemon]
        profiles = default, topdown
        [cgroups]
        match = /system.slice/*.service
    """)
    daemon.add_cgroup("/system.slice/a.service", cpus=[0], share=0.25)
    daemon.advance(5)
    daemon.realtime()
    server = prometheus(daemon, rule_files=[RULES])

    queries = [target["expr"] for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]
    for variable in DASHBOARD["templating"]["list"]:
        if variable["type"] == "query":
            selector, label = variable["query"].removeprefix("label_values(").removesuffix(")").rsplit(", ", 1)
            queries.append(f'count by ({label}) ({selector}) unless on ({label}) vector(1)')
    manual = (ROOT / "docs/prometheus.md").read_text().partition("\n## ")[0]
    examples = re.findall(r"\| `(.*)` \|$", manual, re.MULTILINE)
    assert len(queries) > 20 and len(examples) > 5

    for query in queries + examples:
        query = query.replace("$instance", ".+").replace("$event", "l3-misses").replace("$__rate_interval", "1m")
        wait_for(lambda: any(0 < value < math.inf for _, value in server.query(query)), query)
