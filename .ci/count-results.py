"""Prints how many tests passed, failed and were skipped, from the JUnit files in a folder."""
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


def main() -> None:
    files = Path(sys.argv[1]).glob("*.xml")
    counts = Counter(outcome(case) for file in files for case in ElementTree.parse(file).iter("testcase"))
    print(counts["passed"], counts["failed"], counts["skipped"])


if __name__ == "__main__":
    main()
