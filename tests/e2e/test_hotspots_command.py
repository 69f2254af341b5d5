"""pmctl hotspots on this kernel: its targets, its period, what it says of trust, and its refusals."""

import json
import os
import re
from pathlib import Path

import pytest

from harness import program, run, wait_for
from harness.hotspots import Hotspots, Load, build, inside, own_cgroup, path_of, shares
from harness.local import HAS_PMU, NO_DAEMON, PARANOID, run_as_nobody
from harness.terminal import open_top

POD_UID = "0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0"
CONTAINER_ID = "c0ffee" + "1" * 58


@pytest.fixture
def cgroup(cleanup):
    return cleanup.enter_context(own_cgroup(f"pmud-test-command-{os.getpid()}"))


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    return build("split", tmp_path_factory.mktemp("hotspots") / "split")


@pytest.fixture
def busy(cgroup, split, cleanup):
    def start(where=cgroup):
        load = cleanup.enter_context(Load(*inside(where, split, 0)))
        load.begin()
        return load
    return start


def hotspots(*arguments, **options):
    return run(program("pmctl"), *NO_DAEMON, "hotspots", *arguments, **options)


def refusal(*arguments, status=1):
    result = hotspots(*arguments, status=status)
    assert result.stdout == ""
    return result.stderr


def enough_samples(*arguments, **options):
    """On a busy machine, the load may have had little of a short run."""
    def attempt():
        result = hotspots(*arguments, "--json", "300ms", status=None, **options)
        return result.returncode == 0 and (found := json.loads(result.stdout))["samples"] > 300 and found
    return wait_for(attempt, "a run with enough samples")


def test_with_no_daemon_and_no_options_it_finds_the_split_within_its_margin(busy):
    load = busy()
    result = enough_samples("-e", "page-faults", "-p", load.pid)
    assert result["period_from"] == "count" and result["target"] == f"split:{load.pid}"
    assert shares(result)["touch_most"] == pytest.approx(0.6, abs=2 * result["margin"])
    assert sum(shares(result).values()) == pytest.approx(1)


def test_a_process_comes_with_its_new_children_and_without_its_neighbours(cgroup, split, cleanup):
    shell = cleanup.enter_context(Load(*inside(cgroup, "sh", "-c", f"echo $$; read x; {split} 20 </dev/null; true")))
    with Hotspots("-e", "page-faults", "-p", shell.pid, "--period", 23, "--json") as sampling:
        run(*inside(cgroup, split, 60))
        shell.finish()
        result = sampling.result()
    assert result["functions"][0]["samples"] == pytest.approx(20 * 300 / 23, rel=0.1)


def test_with_no_target_it_takes_the_machine(cgroup, split):
    with Hotspots("-e", "page-faults", "--period", 101, "--json") as sampling:
        run(*inside(cgroup, split, 100))
        result = sampling.result()
    assert result["target"] == "the machine"
    assert any(each["name"] == "touch_most" and each["object"] == str(split) for each in result["functions"])


def test_cpu_time_is_said_to_have_skid(busy):
    result = enough_samples("-e", "cpu-clock", "-p", busy().pid)
    assert not result["precise"] and sum(shares(result, "[kernel]").values()) > 0.3


def test_a_units_name_serves_for_its_path(cgroup, busy):
    unit = cgroup / f"api{os.getpid()}.service"
    (unit / "worker").mkdir(parents=True)
    busy(unit / "worker")
    for name in unit.name, unit.stem, unit:
        assert enough_samples("-e", "page-faults", "--cgroup", name)["target"] == path_of(unit)
    assert f"did you mean '{unit.name}'?" in refusal("--cgroup", unit.name.replace("api", "apo"))
    (cgroup / "twin" / unit.name).mkdir(parents=True)
    assert "fits 2 cgroups; give the path of one: " in refusal("--cgroup", unit.name)


def test_a_pods_name_serves_for_its_path(cgroup, split):
    pod = cgroup / f"kubepods/burstable/pod{POD_UID}"
    (pod / CONTAINER_ID).mkdir(parents=True)
    with_logs = ["unshare", "--mount", "sh", "-c", f"""mount -t tmpfs none /var/log
        mkdir -p /var/log/pods/payments_api-7d9f_{POD_UID}/app /var/log/containers
        ln -s ../pods/payments_api-7d9f_{POD_UID}/app/0.log /var/log/containers/api-7d9f_payments_app-{CONTAINER_ID}.log
        exec "$@" """, "sh"]
    for name, path in {"payments/api-7d9f": pod, "payments/api-7d9f/app": pod / CONTAINER_ID,
                       CONTAINER_ID[:12]: pod / CONTAINER_ID}.items():
        with Hotspots("-e", "page-faults", "--cgroup", name, "--period", 1, "--json", prefix=with_logs) as sampling:
            run(*inside(pod / CONTAINER_ID, split, 1))
            assert sampling.result()["target"] == path_of(path)


def test_the_period_comes_from_the_daemons_rate(pmud, cgroup, busy):
    daemon = pmud("-e", "page-faults", config=f"[cgroups]\nmatch = {path_of(cgroup)}\nevents = page-faults")
    busy()

    def with_daemon():
        result = daemon.pmctl("hotspots", "-e", "page-faults", "--cgroup", path_of(cgroup), "--json", "200ms",
                              status=None)
        return result.returncode == 0 and (found := json.loads(result.stdout))["period_from"] == "daemon" and \
            found["period"] > 1 and found["period"] == found["last_period"] and found

    assert wait_for(with_daemon)["functions"][0]["name"] == "touch_most"


def test_a_name_from_the_daemons_configuration_means_the_same_here(pmud, cgroup, split):
    daemon = pmud("-e", "page-faults/name=own/u")
    with Hotspots("-e", "own", "--cgroup", path_of(cgroup), "--period", 23, "--json",
                  socket=("--socket", daemon.socket)) as sampling:
        run(*inside(cgroup, split, 40))
        result = sampling.result()
    assert result["event"] == "own" and shares(result)["touch_most"] == pytest.approx(0.75, abs=0.03)


@pytest.mark.once
def test_a_key_in_top_shows_the_functions_of_the_selected_service(pmud, cgroup, busy, cleanup):
    (cgroup / "idle").mkdir()
    (cgroup / "busy").mkdir()
    daemon = pmud("-e", "page-faults", config=f"[cgroups]\nmatch = {path_of(cgroup)}/*\nevents = page-faults")
    load = busy(cgroup / "busy")
    screen = cleanup.enter_context(open_top(daemon, "--view", "services", "-I", "200ms"))
    screen.press("/")
    screen.type("/busy\n")
    screen.expect(r"/busy +[\d.]+[kM]", "f Functions")
    screen.press("f")
    screen.expect(f"Functions behind page-faults in {path_of(cgroup)}/busy", r"Samples +[\d,]+ taken",
                  rf"FUNCTION *\n +\d\d\.\d% +split:{load.pid} +split +touch_most")
    screen.press("Escape")
    screen.expect(r"\[3 Services\]")
    screen.press("f")
    screen.expect("Sampling for 3s")
    screen.press("q", "q")
    assert screen.wait() == 0 and screen.errors == ""


def test_a_burst_after_a_quiet_start_raises_the_period_and_keeps_its_weight(cgroup, split, tmp_path):
    later = build("split", tmp_path / "later", "-Dtouch_most=later_most")
    with Hotspots("-e", "page-faults", "--cgroup", path_of(cgroup), "--json", duration="20s") as sampling:
        with sampling.stopped():
            run(*inside(cgroup, split, 10))
        run(*inside(cgroup, later, 190))
        result = sampling.result()
    assert result["period"] == 1 < result["last_period"] and result["samples"] < 50_000
    # The first program has a twentieth of the events, and far more than that of the samples.
    if result["lost"] == 0:
        assert shares(result)["touch_most"] == pytest.approx(0.03, abs=0.01 + 0.06 * result["margin"])


def test_lost_samples_are_counted(cgroup, split):
    with Hotspots("-e", "page-faults", "--cgroup", path_of(cgroup), "--period", 1, "--json") as sampling:
        with sampling.stopped():
            run("taskset", "-c", min(os.sched_getaffinity(0)), *inside(cgroup, split, 100))
        result = sampling.result()
    assert result["lost"] > 20_000 and result["samples"] + result["lost"] == pytest.approx(50_000, rel=0.01)
    assert re.search(r"leave out \d\d\.\d% of the events", str(result["notes"]))


def test_without_cap_syslog_the_kernel_is_unnamed_and_its_addresses_stay_hidden(cgroup, split):
    if PARANOID <= 1:
        pytest.skip("this kernel shows its addresses to all")
    with Hotspots("-e", "page-faults", "--cgroup", path_of(cgroup), "--period", 23, "--json",
                  prefix=["setpriv", "--bounding-set", "-syslog"]) as sampling:
        run(*inside(cgroup, split, 40))
        result = sampling.result()
    assert list(shares(result, "[kernel]")) == ["(unknown)"] and "CAP_SYSLOG" in str(result["notes"])
    assert "touch_most" in shares(result)


def test_no_permission_gives_its_cause_and_fix():
    if PARANOID <= 0:
        pytest.skip("this kernel lets anyone sample")
    said = run_as_nobody(*NO_DAEMON, "hotspots", "-e", "page-faults", status=1).stderr
    assert f"kernel.perf_event_paranoid={PARANOID}" in said and "run as root" in said


def test_no_such_cgroup_or_process_gives_its_cause_and_fix(cgroup):
    for name in "no-such-thing.service", "/no/such/path/at/all", "/../../../etc":
        said = refusal("-e", "page-faults", "--cgroup", name)
        assert f"no running cgroup, unit, pod or container is called '{name}'" in said and "list them" in said
    assert "there is no process 4194304; if it has ended" in refusal("-e", "page-faults", "-p", 4194304)


@pytest.mark.skipif(HAS_PMU, reason="this machine has a PMU")
def test_a_hardware_event_without_a_pmu_gives_its_cause_and_fix(cgroup):
    for event in "cycles", "l3-misses":
        said = refusal("-e", event)
        assert "no hardware PMU" in said and "-e cpu-clock" in said


def test_what_cannot_be_sampled_gives_its_cause_and_fix():
    assert "take one of its events: instructions, cycles" in refusal("-e", "ipc", status=2)
    assert "one event at a time" in refusal("-e", "page-faults,cycles", status=2)
    assert "one event at a time" in refusal("-e", "page-faults", "-e", "cycles", status=2)
    assert "did you mean 'page-faults'?" in refusal("-e", "page-falts", status=2)
    if Path("/sys/bus/event_source/devices/msr/events/tsc").exists():
        assert "raises no interrupt; take an event that a core counts" in refusal("-e", "msr/tsc/")


def test_no_samples_gives_its_cause_and_fix(cgroup, split):
    arguments = ("--cgroup", path_of(cgroup))
    assert re.search("no samples: nothing ran in .*; sample while it works", refusal(*arguments, "100ms"))
    for event, period, said in [("alignment-faults", 1, "had no alignment-faults .*; sample while it does"),
                                ("page-faults", 10**6, r"had only [\d,]+ page-faults .* shorter --period")]:
        with Hotspots("-e", event, "--period", period, *arguments) as sampling:
            run(*inside(cgroup, split, 2))
            assert re.search(said, sampling.text(status=1)[1])


@pytest.mark.parametrize("arguments, said", [
    (["5"], "unit"), (["1ms"], "100ms to 10m"), (["-p", "1", "--cgroup", "/"], "does not go with"),
    (["--period", "0"], "--period"), (["-p", "x"], "--pid")])
def test_mistakes_in_usage(arguments, said):
    assert said in refusal(*arguments, status=2)
