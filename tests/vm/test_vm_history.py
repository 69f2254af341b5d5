"""History on disk under the shipped unit."""

import json
import statistics

import pytest

INSTRUCTIONS = 500_000_000
OF_THE_GROUP = "setpriv --reuid 1234 --regid pmud --clear-groups"


def test_a_burst_keeps_its_culprit_and_its_samples_through_systemctl_restart(guest):
    guest.write("/etc/pmud/pmud.conf", "[daemon]\nprofiles = none\nevents = instructions:u\ninterval = 100ms\n"
                                       "[attribution]\nmax_overhead = 100%\n")
    guest.write("/run/systemd/system/work-burst.service",
                f"[Service]\nType=oneshot\nExecStart=/usr/bin/loop 0 {INSTRUCTIONS}\n")
    try:
        guest.run("""
            rm -rf /var/lib/pmud
            systemctl daemon-reload
            systemctl start pmud
            sleep 20
            systemctl start work-burst
            sleep 10
            systemctl restart pmud
            sleep 1
        """)
        findings = json.loads(guest.run("pmctl why --json").stdout)["findings"]
        disk = guest.status()["history"]["disk"]
        steps = json.loads(guest.run("pmctl history --cgroup work-burst.service --step 100ms --json").stdout)
        guest.run("systemctl stop pmud")
        assert "work-burst.service" in guest.run(f"{OF_THE_GROUP} pmctl --file /var/lib/pmud why").stdout
    finally:
        guest.run("systemctl stop 'pmud*'; systemctl reset-failed; rm -rf /var/lib/pmud")
        guest.run("rm /run/systemd/system/work-burst.service; systemctl daemon-reload")

    assert (disk["path"], disk["problem"]) == ("/var/lib/pmud/history.sqlite", None)
    assert findings[0]["kind"] == "burst" and findings[0]["causes"][0]["service"] == "work-burst.service"
    worked = [(step["seconds"], cell["value"] * step["seconds"] * cell.get("lifetime", 1)) for step in steps
              for row in step["rows"] if "work-burst" in row["id"] for cell in row["values"].values() if cell["value"]]
    assert statistics.median(seconds for seconds, _ in worked) == pytest.approx(0.1, rel=0.1)
    assert sum(count for _, count in worked) == pytest.approx(INSTRUCTIONS, rel=0.02)
