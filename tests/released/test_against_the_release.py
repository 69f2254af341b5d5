"""A release's own pmctl and files, beside this build."""

import json
import random

import pytest

from harness import machines, program, run
from harness.local import NO_DAEMON
from harness.terminal import Terminal
from harness.truth import HISTORY_PRECISION
from released.facts import assert_holds
from released.probe_commands import with_a_daemon
from released.scene import CONTAINER, server_with_a_past

pytestmark = pytest.mark.once


def history(release, daemon, *arguments):
    return json.loads(run(release.pmctl, "--socket", daemon.socket, "history", "--json", *arguments).stdout)


def test_its_pmctl_prints_from_this_daemon_what_it_did_from_its_own(release):
    assert_holds(release.probes["commands with a daemon"], with_a_daemon(release.pmctl))


def test_its_pmctl_shows_true_rates(release):
    with server_with_a_past() as daemon:
        last_second = ("-e", "l3-misses", "--since", "2s", "--step", "1s")
        rows = history(release, daemon, *last_second, "--cpus", "4-7")[1]["rows"]
        assert {int(row["id"]): row["values"]["l3-misses"]["value"] for row in rows} == \
            pytest.approx({cpu: daemon.rate("l3-misses", cpu) for cpu in range(4, 8)}, rel=HISTORY_PRECISION)
        rows = history(release, daemon, *last_second, "--by", "cgroup")[1]["rows"]
        rates = {row["id"]: row["values"]["l3-misses"]["value"] for row in rows}
        assert (rates[CONTAINER], rates["/db.service/writer"]) == pytest.approx((2.5e5, 2e6), rel=0.01)


def test_its_pmctl_takes_every_kind_of_gap(release, sim):
    daemon = sim(machines.skylake(), "--interval", "100ms", "-e", "l3-misses")
    for trouble in (lambda: daemon.suspend(5), lambda: daemon.offline(1), lambda: daemon.glitch(0, value=2**62),
                    lambda: daemon.rival(4, pinned=True), lambda: daemon.call("Pause")):
        daemon.advance(3)
        trouble()
    daemon.advance(3)
    cells = [row["values"]["l3-misses"] for step in history(release, daemon) for row in step["rows"]]
    assert {cell.get("gap") for cell in cells if cell["value"] is None} >= {"offline", "invalid", "starved", "paused"}


def test_its_top_names_the_service_behind_a_burst(release):
    with server_with_a_past() as daemon, Terminal(release.pmctl, "--socket", daemon.socket, "top") as screen:
        screen.expect(r"\[1 CPUs\]", "LIVE")
        screen.press("4")
        screen.expect(r"l3-misses .* 1 +backup\.service")
        screen.press("q")
        assert screen.wait() == 0


def test_its_example_configuration_and_a_copy_of_its_tables_still_open(release, sim):
    example = (release.tree / "conf/pmud.conf").read_text().partition("#[http]")[0]
    lines = [line for line in example.splitlines() if not line.startswith(("# ", "#listen", "#socket"))]
    tables = {f"events.d/{path.name}": path.read_text() for path in (release.tree / "conf/events").glob("*.conf")}
    daemon = sim(machines.skylake(), config="\n".join(line.removeprefix("#") for line in lines), files=tables)
    available = {metric["name"] for metric in daemon.status()["metrics"] if metric["available"]}
    assert available >= {"ipc", "topdown-retiring-share", "dram-bytes-per-second", "faults-per-switch"}


BLANKS = ["", "", " ", "  ", "\t", "\u00a0", "\f"]
SCRAPS = [*BLANKS, " ", " ", "a", "b c", "=", ":", ";", "#", ",", '"', "'", "\\", "[", "]", "+", "\u00e9"]


def random_table(choose):
    """A profile whose every line is laid out at random."""
    def scraps():
        return "".join(choose(SCRAPS) for _ in range(choose(range(7))))

    def line(*parts):
        comment = choose(["", "", " ;", "\t#"])
        filler = choose(["", "", "", "\n", f"\n{choose(BLANKS)}{choose(';#')}{scraps()}"])
        return f"{choose(BLANKS).join(['', *parts, ''])}{comment}{scraps() if comment else ''}{filler}\n"

    text = line("[", choose(["profile ", "PROFILE\t"]), choose(["p", '"p"']), "]")
    text += line(choose(["summary", "Summary"]), choose("=:"), scraps())
    text += line("events", choose("=:"), "cycles", ",")
    for _ in range(choose(range(4))):
        text += line(choose(["branches", "cycles:u", "msr/tsc/", "events = cs", "metrics = ipc", "{r1,r2}"]), ",")
    return choose(["", "\ufeff"]) + text.replace("\n", choose(["\n", "\r\n", "\r"]))


def test_a_random_table_that_it_takes_reads_the_same_here(release, tmp_path):
    taken = 0
    for seed in range(120):
        text = random_table(random.Random(seed).choice)
        (tmp_path / "a.conf").write_bytes(text.encode())
        arguments = (*NO_DAEMON, "explain", "p", "--json", "--cpu-model", "GenuineIntel-6-8F", "--tables", tmp_path)
        then = run(release.pmctl, *arguments, status=None)
        if then.returncode == 0:
            taken += 1
            now = run(program("pmctl"), *arguments, status=None)
            assert now.returncode == 0, f"{text!r}: {now.stderr}"
            assert json.loads(then.stdout).items() <= json.loads(now.stdout).items(), repr(text)
    assert taken >= 60
