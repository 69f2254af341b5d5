"""Renews the picture of the report in the manual, from a simulated server. `make report-picture` runs it."""

import contextlib
import sys
import tempfile
from pathlib import Path

from harness.report import ReportBrowser, stage_troubles


def main(picture: Path) -> None:
    with contextlib.ExitStack() as stack:
        report = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "report.html"
        troubles = stage_troubles(stack, noise=0.05)
        troubles.daemon.pmctl("report", "-o", report, "--until", "1m")
        page = stack.enter_context(ReportBrowser())
        page.call("Emulation.setScrollbarsHidden", hidden=True)
        page.show(report, width=1200, height=1260)
        page.click(page.finding("l3-misses rose"))
        page.evaluate("scrollTo(0, 0)")
        page.screenshot(picture)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
