"""pmctl diff against the simulator's truth."""

import json
import random
import re

import pytest

from harness import machines

CONFIG = """
    [daemon]
    interval = 1s
    [cgroups]
    match = /system.slice/*.service
    events = cycles, instructions, l3-misses
    """
API, WEB, TINY = (f"/system.slice/{name}.service" for name in ("api", "web", "tiny"))


def service(cpu, ipc=2.0, misses=1e6, share=0.5):
    return {"cpus": [cpu], "share": share, "rates": {"cycles": 2e9, "instructions": ipc * 2e9, "l3-misses": misses}}


def diff(daemon, *arguments):
    document = json.loads(daemon.pmctl("diff", *arguments, "--json").stdout)
    return {(row["service"], row["event"]): row for row in document["changes"]}


def test_a_deploy_comes_first_and_noise_is_marked(sim):
    daemon = sim(machines.sapphire_rapids(), config=CONFIG,
                 cgroups={API: service(0), WEB: service(1), TINY: service(2, misses=10, share=0.001)})
    dice = random.Random(1)
    for step in range(24):
        if step == 12:
            daemon.add_cgroup(API, **service(0, ipc=1.2))
            daemon.add_cgroup(TINY, **service(2, misses=1000, share=0.001))
        daemon.add_cgroup(WEB, **service(1, misses=dice.uniform(0.5e6, 1.5e6) * (1.05 if step >= 12 else 1)))
        daemon.advance(10)

    rows = diff(daemon, "--at", "2m", "--window", "2m")
    assert set(list(rows)[:4]) == {("api.service", name)
                                   for name in ("ipc", "instructions", "l3-mpki", "dtlb-walks-pki")}
    ipc = rows["api.service", "ipc"]
    assert (ipc["before"], ipc["after"], ipc["change"]) == pytest.approx((2, 1.2, -0.4), rel=0.02)
    assert ipc["verdict"] == rows["tiny.service", "l3-misses"]["verdict"] == "changed"
    noisy = rows["web.service", "l3-misses"]
    assert noisy["verdict"] == "noise" and 0.02 < abs(noisy["change"]) < noisy["noise"]
    assert rows[None, "page-faults"]["verdict"] == "noise"

    text = daemon.pmctl("diff", "--at", "2m", "--window", "2m", "-e", "ipc,l3-misses").stdout
    assert re.match(r"The 2m before 2025-06-02 \S+ \S+ against the 2m after it:\nWHERE.*\n"
                    r"api.service +ipc +~?(2.00|1.99) +~?1.2\d +-(40|39)%\n", text), text
    assert re.search(r"^web.service +l3-misses .* within the noise$", text, re.M) and "cycles" not in text


def test_services_that_start_or_end_and_gaps_have_no_percentage(sim):
    daemon = sim(machines.sapphire_rapids(), config=CONFIG, cgroups={API: service(0)})
    daemon.advance(30)
    daemon.remove_cgroup(API)
    daemon.advance(10)
    daemon.add_cgroup(WEB, **service(1))
    daemon.advance(30)
    rows = diff(daemon, "--at", "35s", "--window", "30s")
    assert [(rows[name, "cycles"]["verdict"], rows[name, "cycles"]["change"])
            for name in ("api.service", "web.service")] == [("ended", None), ("started", None)]

    daemon.call("Pause", duration_us=60_000_000)
    daemon.advance(22)
    assert {row["verdict"] for row in diff(daemon, "--at", "20s", "--window", "20s").values()} == {"unknown"}
    text = daemon.pmctl("diff", "--at", "20s", "--window", "20s").stdout
    assert re.search(r"^machine +cycles +\S+G +paused +/s +- +too little was measured to tell$", text, re.M), text


@pytest.mark.parametrize("arguments, status, message", [
    ([], 2, "needs the moment"),
    (["--at", "soon"], 2, "--at"),
    (["--at", "now"], 2, "nothing after --at"),
    (["--at", "1h"], 1, "the history begins at"),
    (["--at", "1s", "--window", "0"], 2, "at least 1s"),
    (["--at", "1s", "-e", "page-fault"], 2, "did you mean 'page-faults'"),
])
def test_diff_refuses_with_the_cause(sim, arguments, status, message):
    daemon = sim(machines.no_pmu())
    daemon.advance(3)
    result = daemon.pmctl("diff", *arguments, status=status)
    assert message in result.stderr and result.stdout == ""
