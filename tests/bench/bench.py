"""bench.py [PART...]: what pmud costs, beside its peers. They take turns in one run, and each figure is a median.

Each file in parts/ is a part: slow_scrape.py is `slow-scrape`. Its run() prints Markdown tables by figures.table()."""

import importlib
import os
import sys
import time
import traceback
from pathlib import Path

from harness import may_count

PARTS = sorted(path.stem.replace("_", "-") for path in (Path(__file__).parent / "parts").glob("*.py"))


def run_part(name: str) -> bool:
    """A part that fails does not cost the others their figures."""
    print(f"==> {name}\n", flush=True)
    start = time.monotonic()
    try:
        importlib.import_module("parts." + name.replace("-", "_")).run()
    except Exception:
        traceback.print_exc()
        return False
    print(f"({time.monotonic() - start:.0f} s)\n", flush=True)
    return True


def main(names: list[str]) -> int:
    if not set(names) <= set(PARTS):
        print("bench: the parts are", ", ".join(PARTS), file=sys.stderr)
        return 2
    if not may_count():
        print("bench: counting on all CPUs needs root", file=sys.stderr)
        return 1
    model = next((line.split(":")[1].strip() for line in open("/proc/cpuinfo") if line.startswith("model name")), "")
    print(f"{os.cpu_count()} CPUs, {model}, Linux {os.uname().release}, load {os.getloadavg()[0]:.2f}\n")
    failed = [name for name in names or PARTS if not run_part(name)]
    if failed:
        print("bench: failed:", ", ".join(failed), file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
