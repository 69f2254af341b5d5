"""Both programs' flags, exit statuses, JSON fields and CSV headers."""

import json
import re
import shlex
import tempfile

import pytest

from harness import machines, may_count, program, run
from harness.local import NO_DAEMON
from harness.simulator import SimulatedDaemon
from harness.usage import help_of, pmctl_commands

from .facts import about, shape
from .scene import server_with_a_past

ON_THE_PAST = [
    "status", "status --json", "history", "history --csv", "history --json -e l3-misses,ipc --peaks",
    "history --csv --peaks -e 'l3-*' --cpus 0-1 --since 10s --until 1s --step 1s",
    "history --csv --since 2025-06-02T12:00:05Z", "history --events=cycles -e ipc --sort ipc --by cpu",
    *(f"history --{form} --by {by} -e l3-misses --since 2s --step 1s" for form in ("csv", "json")
      for by in ("cpu", "core", "l3", "socket", "node", "machine", "cgroup")),
    "history --bursts", "history --bursts --json", "history --bursts --json --by cgroup",
    "history --bursts --json --by machine", "report -o -", "report --json -o - -e l3-misses,ipc",
    "report --output page.html --since 10s --until 1s --by socket --cpus 0-3",
    "history -e no-such-event", "history --by no-such-rollup", "history --since never", "history --csv --json",
    "status --no-such-flag", "no-such-command", "top",
]
AS_TIME_PASSES = [
    "stat -I 100ms -n 1", "stat -I100ms -n1 --csv", "stat --interval 100ms --count 1 --json -e l3-misses,ipc",
    "stat -I 100ms -n 1 --json --by cgroup -e l3-misses --sort l3-misses", "stat --json -- sleep 0.05",
    "stat --csv -e cycles,ipc --cpus 0 -- sleep 0.05", "stat -o counts -- sh -c 'exit 7'",
    "stat -- sh -c 'kill $$'", "stat -- /nonexistent", "stat -- /", "pause 1m --json", "resume --json",
    "pause -- sh -c 'exit 7'", "pause", "resume", "reload", "reload --json",
]
WITHOUT_A_DAEMON = [
    "list --json", "list --json metric", "list 'l3-*'", "explain l3-misses --json", "explain ipc --json",
    "explain default --json", "explain dram-read-bytes --json", "explain cache-misses --json",
    "explain l3-misses --json --cpu-model AuthenticAMD-25-11", "explain l3-misses --cpu-model 0x410fd4f0",
    "explain no-such-event", "explain", "doctor --json", "status", "history", "pause", "reload", "--version", "-V",
    "--help", "-h",
]
ON_THIS_KERNEL = ["stat --task --json -e page-faults,task-clock -- true", "stat --task --csv -e page-faults -- true",
                  "stat --task -e page-faults -- sh -c 'exit 7'", "selftest no-such-workload"]
OF_THE_DAEMON = [
    "--check", "--print-rules", "--help", "-h", "--version", "-V", "--check --interval 10ms --cpus 0-1 --listen none",
    "--check --interval=auto --cpus=all -e cycles --events '{instructions,branches}'", "--check --config /nonexistent",
    "--check --interval 1ms", "--check -e no-such-event", "--no-such-flag", "stray",
    "--socket /proc/nonexistent/pmud.sock",
]


def flags():
    for name, *command in [["pmud"], ["pmctl"], *(["pmctl", command] for command in pmctl_commands())]:
        for letter, word, value in re.findall(r"^ +(?:(-\w), )?(--[\w-]+)( [A-Z]\S*)?", help_of(name, *command), re.M):
            yield from about(" ".join([name, *command]),
                             (f"{flag} takes {'a' if value else 'no'} value" for flag in (letter, word) if flag))


def outcome(line, result):
    facts = [f"exits with {result.returncode}"]
    if "--json" in line and result.stdout:
        facts += shape(json.loads(result.stdout))
    elif "--csv" in line and result.stdout:
        facts.append(f"has the header {result.stdout.splitlines()[0]}")
    elif "--print-rules" in line:
        facts += (f"records {name}" for name in re.findall(r"record: (\S+)", result.stdout))
    return about(line, facts)


def outcomes(runner, lines):
    with tempfile.TemporaryDirectory() as directory:
        for line in lines:
            yield from outcome(line, runner(*shlex.split(line), status=None, cwd=directory))


def with_a_daemon(pmctl=None):
    with server_with_a_past() as daemon:
        def runner(*arguments, **options):
            return run(pmctl or program("pmctl"), *arguments, env={"PMUD_SOCKET": daemon.socket}, **options)

        yield from outcomes(runner, ON_THE_PAST)
        daemon.realtime()
        yield from outcomes(runner, AS_TIME_PASSES)
        daemon.write_config("[daemon]\nno_such_key = 1")
        yield from about("after a mistake", outcomes(runner, ["reload"]))


def without_a_daemon():
    simulation = SimulatedDaemon(machines.sapphire_rapids())
    try:
        def runner(*arguments, **options):
            return simulation.run_local(*NO_DAEMON, *arguments, **options)

        # Whether doctor finds a problem depends on the user who runs it.
        yield from (fact for fact in outcomes(runner, WITHOUT_A_DAEMON) if not fact.startswith("doctor --json | exits"))
        yield from about("pmud", outcomes(simulation.run_once, OF_THE_DAEMON))
        for kind in ("portable", "hardware", "software", "cache", "metric", "profile"):
            items = json.loads(runner("list", kind, "--json").stdout)["items"]
            # The word also matches names in libpfm4, which goes by the host's real CPU.
            yield from (f"list | {item['kind']} {item['name']}" for item in items if item["kind"] != "libpfm")
    finally:
        simulation.close()


def on_this_kernel():
    if not may_count():
        pytest.skip("counting needs root or CAP_PERFMON")

    def runner(*arguments, **options):
        return run(program("pmctl"), *NO_DAEMON, *arguments, **options)

    yield from outcomes(runner, ON_THIS_KERNEL)
    # Which of its fields have a value depends on the host.
    report = json.loads(runner("selftest", "faults", "--json", status=None).stdout)
    yield from about("selftest faults --json", (re.sub(r": \w+$", " exists", fact) for fact in shape(report)))


PROBES = {"flags": flags, "commands with a daemon": with_a_daemon, "commands without a daemon": without_a_daemon,
          "commands on this kernel": on_this_kernel}
