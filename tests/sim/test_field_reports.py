"""The table of field reports in docs/testing.md names only tests that exist."""

import re

from harness import ROOT


def test_each_report_has_a_test():
    sources = "".join(path.read_text() for path in ROOT.glob("tests/*/test_*.py"))
    rows = [line for line in (ROOT / "docs/testing.md").read_text().splitlines() if "](https:" in line]
    assert rows
    for row in rows:
        names = re.findall(r"`(test_\w+)`", row)
        assert names and all(f"def {name}(" in sources for name in names), row
