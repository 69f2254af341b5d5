"""A report of counts that came through the real drivers, read in Chromium."""

import pytest

from harness.report import ReportBrowser
from harness.x86 import on

BACKUP = "/system.slice/backup.service"
L3_MISSES = 0x20d1


@on("skylake")
def test_a_job_that_caused_a_burst_and_exited_is_named_with_its_count(guest, tmp_path):
    guest.start_daemon()
    guest.run("sleep 8")
    guest.cause(L3_MISSES, 900_000_000, 1, BACKUP)
    guest.run(f"sleep 0.3; rmdir /sys/fs/cgroup{BACKUP}; sleep 5")
    (tmp_path / "report.html").write_text(guest.run("pmctl report -o -").stdout)

    with ReportBrowser() as browser:
        page = browser.show(tmp_path / "report.html")
        page.click(page.finding("l3-misses had a burst on CPU 1"))
        page.keep_picture("x86")
        culprit = page.ranking("cgroup")[0]
        assert (culprit.name, culprit.count) == ("backup.service", pytest.approx(9e8, rel=0.01))
        assert page.ranking("cpu")[0].name == "CPU 1" and page.view[1] - page.view[0] < 3e6
        page.press("Escape", "0", "Enter")
        assert "backup.service" in page.readout("l3-misses")
        page.assert_quiet()
