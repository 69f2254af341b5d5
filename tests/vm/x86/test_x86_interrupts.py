"""How often a tick interrupts another CPU, by /proc/interrupts, and that the counts are right all the same."""

import pytest

from harness.interrupts import function_calls
from harness.x86 import CYCLES, INSTRUCTIONS, on

TICKS = 50


def interrupts_per_tick(guest):
    """Of CPU 1, with the daemon on CPU 0. This guest's idle CPUs halt, so each call takes an interrupt. The kernel's
    own threads and this script cause some too, which are counted while the daemon is stopped."""
    counts = [function_calls(text)[1] for text in guest.run(f"""
        read -r pid </tmp/pmud.pid
        for task in /proc/$pid/task/*; do taskset -p 1 ${{task##*/}} >/dev/null; done
        watch='sleep 0.5; cat /proc/interrupts; echo @; sleep {TICKS / 10}; cat /proc/interrupts; echo @'
        taskset 1 sh -c "$watch; kill -STOP $pid; $watch; kill -CONT $pid; sleep 0.3"
    """).stdout.split("@\n")[:4]]
    with_daemon, without = (counts[1] - counts[0]) / TICKS, (counts[3] - counts[2]) / TICKS
    print(f"{guest.machine.name}: {with_daemon:.2f} interrupts a tick, and {without:.2f} with the daemon stopped")
    return with_daemon - without


@on("skylake", "sapphire", "alder", "zen4")
def test_default_settings_interrupt_a_cpu_about_once_a_tick(guest):
    guest.start_daemon()
    assert guest.status()["attribution"]["detail"] == "processes"
    assert 0.85 <= interrupts_per_tick(guest) <= 1.25
    cells = guest.cells(events="instructions,cycles")
    for event, rate in ("instructions", INSTRUCTIONS), ("cycles", CYCLES):
        assert [(cell["value"], cell["coverage"]) for cell in cells[event].values()] == \
            [(pytest.approx(rate, rel=0.001), 1)] * 2


@on("skylake")
def test_without_attribution_each_group_takes_an_interrupt(guest):
    guest.start_daemon(config="[attribution]\nmode = off")
    assert interrupts_per_tick(guest) == pytest.approx(2, abs=0.2)


@on("zen4")
def test_a_group_that_begins_to_take_turns_is_scaled_and_takes_one_interrupt_again_after(guest):
    guest.start_daemon()
    guest.run("sleep 0.5")
    rival = guest.start_rival(1, 4)
    cell = guest.cells(events="instructions")["instructions"]["1"]
    assert 0.3 < cell["coverage"] < 0.7 and cell["value"] == pytest.approx(INSTRUCTIONS, rel=0.1)
    assert interrupts_per_tick(guest) <= 2.2
    guest.run(f"kill {rival}")
    assert interrupts_per_tick(guest) <= 1.25


@on("skylake")
def test_selftest_finds_its_childs_faults_and_times_a_sweep(guest):
    guest.start_daemon()
    report = guest.pmctl("selftest attribution costs --json || :")
    assert report["attribution"][0]["charged"]["verdict"] == "pass"
    assert (report["costs"]["sweep_event"], report["costs"]["sweep_cpus"]) == ("instructions", 2)
