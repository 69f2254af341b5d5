"""pmctl hotspots on a real PMU driver, whose interrupt takes the samples."""

import json

import pytest

WITH_PERFMON = "setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps +perfmon --ambient-caps +perfmon"


def sample_quarters(guest, wrapper="", status=0):
    """On one CPU, as under QEMU two distort the shares."""
    return guest.run(f"""
        echo 0 >/sys/devices/system/cpu/cpu1/online
        sleep 3
        quarters 1000000 &
        trap "kill $!" EXIT
        {wrapper} pmctl hotspots -e cycles --json 1s
    """, status=status)


def test_a_split_of_cycles_is_found_within_three_points(guest):
    result = json.loads(sample_quarters(guest).stdout)
    shares = {function["name"]: function["share"] for function in result["functions"]}
    print(result["samples"], shares)
    assert shares["three_quarters"] == pytest.approx(0.75, abs=0.03)
    assert shares["one_quarter"] == pytest.approx(0.25, abs=0.03)
    assert result["samples"] > 1000 and result["lost"] == 0 and not result["precise"] and result["notes"] == []


def test_it_takes_turns_with_a_daemon_that_fills_the_pmu_and_says_what_that_cost(guest):
    guest.start_daemon("-e", "{cycles,instructions:u,instructions:k,r2,r3,r4,r5}")
    result = json.loads(sample_quarters(guest).stdout)
    print(result["notes"])
    assert result["period_from"] == "daemon" and result["coverage"] == pytest.approx(0.5, abs=0.1)
    [own, daemons] = result["notes"]
    assert "shared its counter" in own and "fell from 100% to " in daemons
    assert result["functions"][0]["name"] == "three_quarters"


def test_it_says_when_pinned_rivals_leave_it_no_counter(guest):
    rivals = "rival 0 pinned 1 6 perf stat -a -e cycles:D --"
    assert "never got a counter" in sample_quarters(guest, rivals, status=1).stderr


def test_debians_paranoid_level_is_named_for_a_user_with_only_cap_perfmon(guest):
    said = guest.run(f"{WITH_PERFMON} pmctl hotspots -e cycles", status=1).stderr
    assert "kernel.perf_event_paranoid=3 demands CAP_SYS_ADMIN" in said and "run as root" in said


def test_a_step_with_the_unit_on_leaves_its_function_in_why_after_the_process_has_gone(guest):
    """The program is another user's, which only that user may read, and it is deleted."""
    guest.write("/etc/pmud/pmud.conf", "[daemon]\nprofiles = none\nevents = page-faults\ninterval = 1s\n")
    try:
        journal = guest.run("""
            cp /usr/bin/faults /tmp/faults
            chown 1234 /tmp/faults
            chmod 700 /tmp/faults
            systemctl start pmud pmud-hotspots
            sleep 120
            systemd-run --quiet --unit work-faults setpriv --reuid 1234 --regid 1234 --clear-groups /tmp/faults
            sleep 1
            rm /tmp/faults
            sleep 80
            systemctl stop work-faults
            sleep 30
            journalctl -o cat -u pmud-hotspots
        """).stdout
        step = json.loads(guest.run("pmctl why --json").stdout)["findings"][0]
        text = guest.run("pmctl why").stdout
    finally:
        guest.run("systemctl stop 'pmud*' 'work-*'; systemctl reset-failed")
    print(journal, text)
    assert (step["kind"], step["ongoing"], step["causes"][0]["service"]) == ("step", False, "work-faults.service")
    assert step["hotspots"]["notes"] == [] and step["hotspots"]["delay_seconds"] > 30
    assert f"100% in touch_pages (faults, process {step['causes'][0]['process']})" in text
