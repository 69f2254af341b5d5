"""Attribution by BPF, against the truth. test_daemon_cgroups.py has what [cgroups] gives in either mode."""

import errno

import pytest

from harness import machines
from harness.attribution import BY_PERF, OTHER, Pod, counts, frames, place_of, run_process, set_switches, whole
from harness.daemon import StartFailed
from harness.truth import NeverFalls, coverage, fresh
from harness.varlink import VarlinkError

WEB, DB, JOB = "/system.slice/web.service", "/system.slice/db.service", "/system.slice/job.service"
SERVICES = {WEB: {"cpus": [0, 1], "share": 0.25, "rates": {"l3-misses": 4e7, "instructions": 1e9}},
            DB: {"cpus": [1, 2, 3], "share": 0.5, "rates": {"page-faults": 9e4}}}
EXPORT = "[cgroups]\nmatch = services, containers\n"


def to_next_tick(daemon):
    daemon.advance((100_000 - daemon.wall_us() % 100_000) / 1e6)


def assert_true_counts(daemon, event, paths=(WEB, DB), rel=1e-3):
    """Since the start. All rows together are the machine."""
    to_next_tick(daemon)
    found = counts(daemon, event)
    assert {path: found[path] for path in paths} == \
        pytest.approx({path: daemon.truth(event, cgroup=path) for path in paths}, rel=rel)
    assert sum(found.values()) == pytest.approx(counts(daemon, event, "machine")["all"], rel=1e-4)


def assert_true_from_now(daemon, event, path=WEB, rel=1e-3):
    to_next_tick(daemon)
    start_us, before = daemon.wall_us(), daemon.truth(event, cgroup=path)
    daemon.advance(2)
    cell = whole(daemon, event, start_us=start_us)[path]
    assert (cell["count"], cell["gap"]) == (pytest.approx(daemon.truth(event, cgroup=path) - before, rel=rel), None)


@pytest.fixture
def daemon(sim):
    return sim(machines.skylake(), cgroups=SERVICES)


@pytest.mark.parametrize("machine", [machines.skylake(), machines.alder_lake(), machines.zen4(cgroups="hybrid"),
                                     machines.neoverse()], ids=lambda machine: machine.name)
def test_with_no_configuration_each_service_has_its_work_on_no_further_counter(sim, machine):
    plain = sim(machine, cgroups=SERVICES, config="[attribution]\nmode = off")
    daemon = sim(machine, cgroups=SERVICES)
    daemon.advance(5)
    for event in ("instructions", "l3-misses", "page-faults", "context-switches"):
        assert_true_counts(daemon, event)
    assert whole(daemon, "l3-mpki")[WEB]["value"] == pytest.approx(40, rel=1e-3)
    assert coverage(daemon.scrape(), cpu=1) == 1 and "pmu_cgroup" not in daemon.scrape().text
    assert daemon.use()["hardware_opens"] == plain.use()["hardware_opens"]

    descriptors = daemon.use()["descriptors"]
    for number in range(20):
        daemon.add_cgroup(f"/system.slice/{number}.service", cpus=[0], share=0.01)
    daemon.advance(2)
    assert daemon.use()["descriptors"] == descriptors and len(counts(daemon, "cycles")) == 23


def test_a_job_of_30_ms_is_named_with_its_process_and_exported(sim):
    daemon = sim(machines.skylake(), cgroups=SERVICES, config=EXPORT)
    daemon.advance(1.02)
    daemon.add_cgroup(JOB)
    run_process(daemon, JOB, "tar:4711", [2], 0.4, {"page-faults": 1e7})
    daemon.advance(0.03)
    run_process(daemon, JOB, "tar:4711")
    daemon.remove_cgroup(JOB)
    daemon.advance(120)
    process = whole(daemon, "page-faults", "process")["tar:4711"]
    assert (process["count"], process["cgroup"], process["service"]) == (pytest.approx(120_000, rel=1e-3), JOB,
                                                                         "job.service")
    assert counts(daemon, "page-faults")[JOB] == pytest.approx(120_000, rel=1e-3)
    total = fresh(daemon).value("pmu_cgroup_events_total", cgroup=JOB, event="page-faults")
    assert total == pytest.approx(120_000, abs=2)


def test_a_service_that_restarts_within_a_sample_is_one_row_and_one_series(sim):
    daemon = sim(machines.skylake(), cgroups=SERVICES, config=EXPORT)
    never_falls = NeverFalls(daemon)
    for _ in range(5):
        daemon.advance(0.43)
        never_falls()
        daemon.remove_cgroup(WEB)
        daemon.add_cgroup(WEB, **SERVICES[WEB])
    assert_true_counts(daemon, "l3-misses")
    assert daemon.status()["cgroups"]["counted"] == 2


def test_only_the_top_processes_are_kept_for_any_event_and_the_rest_is_other(sim):
    daemon = sim(machines.skylake(), cgroups={WEB: {}}, config="[attribution]\nprocesses = 3")
    for pid in range(100, 130):
        run_process(daemon, WEB, f"worker:{pid}", [pid % 4], 0.05)
    run_process(daemon, WEB, "faulty:7", [0], 0.001, {"page-faults": 1e8})
    run_process(daemon, "/", "k\x1bswapd:8", [1], 0.001, {"l3-misses": 1e10})
    daemon.advance(130)
    for step in ({"since_us": 10**6}, {"step_us": 10**6, "since_us": 20 * 10**6}, {"step_us": 60 * 10**6}):
        for event, top in (("page-faults", "faulty:7"), ("l3-misses", r"k\x1bswapd:8")):
            machine = frames(daemon, event, "machine", **step)
            for (_, cells), (_, all_cpus) in zip(frames(daemon, event, "process", **step), machine):
                assert len(cells) <= 4 and top in cells
                assert sum(cell["count"] for cell in cells.values()) == \
                    pytest.approx(all_cpus["all"]["count"], rel=1e-4)
    assert "cgroup" not in whole(daemon, "l3-misses", "process")[r"k\x1bswapd:8"]
    assert_true_counts(daemon, "instructions", [WEB])


def test_a_process_that_changes_cgroup_leaves_its_past_work_behind(daemon):
    run_process(daemon, WEB, "mover:9", [3], 0.3, {"page-faults": 1e6})
    daemon.advance(1.05)
    run_process(daemon, WEB, "mover:9")
    run_process(daemon, DB, "mover:9", [3], 0.3, {"page-faults": 1e6})
    daemon.advance(1)
    assert_true_counts(daemon, "page-faults")
    process = whole(daemon, "page-faults", "process")["mover:9"]
    both = sum(daemon.truth("page-faults", cgroup=place_of(path, "mover:9")) for path in (WEB, DB))
    assert (process["count"], process["cgroup"]) == (pytest.approx(both, rel=1e-3), DB)


def test_a_full_table_loses_processes_before_cgroups_and_then_says_so(sim):
    daemon = sim(machines.no_pmu(), "--interval", "1s", cgroups={WEB: {}})
    for pid in range(1, 301):
        run_process(daemon, WEB, f"child:{pid}", [0], 0.5)
        daemon.advance(0.002)
        run_process(daemon, WEB, f"child:{pid}")
    daemon.advance(2)
    assert counts(daemon, "page-faults")[WEB] == pytest.approx(daemon.truth("page-faults", cgroup=WEB), abs=2)
    assert not daemon.scrape().value("pmud_attribution_overflow_seconds_total")
    daemon.advance(1 - daemon.wall_us() % 10**6 / 1e6)
    for number in range(300):
        daemon.add_cgroup(f"/{number}", [0], 0.5)
        daemon.advance(0.002)
        daemon.add_cgroup(f"/{number}")
    daemon.advance(2)
    assert any("more cgroups ran on one CPU" in notice for notice in daemon.status()["notices"])


@pytest.mark.parametrize("rivals", [1, 3, 40])
def test_under_multiplexing_each_is_scaled_by_its_own_time_and_none_exceeds_the_machine(sim, rivals):
    daemon = sim(machines.neoverse(), cgroups=SERVICES)
    others = [daemon.rival(6, cpus=[1]) for _ in range(rivals)]
    for share in (0.25, 0, 0.001, 0.25):
        daemon.add_cgroup(WEB, **{**SERVICES[WEB], "share": share})
        daemon.advance(5.03)
    for rival in others:
        rival.close()
    daemon.advance(1)
    assert_true_counts(daemon, "l3-misses", rel=0.01)
    assert whole(daemon, "l3-misses")[WEB]["coverage"] < 0.9
    for (_, cells), (_, machine) in zip(frames(daemon, "l3-misses"), frames(daemon, "l3-misses", "machine")):
        assert cells[WEB]["count"] + cells[DB]["count"] <= machine["all"]["count"] * 1.0001


def test_where_the_group_never_ran_for_a_cgroup_it_has_a_gap_and_no_zero(daemon):
    daemon.advance(1)
    rival = daemon.rival(4, cpus=[0, 1], pinned=True)
    daemon.advance(6)
    cells = whole(daemon, "l3-misses", since_us=2 * 10**6)
    assert (cells[WEB]["value"], cells[WEB]["gap"]) == (None, "starved")
    assert cells[DB]["gap"] == "starved" and cells[DB]["coverage"] == pytest.approx(2 / 3, abs=0.01)
    assert whole(daemon, "page-faults", since_us=2 * 10**6)[WEB]["gap"] is None
    processes = whole(daemon, "l3-misses", "process", cgroup=WEB, since_us=10**6)
    assert {cell["gap"] for cell in processes.values()} == {"starved"}
    rival.close()
    daemon.advance(1)
    assert_true_from_now(daemon, "l3-misses")


@pytest.mark.parametrize("seconds", [0, 3])
def test_it_stays_right_through_hotplug(daemon, seconds):
    daemon.advance(2.05)
    daemon.offline(1)
    daemon.advance(seconds)
    daemon.online(1)
    back_us = daemon.wall_us()
    daemon.advance(2)
    rate = 2 * 0.25 * 4e7
    for _, cells in frames(daemon, "l3-misses", start_us=back_us):
        assert cells[WEB]["gap"] or cells[WEB]["value"] == pytest.approx(rate, rel=1e-3)
    assert max(cells[WEB]["value"] or 0 for _, cells in frames(daemon, "l3-misses")) < 1.001 * rate
    assert_true_from_now(daemon, "l3-misses")


def test_a_pause_frees_every_counter_and_is_a_gap(daemon):
    daemon.advance(1.03)
    daemon.call("Pause", duration_us=2_500_000)
    assert daemon.use()["descriptors"] == 0 and daemon.control(["bpf_use"])[0]["filled_slots"] == 0
    daemon.advance(5)
    cells = [cells[WEB] for _, cells in frames(daemon, "l3-misses")]
    assert {cell["gap"] for cell in cells if cell["value"] is None} == {"paused"}
    values = [cell["value"] for cell in cells if cell["value"] is not None]
    assert values == pytest.approx([2 * 0.25 * 4e7] * len(values), rel=1e-3)


def test_an_impossible_count_is_charged_to_nobody(daemon):
    daemon.advance(1.03)
    daemon.glitch(0, value=2**60, lasting=True)
    daemon.advance(1)
    assert max(cells[WEB]["value"] or 0 for _, cells in frames(daemon, "l3-misses")) < 1.001 * 2 * 0.25 * 4e7
    assert_true_from_now(daemon, "l3-misses")


def test_reloads_between_events_and_modes_keep_one_row_and_lose_nothing(sim):
    daemon = sim(machines.sapphire_rapids(), cgroups=SERVICES, config=EXPORT)
    never_falls = NeverFalls(daemon, may_vanish=["pmud_attribution", "branch", "state="])
    for config in (EXPORT + "[daemon]\nevents = branches", EXPORT, EXPORT + BY_PERF, EXPORT):
        daemon.advance(2.03)
        never_falls()
        daemon.reload(config)
        daemon.advance(0.2)
        assert_true_from_now(daemon, "l3-misses")
    assert_true_counts(daemon, "l3-misses", rel=0.02)
    daemon.reload("[attribution]\nmode = off")
    daemon.advance(1)
    use = daemon.control(["bpf_use"])[0]
    assert (use["hooks"], use["filled_slots"]) == (0, 0) and counts(daemon, "l3-misses")[WEB] > 0


def test_an_idle_cpu_is_not_interrupted_for_it_where_a_flush_would_spare_no_read(sim):
    daemon = sim(machines.skylake(), "-e", "l3-misses", cgroups={WEB: {"cpus": [0], "share": 0.5}})
    daemon.rival(4)
    daemon.advance(1)
    before = daemon.control(["bpf_use"])[0]["flushes"]
    daemon.advance(1)
    assert daemon.control(["bpf_use"])[0]["flushes"] - before == 10


def test_a_steady_tick_allocates_nothing_and_idle_cgroups_take_no_history(sim):
    daemon = sim(machines.skylake(), cgroups=SERVICES)
    daemon.advance(70)
    history = daemon.status()["history"]["bytes"]
    before = daemon.use()["allocations"]
    daemon.advance(10)
    assert daemon.use()["allocations"] == before
    daemon.control(*(["write", f"/sys/fs/cgroup/system.slice/idle{number}.service", None] for number in range(2000)))
    daemon.advance(10)
    assert daemon.status()["history"]["bytes"] == history


# The budget

def attribution(daemon):
    return daemon.status()["attribution"]


@pytest.fixture
def costly(sim):
    """A counter takes 0.5 us to read, as if a hypervisor had a hand in it."""
    daemon = sim(machines.skylake(), cgroups=SERVICES, config=EXPORT, before=[["bpf_read_cost", 500]])
    assert attribution(daemon)["switch_us"] == pytest.approx(8 * 0.5 + 0.14)
    set_switches(daemon, 500)
    daemon.advance(10)
    assert (attribution(daemon)["detail"], attribution(daemon)["overhead"]) == \
        ("processes", pytest.approx(500 * 4.14e-6, rel=0.02))
    return daemon


def test_a_storm_over_the_budget_turns_it_off_with_a_reason_and_it_returns(costly):
    set_switches(costly, 100_000)
    costly.advance(600)
    status = costly.status()
    assert (status["attribution"]["detail"], status["attribution"]["back_offs"]) == ("none", 2)
    assert "max_overhead" in status["attribution"]["reason"] and status["attribution"]["reason"] in status["notices"]
    assert costly.log.count("max_overhead") == 1 and costly.control(["bpf_use"])[0]["hooks"] == 1
    cells = whole(costly, "l3-misses", since_us=10**6)
    assert (cells[WEB]["value"], cells[WEB]["gap"], cells[OTHER]["gap"]) == (None, "overhead", "overhead")
    metrics = costly.scrape()
    assert metrics.by("detail", "pmud_attribution_info", mode="bpf") == {"none": 1}
    assert metrics.value("pmu_cgroup_gap_seconds_total", cgroup=WEB, event="cycles") == pytest.approx(600, abs=1)
    assert metrics.value("pmud_attribution_seconds_total") < 0.005 * 610 * len(costly.machine.ids)

    set_switches(costly, 500)
    costly.advance(20)
    assert (attribution(costly)["detail"], attribution(costly)["reason"]) == ("processes", None)
    assert_true_from_now(costly, "l3-misses")
    assert max(cells[WEB]["value"] or 0 for _, cells in frames(costly, "l3-misses")) < 1.001 * 2 * 0.25 * 4e7


def test_processes_are_given_up_before_cgroups(costly):
    set_switches(costly, 10_000, of_cgroups=0.01)
    costly.advance(300)
    assert (attribution(costly)["detail"], attribution(costly)["back_offs"]) == ("cgroups", 1)
    assert_true_counts(costly, "l3-misses")
    assert {name: cell["gap"] for name, cell in whole(costly, "cycles", "process", since_us=10**6).items()} == \
        {OTHER: "overhead"}


# Modes

@pytest.mark.parametrize("config, mode", [("", "off"), (EXPORT, "perf")])
def test_auto_falls_back_and_says_why(sim, config, mode):
    daemon = sim(machines.sapphire_rapids(), cgroups=SERVICES, config=config, before=[["bpf_errno", errno.EPERM]])
    daemon.advance(2)
    assert attribution(daemon)["mode"] == mode and "CAP_BPF" in attribution(daemon)["reason"]
    assert daemon.log.count("CAP_BPF") == 1 and "CAP_BPF" in daemon.run_once("--check").stdout
    if config:
        assert_true_counts(daemon, "l3-misses")
    else:
        with pytest.raises(VarlinkError, match="CAP_BPF"):
            whole(daemon, "cycles")


def test_mode_bpf_does_not_fall_back(sim):
    with pytest.raises(StartFailed, match="CONFIG_BPF_EVENTS"):
        sim(machines.skylake(), config="[attribution]\nmode = bpf", before=[["bpf_errno", errno.EINVAL]])


def test_cgroup_events_that_the_machine_lacks_keep_their_series(sim):
    config = "[cgroups]\nmatch = /system.slice/*.service\nevents = branches, {major-faults,minor-faults}\n"
    daemons = [sim(machines.sapphire_rapids(), "-e", "cycles", cgroups=SERVICES, config=config + mode)
               for mode in ("", BY_PERF)]
    for daemon in daemons:
        daemon.advance(3)
    by_bpf, by_perf = ({name: value for name, value in fresh(daemon).counters().items() if "pmu_cgroup" in name}
                       for daemon in daemons)
    assert attribution(daemons[0])["mode"] == "bpf" and by_bpf == pytest.approx(by_perf, rel=1e-6, abs=1)
    assert daemons[0].scrape().value("pmu_event_up", group="cgroup-hardware", event="branches") == 1


@pytest.mark.parametrize("events, metric, mode", [("events = ipc", "ipc", "bpf"),
                                                  ("metrics = branch-mpki", "branch-mpki", "bpf"),
                                                  ("events = topdown", "topdown-retiring-share", "perf")])
def test_cgroups_take_metrics_and_profiles(sim, events, metric, mode):
    daemon = sim(machines.sapphire_rapids(), "-e", "cs", cgroups=SERVICES, config=EXPORT + events)
    daemon.advance(2)
    assert attribution(daemon)["mode"] == mode and whole(daemon, metric)[DB]["value"] > 0


def test_events_past_the_slots_are_named_and_those_of_cgroups_come_first(sim):
    daemon = sim(machines.skylake(), cgroups=SERVICES,
                 config="[daemon]\nprofiles = node-exporter\n" + EXPORT + "events = dTLB-stores")
    daemon.advance(5)
    assert any(notice.startswith("not attributing ") for notice in daemon.status()["notices"])
    assert whole(daemon, "dTLB-stores")[WEB]["value"] > 0


def test_with_only_cgroup_v1_processes_are_still_named(sim):
    daemon = sim(machines.skylake(cgroups="v1"), cgroups={"/#tar:5": {"cpus": [0], "share": 0.5}})
    daemon.advance(1)
    assert counts(daemon, "cycles", "process").keys() == {"tar:5", OTHER}
    with pytest.raises(VarlinkError, match="cgroup v1"):
        whole(daemon, "cycles")


def test_a_private_namespace_and_a_glob_that_matches_nothing_get_a_notice(sim):
    daemon = sim(machines.skylake(), config="[cgroups]\nmatch = /kubepods.slice/**",
                 before=[["write", "/sys/fs/cgroup/cgroup.type", "domain"],
                         ["write", "/host/sys/fs/cgroup/cgroup.controllers", "cpu"],
                         ["write", "/host/sys/fs/cgroup/kubepods.slice", None]])
    for said in (daemon.log, daemon.run_once("--check").stdout):
        assert "private cgroup namespace" in said and "matched no cgroup" in said
    daemon.reload("[cgroups]\nmatch = /kubepods.slice/**\nroot = /host/sys/fs/cgroup")
    daemon.advance(1)
    assert not [notice for notice in daemon.status()["notices"] if "cgroup" in notice]
    assert daemon.scrape().by("cgroup", "pmu_cgroup_info").keys() == {"/kubepods.slice"}


def test_check_knows_of_the_limit_on_descriptors(sim):
    daemon = sim(machines.skylake())
    daemon.write_config(EXPORT + "max = 4096\n" + BY_PERF)
    daemon.command = ["prlimit", "--nofile=20000", *daemon.command]
    assert "hard limit is 20000" in daemon.run_once("--check").stdout


# Pods

def crowded_node(sim, driver, config):
    pods = [Pod(f"team-{number % 7}", f"app-{number}", driver) for number in range(60)]
    cgroups = {f"/system.slice/service-{number}.service": {"cpus": [number % 8], "share": 0.02} for number in range(26)}
    for number, pod in enumerate(pods):
        cgroups |= {pod.cgroup("pause"): {}, pod.cgroup("main"): {"cpus": [number % 8], "share": 0.01}}
    return sim(machines.sapphire_rapids(), config=config, cgroups=cgroups,
               before=[command for pod in pods for command in pod.log_commands("main")])


@pytest.mark.parametrize("driver, config", [
    ("systemd", ""), ("cgroupfs", EXPORT), ("cgroupfs", EXPORT + BY_PERF),
    *(("systemd", "[cgroups]\nmatch = /system.slice/*.service, /kubepods.slice/**/*.scope\nmax = 64\n" + mode)
      for mode in ("", BY_PERF))], ids=["default", "exported", "perf", "max-64", "max-64-perf"])
def test_among_26_services_and_60_pods_a_new_noisy_pod_is_named(sim, driver, config):
    daemon = crowded_node(sim, driver, config)
    daemon.advance(3)
    noisy = Pod("payments", "api-7d9f", driver)
    daemon.add_cgroup(noisy.cgroup("pause"))
    daemon.add_cgroup(noisy.cgroup("app"), [5], 0.5, {"l3-misses": 5e8})
    daemon.add_cgroup(noisy.cgroup("proxy"), [6], 0.1, {"l3-misses": 1e8})
    daemon.advance(1)
    daemon.control(*noisy.log_commands("app", "proxy"))
    daemon.advance(20 if BY_PERF in config else 4)

    top = whole(daemon, "l3-misses", top=1, since_us=10**6)
    assert [cell.get("title") for cell in top.values()] == ["payments/api-7d9f/app", None]
    pods = whole(daemon, "l3-misses", "pod", top=1, since_us=10**6)
    assert pods.keys() == {"payments/api-7d9f", OTHER}
    assert pods["payments/api-7d9f"]["value"] == pytest.approx(2.6e8, rel=1e-3)
    if config:
        info = {labels["cgroup"]: labels for labels, _ in daemon.scrape().select("pmu_cgroup_info")}
        assert [info[noisy.cgroup("app")][name] for name in ("pod_namespace", "pod_name", "container_name")] == \
            ["payments", "api-7d9f", "app"]
        assert daemon.status()["cgroups"]["counted"] == (88 if config == EXPORT else 64)
        assert config != EXPORT or noisy.cgroup("pause") not in info


def test_the_containers_logs_alone_name_a_pod_and_its_parts_are_one_row(sim):
    pod = Pod("shop", "cart")
    daemon = sim(machines.skylake(), before=pod.log_commands("app")[1:],
                 cgroups={pod.cgroup("pause"): {"cpus": [0], "share": 0.001},
                          pod.cgroup("app") + "/container": {"cpus": [1], "share": 0.5}, WEB: SERVICES[WEB]})
    daemon.advance(3)
    to_next_tick(daemon)
    assert {cell.get("title") for cell in whole(daemon, "cycles").values()} == \
        {"shop/cart/app", "shop/cart (sandbox)", "web.service", None}
    assert counts(daemon, "cycles", "pod")["shop/cart"] == \
        pytest.approx(daemon.truth("cycles", cgroup=pod.path), rel=1e-3)
    for pattern in ("shop/cart/app", "app", pod.id("app")[:12]):
        assert counts(daemon, "cycles", cgroup=pattern).keys() == {pod.cgroup("app"), OTHER}
    assert counts(daemon, "cycles", "pod", cgroup="web.service").keys() == {OTHER}
    assert {cell.get("pod_name") for cell in whole(daemon, "cycles", "process", cgroup=pod.uid).values()} == \
        {"cart", None}
