"""What [cgroups] gives, by BPF and on counters of its own."""

import functools

import pytest

from harness import machines
from harness.attribution import OTHER
from harness.truth import NeverFalls, by_cpu, cgroup_rows, coverage, fresh, happened, history_sum, recent, slice_seconds

CONFIG = "[daemon]\ninterval = 100ms\n[cgroups]\nmatch = /system.slice/*.service\n"
WEB, DB = "/system.slice/web.service", "/system.slice/db.service"
SERVICES = {WEB: {"cpus": [0, 1], "share": 0.25, "rates": {"l3-misses": 4e7, "instructions": 1e9}},
            DB: {"cpus": [1, 2, 7], "share": 0.5, "rates": {"page-faults": 9e4}},
            "/user.slice": {"cpus": [0], "share": 0.5}}


only_by_perf = pytest.mark.parametrize("sim", ["perf"], indirect=True)


@pytest.fixture(params=["bpf", "perf"])
def sim(sim, request):
    return functools.partial(sim, files={"pmud.conf.d/mode.conf": f"[attribution]\nmode = {request.param}"})


def counted(daemon, event):
    return fresh(daemon).by("cgroup", "pmu_cgroup_events_total", event=event)


def assert_counts_from_now(daemon, event, cgroup, rel=1e-6):
    before = counted(daemon, event)[cgroup], daemon.truth(event, cgroup=cgroup)
    daemon.advance(4)
    assert counted(daemon, event)[cgroup] - before[0] == \
        pytest.approx(daemon.truth(event, cgroup=cgroup) - before[1], rel=rel)


@pytest.fixture
def daemon(sim):
    return sim(machines.sapphire_rapids(), config=CONFIG, cgroups=SERVICES)


@pytest.mark.parametrize("machine", [machines.sapphire_rapids(), machines.alder_lake(),
                                     machines.zen4(cgroups="hybrid")], ids=lambda machine: machine.name)
def test_work_is_charged_to_its_cgroup_and_the_machine_stays_right(sim, machine):
    daemon = sim(machine, config=CONFIG, cgroups=SERVICES)
    daemon.advance(20)
    for event in ("instructions", "l3-misses", "page-faults"):
        assert counted(daemon, event) == pytest.approx({path: daemon.truth(event, cgroup=path) for path in (WEB, DB)},
                                                       rel=1e-3)
    assert by_cpu(fresh(daemon), "cycles") == pytest.approx(happened(daemon, "cycles"), rel=1e-3)
    assert recent(daemon, "l3-misses", "cgroup")[WEB] == pytest.approx(2 * 0.25 * 4e7, rel=1e-3)
    assert recent(daemon, "l3-mpki", "cgroup")[WEB] == pytest.approx(40, rel=1e-3)


@pytest.mark.field_report("twitter/rezolus/issues/55", "Cgroup counting and multiplexing hurt production")
@only_by_perf
def test_what_cgroups_cost_the_machines_groups_is_said_and_shown(sim):
    daemon = sim(machines.skylake(), config=CONFIG, cgroups={WEB: {"cpus": [0], "share": 1}})
    daemon.advance(8)
    metrics = daemon.scrape()
    assert any("falls to 50%" in notice for notice in daemon.status()["notices"])
    assert [coverage(metrics, group="hardware", cpu=cpu) for cpu in (0, 1)] == pytest.approx([0.5, 1], abs=0.01)
    assert (metrics.value("pmu_cgroup_running_seconds_total", group="cgroup-hardware") /
            metrics.value("pmu_cgroup_enabled_seconds_total", group="cgroup-hardware")) == pytest.approx(0.5, abs=0.01)


def test_an_idle_cgroup_is_neither_starved_nor_unplugged(daemon):
    daemon.advance(1)
    daemon.add_cgroup(WEB)
    opens = daemon.use()["opens"]
    daemon.advance(60)
    assert daemon.use()["opens"] == opens and recent(daemon, "instructions", "cgroup")[WEB] == 0
    assert recent(daemon, "ipc", "cgroup")[WEB] is None
    daemon.add_cgroup(WEB, cpus=[5], share=0.1)
    assert_counts_from_now(daemon, "instructions", WEB)


def test_a_new_cgroup_is_counted_within_2_s_and_a_gone_one_is_served_for_5_minutes(daemon):
    daemon.advance(0.55)
    descriptors, new = daemon.use()["descriptors"], "/system.slice/new.service"
    daemon.add_cgroup(new, cpus=[3], share=0.5)
    daemon.advance(2)
    assert_counts_from_now(daemon, "instructions", new)
    final = counted(daemon, "instructions")[new] + 0.25 * 0.5 * daemon.rate("instructions", 3)
    daemon.advance(0.25)
    daemon.remove_cgroup(new)
    daemon.advance(50)
    assert daemon.use()["descriptors"] == descriptors
    assert counted(daemon, "instructions")[new] == pytest.approx(final, rel=1e-6)
    for _ in range(8):
        daemon.advance(30)
        assert daemon.get(method="HEAD").status == 200 and counted(daemon, "instructions")[new] == pytest.approx(final)
    daemon.advance(13)
    assert new not in daemon.scrape().text and new not in recent(daemon, "instructions", "cgroup")
    assert history_sum(cgroup_rows(daemon, "instructions")[new]) == pytest.approx(final, rel=1e-3)


def test_a_new_cgroup_at_an_old_path_is_counted_in_its_place(daemon):
    daemon.advance(5)
    daemon.remove_cgroup(WEB)
    daemon.add_cgroup(WEB, cpus=[4], share=0.5)
    daemon.advance(2)
    assert_counts_from_now(daemon, "instructions", WEB)


@pytest.mark.parametrize("config", [CONFIG, CONFIG + "events = instructions",
                                    CONFIG + "events = instructions\n[daemon]\nprofiles = none"],
                         ids=["default", "one-event", "nothing-else"])
@pytest.mark.parametrize("seconds", [0, 3])
def test_counting_resumes_after_hotplug(sim, config, seconds):
    """A cgroup's group of one gives no sign at all: it reads whole, and frozen times look like idleness."""
    daemon = sim(machines.sapphire_rapids(), config=config, cgroups=SERVICES)
    daemon.advance(2.05)
    daemon.offline(1)
    daemon.advance(seconds)
    daemon.online(1)
    daemon.advance(2)
    assert_counts_from_now(daemon, "instructions", WEB)


@pytest.mark.parametrize("events", ["instructions", "instructions,page-faults,context-switches"])
@pytest.mark.parametrize("seconds", [0, 2.3])
def test_work_that_hotplug_hides_is_no_plain_low_rate(sim, events, seconds):
    daemon = sim(machines.sapphire_rapids(), "--interval", "1s", "-e", events,
                 config="[cgroups]\nmatch = /a\nevents = instructions", cgroups={"/a": {"cpus": [1], "share": 0.5}})
    daemon.advance(2.2)
    daemon.offline(1)
    daemon.advance(seconds)
    daemon.online(1)
    back_us = daemon.wall_us()
    daemon.advance(4)
    slices = [piece for piece in daemon.history(events=["instructions"], by="cgroup")[1] if piece["end_us"] > back_us]
    true_rate = pytest.approx(daemon.rate("instructions", 1) / 2, rel=0.01)
    assert slices[0]["gaps"][0] == "failed" and slices[1]["values"][0] == true_rate
    assert slices[1].get("gaps", [None])[0] is None


def test_a_reload_keeps_cgroup_totals_and_history(daemon):
    dropped = [DB, 'group="cgroup-software"', *(f'{WEB}",event="{event}"' for event in
                                                ("cycles", "l3-misses", "dtlb-walks", "page-faults"))]
    never_falls = NeverFalls(daemon, may_vanish=dropped)
    daemon.advance(5.03)
    never_falls()
    true_of_db = daemon.truth("instructions", cgroup=DB)
    rate_of_db = true_of_db / 5.03
    daemon.reload(CONFIG.replace("*.service", "w*.service") + "events = instructions, branches")
    daemon.advance(5)
    never_falls()
    daemon.advance(2)
    totals = counted(daemon, "instructions")
    # What no longer matches leaves /metrics at once with BPF, and else lingers as one that has gone.
    lingering = {} if daemon.status()["attribution"]["mode"] == "bpf" else {DB: true_of_db}
    assert totals == pytest.approx({WEB: daemon.truth("instructions", cgroup=WEB), **lingering}, rel=1e-6)
    rates = recent(daemon, "instructions", "cgroup", seconds=60)
    assert (rates[WEB], rates[DB]) == pytest.approx((5e8, rate_of_db), rel=1e-3)


def test_a_starved_cgroup_is_not_shown_as_idle(daemon):
    daemon.rival(4, pinned=True)
    daemon.advance(5)
    rates = recent(daemon, "l3-misses", "cgroup")
    assert {WEB, DB} <= rates.keys() and set(rates.values()) == {None}
    assert daemon.scrape().sum("pmu_cgroup_running_seconds_total", group="cgroup-hardware") == 0


def test_a_nested_match_names_its_parent_whose_count_includes_it(sim):
    daemon = sim(machines.no_pmu(), config="[cgroups]\nmatch = /system.slice /system.slice/*.service",
                 cgroups={WEB: {"cpus": [0], "share": 0.25}, DB: {"cpus": [0, 1], "share": 0.5}})
    daemon.advance(3)
    assert counted(daemon, "page-faults") == pytest.approx(
        {path: daemon.truth("page-faults", cgroup=path) for path in ("/system.slice", WEB, DB)}, abs=2)
    columns, _ = daemon.history(by="cgroup")
    assert {each["id"]: each.get("parent") for each in columns} == {"/system.slice": None, WEB: "/system.slice",
                                                                    DB: "/system.slice", OTHER: None}


@pytest.mark.field_report("google/cadvisor/issues/2608", "Containers make scrapes huge and slow")
def test_past_the_limit_it_keeps_what_it_has_and_reports_the_rest(sim):
    daemon = sim(machines.skylake(), config=CONFIG + "max = 2", cgroups={WEB: {}, DB: {}})
    daemon.advance(1)
    descriptors = daemon.use()["descriptors"]
    for number in range(60):
        daemon.add_cgroup(f"/system.slice/{number}.service")
    daemon.advance(2)
    metrics = daemon.scrape()
    assert metrics.by("cgroup", "pmu_cgroup_info").keys() == {WEB, DB}
    assert metrics.value("pmud_cgroups_left_out") == 60 and daemon.use()["descriptors"] == descriptors
    daemon.remove_cgroup(DB)
    daemon.advance(3)
    assert (daemon.status()["cgroups"]["counted"], daemon.status()["cgroups"]["left_out"]) == (2, 59)


def test_names_come_from_paths_that_are_untrusted_text(sim):
    container, pod = "0123456789abcdef" * 4, "0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0"
    in_pod = f"/k/kubepods-burstable-pod{pod.replace('-', '_')}.slice/cri-containerd-{container}.scope"
    odd = [r"/s/a\x2db.service", '/s/q"uo\nte', "/s/not-utf8-~", "/s/not-utf8-~~"]
    daemon = sim(machines.no_pmu(), config="[cgroups]\nmatch = /s/* /k/*/*", cgroups=dict.fromkeys([in_pod, *odd], {}))
    daemon.advance(2)
    info = {labels["cgroup"]: labels for labels, _ in daemon.scrape().select("pmu_cgroup_info")}
    assert (info[in_pod]["container"], info[in_pod]["pod"]) == (container, pod)
    assert info[odd[0]]["unit"] == r"a\x2db.service" and len(info) == 5
    assert {each["id"] for each in daemon.history(by="cgroup")[0]} == {*info, OTHER}


def test_a_host_with_only_cgroup_v1_is_told_so_and_the_rest_counts(sim):
    daemon = sim(machines.skylake(cgroups="v1"), config=CONFIG)
    daemon.advance(1)
    assert "cgroup v1" in daemon.status()["cgroups"]["reason"] and daemon.log.count("cgroup v1") == 1
    assert daemon.scrape().sum("pmu_events_total", event="cycles") > 0


@pytest.mark.parametrize("scraped", [True, False])
def test_after_1000_have_come_and_gone_descriptors_and_memory_are_as_before(sim, scraped):
    daemon = sim(machines.no_pmu(), "--interval", "1s", config=CONFIG, cgroups={WEB: {}})

    def come_and_go(batch):
        paths = [f"/system.slice/{batch:02}-{number:02}.service" for number in range(50)]
        for path in paths:
            daemon.add_cgroup(path)
        daemon.advance(2)
        assert daemon.status()["cgroups"]["counted"] == 51
        for path in paths:
            daemon.remove_cgroup(path)
        for _ in range(2):
            daemon.advance(152)
            if scraped:
                daemon.get()
        use = daemon.use()
        return use["descriptors"], use["heap_blocks"], use["heap_bytes"]

    descriptors, blocks, size = come_and_go(0)
    assert [come_and_go(batch) for batch in range(1, 21)][-1] == \
        (descriptors, pytest.approx(blocks, abs=10), pytest.approx(size, abs=64 << 10))


@pytest.mark.parametrize("rivals", [0, 3, 40])
def test_history_agrees_with_the_totals_and_has_no_spike(sim, rivals):
    daemon = sim(machines.neoverse(), config=CONFIG + "events = l3-misses", cgroups={WEB: SERVICES[WEB]})
    others = [daemon.rival(6, cpus=[1]) for _ in range(rivals)]
    for share in (0.25, 0, 0.001, 0.25, 0, 0.25):
        daemon.add_cgroup(WEB, **{**SERVICES[WEB], "share": share})
        daemon.advance(21.03)
    for rival in others:
        rival.close()
    daemon.advance(1)
    daemon.add_cgroup(WEB)
    daemon.advance(1)
    total = counted(daemon, "l3-misses")[WEB]
    assert total == pytest.approx(daemon.truth("l3-misses", cgroup=WEB), rel=1e-4)
    _, slices = daemon.history(events=["l3-misses"], by="cgroup", peaks=True)
    assert sum(piece["values"][0] * slice_seconds(piece) for piece in slices) == pytest.approx(total, rel=1e-3)
    assert max(piece["peaks"][0] for piece in slices) <= 1.02 * 2 * 0.25 * 4e7


def test_a_pause_is_a_gap_for_a_cgroup_and_never_a_low_rate(daemon):
    daemon.advance(1.03)
    daemon.call("Pause", duration_us=2_500_000)
    daemon.advance(5)
    for step in ({}, {"step_us": 10**6}):
        columns, slices = daemon.history(events=["l3-misses"], by="cgroup", **step)
        index = [each["id"] for each in columns].index(WEB)
        values = [piece["values"][index] for piece in slices if piece["values"][index] is not None]
        assert len(values) < len(slices) and values == pytest.approx([2 * 0.25 * 4e7] * len(values), rel=1e-3)
        assert sum(piece["coverage"][index] * slice_seconds(piece) for piece in slices) == pytest.approx(3.5, abs=0.05)


def test_a_cgroup_is_counted_on_a_cpu_that_comes_online_later(sim):
    daemon = sim(machines.sapphire_rapids(offline=(7,)), config=CONFIG, cgroups=SERVICES)
    daemon.advance(1)
    daemon.online(7)
    daemon.advance(2)
    assert_counts_from_now(daemon, "page-faults", DB)
