"""How often a tick interrupts another CPU, by /proc/interrupts, and that the counts are right all the same."""

import pytest

from harness.interrupts import function_calls
from harness.x86 import CYCLES, INSTRUCTIONS, on

TICKS = 50


def interrupts_per_tick(guest):
    """Of CPU 1, with all else on CPU 0. This guest's idle CPUs halt, so each call takes an interrupt."""
    before, after = guest.run(f"""
        read -r pid </tmp/pmud.pid
        for task in /proc/$pid/task/*; do taskset -p 1 ${{task##*/}} >/dev/null; done
        taskset 1 sh -c 'sleep 0.5; cat /proc/interrupts; echo @; sleep {TICKS / 10}; cat /proc/interrupts'
    """).stdout.split("@\n")
    per_tick = (function_calls(after)[1] - function_calls(before)[1]) / TICKS
    print(f"{guest.machine.name}: {per_tick:.2f} interrupts a tick")
    return per_tick


@on("skylake", "sapphire", "alder", "zen4")
def test_default_settings_interrupt_a_cpu_about_once_a_tick(guest):
    guest.start_daemon()
    assert guest.status()["attribution"]["detail"] == "processes"
    assert 0.95 <= interrupts_per_tick(guest) <= 1.25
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
    assert interrupts_per_tick(guest) <= 2.1
    guest.run(f"kill {rival}")
    assert interrupts_per_tick(guest) <= 1.25


@on("skylake")
def test_selftest_finds_its_childs_faults_and_times_a_sweep(guest):
    guest.start_daemon()
    report = guest.pmctl("selftest attribution costs --json || :")
    assert report["attribution"][0]["charged"]["verdict"] == "pass"
    assert (report["costs"]["sweep_event"], report["costs"]["sweep_cpus"]) == ("instructions", 2)
