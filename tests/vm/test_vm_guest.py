"""The guest is what the other tests take it for."""

import re

import pytest


def test_kernel_has_a_pmu_and_debians_restriction(guest):
    assert "armv8_pmuv3 PMU driver, 7 counters available" in guest.run("dmesg").stdout
    assert guest.run("cat /proc/sys/kernel/perf_event_paranoid").stdout == "3\n"


def test_loop_has_its_stated_length(guest):
    report = guest.run("perf stat -x, -e instructions:u loop 0 100000000").stderr
    assert int(re.match(r"\d+", report)[0]) == pytest.approx(1e8, rel=0.001)


def test_scripts_come_back_whole(guest):
    text = "a 'b' \"c\" \\n $d `e` %s\nü\n"
    guest.write("/tmp/text", text)
    result = guest.run("cat /tmp/text; printf oops >&2; sh -c 'exit 7'; echo not reached", status=7)
    assert (result.stdout, result.stderr) == (text, "oops")
