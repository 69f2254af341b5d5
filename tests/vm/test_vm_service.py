"""The shipped units under systemd, at Debian's perf_event_paranoid of 3."""

import json
import re
import statistics

import pytest

from harness.attribution import counts_in_json

BILLION = 10**9
EVENT = "instructions:u"
# Not `auto`, for the reason given in Guest.start_daemon().
CONFIG = f"[daemon]\nprofiles = none\nevents = {EVENT}\ninterval = 100ms\n"
CONFIG_PATH = "/etc/pmud/pmud.conf"
DROP_INS = "/run/systemd/system/pmud.service.d"
SOMEBODY = "setpriv --reuid 1234 --regid 1234"
CAP_DAC_READ_SEARCH, CAP_SYS_ADMIN, CAP_PERFMON, CAP_BPF = 1 << 2, 1 << 21, 1 << 38, 1 << 39


class Service:
    def __init__(self, guest):
        self.guest = guest

    def start(self, config=CONFIG):
        self.guest.write(CONFIG_PATH, config)
        self.guest.run("systemctl start pmud || { journalctl -u pmud -n 20; false; }")

    def add_drop_in(self, text):
        self.guest.write(f"{DROP_INS}/test.conf", text)
        self.guest.run("systemctl daemon-reload")

    def show(self, name):
        return self.guest.run(f"systemctl show --value -p {name} pmud").stdout.strip()

    def processes(self):
        """The pids of the main process and the opener."""
        listing = self.guest.run("""
            for pid in $(cat /sys/fs/cgroup/system.slice/pmud.service/cgroup.procs); do cat /proc/$pid/stat; done
        """).stdout
        [(_, main), (_, opener)] = sorted((name, pid) for pid, name, *_ in map(str.split, listing.splitlines()))
        return main, opener

    def capabilities(self, pid):
        status = self.guest.run(f"cat /proc/{pid}/status").stdout
        return {name: int(mask, 16) for name, mask in re.findall(r"^Cap(Prm|Eff|Amb):\s*(\w+)", status, re.MULTILINE)}

    def journal(self):
        """What the processes of the latest start have logged."""
        selection = f"_SYSTEMD_INVOCATION_ID={self.show('InvocationID')}"
        lines = self.guest.run(f"sleep 1; journalctl -o json {selection}").stdout.splitlines()
        return [json.loads(line) for line in lines]

    def total(self, cpu=0):
        self.guest.run("sleep 0.3")
        return self.guest.scrape().value("pmu_events_total", cpu=cpu, event=EVENT)

    def check_counts(self, cpu=0):
        before = self.total(cpu)
        self.guest.run(f"loop {cpu} {2 * BILLION}")
        assert self.total(cpu) - before == pytest.approx(2 * BILLION, rel=0.01)

    def wait_for_restart(self):
        self.guest.run("""
            restarted() { [ "$(systemctl show --value -p NRestarts -p SubState pmud | sort | xargs)" = '1 running' ]; }
            sleep 3
            await restarted
        """)


@pytest.fixture
def service(guest):
    yield Service(guest)
    if guest.alive:
        guest.run("""
            systemctl stop 'pmud*' 'work-*'
            # This also forgets the starts so far, which would soon reach systemd's limit.
            systemctl reset-failed
            if [ -n "$(ls /run/systemd/system)" ]; then rm -r /run/systemd/system/*; systemctl daemon-reload; fi
        """)


@pytest.mark.field_report("luisbocanegra/plasma-intel-gpu-monitor/issues/2", "CAP_PERFMON is not enough on Ubuntu")
def test_counts_hardware_events_as_shipped(guest, service):
    guest.run("systemctl start pmud; loop 0 1000000000; sleep 0.3")
    metrics = guest.scrape()
    for event in ("cycles", "instructions"):
        assert metrics.value("pmu_events_total", cpu=0, event=event) > BILLION
    assert metrics.value("process_max_fds") > 1024
    assert service.show("StatusText")

    guest.run("systemctl stop pmud")
    assert service.show("Result") == "success"


def test_only_the_opener_has_capabilities(guest, service):
    service.start()
    main, opener = service.processes()
    assert main == service.show("MainPID")
    assert service.capabilities(main) == {"Prm": 0, "Eff": 0, "Amb": 0}
    assert service.capabilities(opener)["Eff"] == CAP_SYS_ADMIN | CAP_PERFMON | CAP_BPF | CAP_DAC_READ_SEARCH
    assert guest.run(f"stat -c %U /proc/{main} /proc/{opener}").stdout == "pmud\npmud\n"


def test_survives_hotplug(guest, service):
    service.start()
    service.check_counts(cpu=1)
    guest.run("cd /sys/devices/system/cpu/cpu1; echo 0 >online; sleep 2; echo 1 >online; sleep 2")
    assert service.total(cpu=1) > 2 * BILLION
    service.check_counts(cpu=1)
    assert service.show("NRestarts") == "0"


def test_counts_a_tracepoint(guest, service):
    guest.run("mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing")
    service.start("[daemon]\nevents = sched:sched_switch\n")
    guest.run("sleep 1")
    assert guest.scrape().sum("pmu_events_total", event="sched:sched_switch") > 0


def test_good_reload_adds_an_event_and_keeps_totals(guest, service):
    service.start()
    service.check_counts()
    processes = service.processes()
    guest.write("/etc/pmud/pmud.conf.d/more.conf", "[group more]\nevents = cycles:u\n")
    guest.run("systemctl reload pmud")
    assert service.total() > 2 * BILLION
    service.check_counts()
    assert guest.scrape().value("pmu_events_total", cpu=0, event="cycles:u") == pytest.approx(2 * BILLION, rel=0.05)
    assert service.processes() == processes


def test_bad_reload_fails_for_the_caller_and_counting_goes_on(guest, service):
    service.start()
    guest.write(CONFIG_PATH, CONFIG + "intervall = 1s\n")
    assert guest.run("systemctl reload pmud", status=None).returncode != 0
    assert any(re.search(f"{CONFIG_PATH}:5.*'interval'", entry["MESSAGE"]) for entry in service.journal())
    assert guest.scrape().value("pmud_config_last_reload_successful") == 0
    service.check_counts()

    guest.write(CONFIG_PATH, CONFIG)
    guest.run("systemctl reload pmud")
    assert guest.scrape().value("pmud_config_last_reload_successful") == 1
    assert service.show("NRestarts") == "0"


def test_bad_file_at_start_is_not_retried(guest, service):
    guest.write(CONFIG_PATH, "[daemon]\ninterval = soon\n")
    assert guest.run("systemctl start pmud", status=None).returncode != 0
    guest.run("sleep 5")
    assert [service.show(name) for name in ("ExecMainStatus", "ActiveState", "NRestarts")] == ["2", "failed", "0"]


def test_watchdog_restarts_only_a_stuck_daemon(guest, service):
    service.start(CONFIG.replace("100ms", "60s"))
    guest.run("sleep 100")
    assert service.show("NRestarts") == "0"

    guest.run(f"kill -STOP {service.show('MainPID')}; sleep 30")
    service.wait_for_restart()
    assert "Watchdog timeout" in guest.run("journalctl -u pmud -n 30").stdout
    service.check_counts()


@pytest.mark.parametrize("victim", [0, 1], ids=["main", "opener"])
def test_death_of_either_process_restarts_the_service(guest, service, victim):
    service.start()
    old = service.processes()
    guest.run(f"kill -KILL {old[victim]}")
    service.wait_for_restart()
    assert not set(old) & set(service.processes())
    service.check_counts()


def check_who_may_do_what(guest):
    member = f"{SOMEBODY} --groups pmud"
    assert EVENT in guest.run(f"{member} pmctl status").stdout
    for command in ("pause", "resume", "reload"):
        assert "root" in guest.run(f"{member} pmctl {command}", status=1).stderr
    assert not guest.status()["paused"]
    assert "pmud.sock" in guest.run(f"{SOMEBODY} --clear-groups pmctl status", status=1).stderr


def test_group_member_reads_but_cannot_pause_and_others_cannot_connect(guest, service):
    service.start()
    assert guest.run("stat -c '%U %G %a' /run/pmud/pmud.sock").stdout == "pmud pmud 660\n"
    check_who_may_do_what(guest)
    guest.run("pmctl pause")
    assert guest.status()["paused"]


@pytest.mark.parametrize("sockets, first_use", [
    ("pmud.socket", "pmctl status"),
    ("pmud-http.socket", "wget -qO- http://127.0.0.1:17680/metrics"),
    ("pmud.socket pmud-http.socket", "pmctl status"),
], ids=["control", "http", "both"])
def test_socket_activation(guest, service, sockets, first_use):
    guest.write(CONFIG_PATH, CONFIG)
    guest.run(f"systemctl start {sockets}")
    assert service.show("ActiveState") == "inactive"
    assert EVENT in guest.run(first_use).stdout
    check_who_may_do_what(guest)
    guest.run("systemctl reload pmud; systemctl stop pmud.service")
    assert EVENT in guest.run(first_use).stdout
    service.check_counts()


def test_perfmon_drop_in_needs_paranoid_2(guest, service):
    service.add_drop_in(guest.run("cat /usr/share/pmud/systemd/perfmon-only.conf").stdout)
    assert guest.run("systemctl start pmud", status=None).returncode != 0
    assert "perf_event_paranoid" in guest.run("systemctl stop pmud; sleep 1; journalctl -u pmud -n 12").stdout

    guest.run("systemctl reset-failed; echo 2 >/proc/sys/kernel/perf_event_paranoid")
    service.start()
    assert service.capabilities(service.processes()[1])["Prm"] == CAP_PERFMON | CAP_BPF
    assert guest.status()["attribution"]["mode"] == "bpf"
    guest.run("cd /sys/devices/system/cpu/cpu1; echo 0 >online; echo 1 >online; sleep 2; systemctl reload pmud")
    service.check_counts(cpu=1)


def test_token_from_a_systemd_credential(guest, service):
    guest.run("umask 077; echo open-sesame >/etc/pmud/token")
    service.add_drop_in("[Service]\nLoadCredential=token:/etc/pmud/token\n")
    service.start(CONFIG + "[http]\nbearer_token_file = credential:token\n")
    assert "valid" in guest.run("pmud --check").stdout
    guest.run("systemctl reload pmud")
    scrape = "wget -qO- http://127.0.0.1:17680/metrics"
    assert "401" in guest.run(scrape, status=1).stderr
    assert "pmud_build_info" in guest.run(f"{scrape} --header 'Authorization: Bearer open-sesame'").stdout


def test_journal_entries_are_structured_and_few(guest, service):
    service.start(CONFIG + "[group missing]\nevents = branch-misses\n")
    entries = service.journal()
    assert {(entry["_TRANSPORT"], entry["SYSLOG_IDENTIFIER"]) for entry in entries} == {("journal", "pmud")}
    assert [entry["PRIORITY"] for entry in entries if entry["MESSAGE"].startswith("ready")] == ["6"]
    assert [entry["PRIORITY"] for entry in entries if "branch-misses" in entry["MESSAGE"]] == ["4"]

    guest.run("sleep 60")
    assert service.journal() == entries


@pytest.mark.parametrize("rivals, tolerance", [(0, 0.01), (2, 0.05)], ids=["alone", "multiplexed"])
def test_with_no_cgroups_section_instructions_go_to_their_service_and_process(guest, service, rivals, tolerance):
    work = {"work-a": 2 * BILLION, "work-b": 4 * BILLION}
    # The history of earlier tests would count too.
    guest.run("rm -rf /var/lib/pmud")
    service.start()
    for name, instructions in work.items():
        guest.write(f"/run/systemd/system/{name}.service",
                    f"[Service]\nType=oneshot\nExecStart=/usr/bin/loop 0 {instructions}\n")
    # Both share CPU 0 with each other and with work outside, and are gone when they are asked for.
    guest.run(f"""
        systemctl daemon-reload
        rival 0 flexible {rivals} 6 sh -c 'loop 0 {BILLION} & systemctl start work-a work-b; wait'
        sleep 1
    """)
    attribution = guest.status()["attribution"]
    assert (attribution["mode"], attribution["back_offs"]) == ("bpf", 0)
    steps = {by: json.loads(guest.run(f"pmctl history --json --step 1s --by {by} --cgroup 'work-*'").stdout)
             for by in ("cgroup", "process")}
    services = counts_in_json(steps["cgroup"])
    assert {name: services[f"/system.slice/{name}.service"] for name in work} == pytest.approx(work, rel=tolerance)
    loops = [count for name, count in counts_in_json(steps["process"]).items() if name.startswith("loop:")]
    assert sorted(loops) == pytest.approx(list(work.values()), rel=tolerance)
    cells = [row["values"][EVENT] for step in steps["cgroup"] for row in step["rows"][:-1]]
    busy = [cell["coverage"] for cell in cells if (cell["value"] or 0) > BILLION / 10]
    assert statistics.median(busy) == pytest.approx(1 / (1 + rivals), abs=0.05)


@pytest.mark.parametrize("mode", ["bpf", "perf"])
def test_instructions_of_two_services_by_cgroup(guest, service, mode):
    work = {"work-a": 2 * BILLION, "work-b": 5 * BILLION}
    service.start(CONFIG + f"[cgroups]\nmatch = /system.slice/work-*.service\nevents = {EVENT}\n"
                           f"[attribution]\nmode = {mode}\n")
    for name, instructions in work.items():
        # Both share CPU 0 with each other and with work outside. They wait to be noticed, and stay to be read.
        guest.write(f"/run/systemd/system/{name}.service", f"""
            [Service]
            ExecStart=/bin/sh -c 'sleep 2; loop 0 {instructions}; touch /tmp/{name}; exec sleep 1000000'
        """)
    guest.run(f"""
        systemctl daemon-reload
        systemctl start work-a work-b
        sleep 2
        loop 0 {3 * BILLION}
        await test -e /tmp/work-a -a -e /tmp/work-b
        sleep 0.3
    """)
    metrics = guest.scrape()
    expected = {f"/system.slice/{name}.service": instructions for name, instructions in work.items()}
    assert metrics.by("cgroup", "pmu_cgroup_events_total", event=EVENT) == pytest.approx(expected, rel=0.01)
    assert set(metrics.by("unit", "pmu_cgroup_info")) == {"work-a.service", "work-b.service"}
    assert metrics.value("pmu_events_total", cpu=0, event=EVENT) > 10 * BILLION


@pytest.mark.parametrize("mode", ["bpf", "perf"])
def test_cgroup_counting_resumes_after_hotplug(guest, service, mode):
    # An idle cgroup's times stand still, as those of an unplugged CPU do, so this loss is the hardest to notice.
    guest.run("mkdir /sys/fs/cgroup/mine")
    service.start(CONFIG + f"[cgroups]\nmatch = /mine\nevents = {EVENT}\n[attribution]\nmode = {mode}\n")
    guest.run(f"""
        work() {{ sleep 2; sh -c "echo 0 >/sys/fs/cgroup/mine/cgroup.procs; exec loop 1 $1"; sleep 0.3; }}
        work {BILLION}
        echo 0 >/sys/devices/system/cpu/cpu1/online
        echo 1 >/sys/devices/system/cpu/cpu1/online
        work {2 * BILLION}
        rmdir /sys/fs/cgroup/mine
    """)
    assert guest.scrape().value("pmu_cgroup_events_total", cgroup="/mine") == pytest.approx(3 * BILLION, rel=0.01)
