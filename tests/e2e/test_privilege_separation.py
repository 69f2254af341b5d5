"""The two processes, when root starts pmud by hand. tests/vm/test_vm_service.py has them under systemd."""

import os
import pwd
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import program, run, wait_for

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root has privileges to separate")

CAP_DAC_READ_SEARCH, CAP_SYS_ADMIN, CAP_PERFMON, CAP_BPF = 1 << 2, 1 << 21, 1 << 38, 1 << 39
NOBODY = 65534
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {name: value.split() for name, _, value in (line.partition(":") for line in lines)}


def capabilities(pid, *sets):
    return [int(status_of(pid)[f"Cap{name}"][0], 16) for name in sets]


def opener_of(daemon):
    [pid] = run("pgrep", "--parent", daemon.pid).stdout.split()
    return int(pid)


def has_ended(pid):
    """An orphan stays as a zombie where PID 1 does not reap it."""
    try:
        return status_of(pid)["State"][0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def descriptors(pid):
    return [os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir() if int(path.name) > 2]


def test_network_process_has_no_privilege(pmud):
    if any(account.pw_name == "pmud" for account in pwd.getpwall()):
        pytest.skip("this machine has a pmud account")
    daemon = pmud("-e", "page-faults", extra_groups=[0, 4])
    assert daemon.status()["pid"] == daemon.pid
    for thread in os.listdir(f"/proc/{daemon.pid}/task"):
        assert capabilities(thread, "Inh", "Prm", "Eff", "Bnd", "Amb") == [0] * 5
        status = status_of(thread)
        assert status["Uid"] == status["Gid"] == [str(NOBODY)] * 4
        assert (status["Groups"], status["NoNewPrivs"]) == ([], ["1"])


def test_root_that_cannot_change_user_still_drops_capabilities(pmud):
    daemon = pmud("-e", "page-faults", wrapper=["setpriv", "--bounding-set", "-setuid,-setgid,-setpcap"])
    assert capabilities(daemon.pid, "Inh", "Prm", "Eff", "Amb") == [0] * 4
    assert status_of(daemon.pid)["NoNewPrivs"] == ["1"]
    assert "staying root" in daemon.log


def test_opener_keeps_four_capabilities_and_one_socket(pmud):
    daemon = pmud("-e", "page-faults")
    opener = opener_of(daemon)
    [ours] = capabilities("self", "Prm")
    kept = CAP_SYS_ADMIN | CAP_PERFMON | CAP_BPF | CAP_DAC_READ_SEARCH
    assert capabilities(opener, "Prm", "Eff") == [ours & kept] * 2
    [channel] = (each for each in descriptors(opener) if not each.startswith("anon_inode:bpf"))
    assert channel.startswith("socket:") and channel not in descriptors(daemon.pid)


def test_counters_open_after_privileges_are_gone(pmud):
    daemon = pmud(config="[daemon]\nprofiles = none\nevents = page-faults\n")
    daemon.config.chmod(0o600)
    daemon.reload("[daemon]\nprofiles = none\nevents = context-switches\n")
    wait_for(lambda: any(daemon.scrape().by("cpu", "pmu_events_total", event="context-switches").values()))


def test_openers_death_ends_the_daemon(pmud):
    daemon = pmud("-e", "page-faults", "--interval", "60s")
    os.kill(opener_of(daemon), signal.SIGKILL)
    assert daemon.wait() == 1
    assert "opener" in daemon.log.splitlines()[-1]


@pytest.mark.parametrize("number, status", [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGTERM, 0)])
def test_daemons_end_ends_the_opener(pmud, number, status):
    daemon = pmud("-e", "page-faults")
    opener = opener_of(daemon)
    daemon.signal(number)
    assert daemon.wait() == status
    wait_for(lambda: has_ended(opener))


def test_signals_to_both_processes_reload_and_stop_cleanly(pmud):
    daemon = pmud("-e", "page-faults", start_new_session=True)
    daemon.write_config("[group new]\nevents = minor-faults")
    os.killpg(daemon.pid, signal.SIGHUP)
    wait_for(lambda: "minor-faults" in [event["name"] for event in daemon.status()["events"]], "the reload")
    os.killpg(daemon.pid, signal.SIGINT)
    assert daemon.wait() == 0
    assert not daemon.socket.exists()


@pytest.mark.skipif(PARANOID <= 0, reason="perf_event_paranoid lets anybody count here")
@pytest.mark.parametrize("who", [["--reuid", NOBODY, "--regid", NOBODY, "--clear-groups"], ["--bounding-set", "-all"]],
                         ids=["ordinary user", "root without capabilities"])
def test_no_permission_exits_naming_cause_and_fix(who):
    # A copy, as the checkout may be closed to other users.
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        copy = shutil.copy(program("pmud"), folder)
        os.chmod(copy, 0o755)
        log = run("setpriv", *who, copy, "-c", "/dev/null", "--listen", "127.0.0.1:0", "--socket", f"{folder}/socket",
                  status=1).stderr
        assert os.listdir(folder) == ["pmud"]
    assert f"perf_event_paranoid={PARANOID}" in log
    assert ("CAP_SYS_ADMIN" if PARANOID > 2 else "CAP_PERFMON") in log


def test_an_event_that_the_opener_refuses_is_not_blamed_on_the_system(pmud):
    daemon = pmud("-e", "software/config=10,name=bpf-output/,page-faults")
    assert "not counting bpf-output: it samples, traces or plants probes" in daemon.log
    assert daemon.scrape().by("state", "pmu_event_info", event="bpf-output") == {"unsupported": 1}
