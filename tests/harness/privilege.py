"""What this user may do, found without asking the programs under test."""

import re
from pathlib import Path

CAP_SYS_ADMIN = 1 << 21
CAP_PERFMON = 1 << 38


def may_count():
    """Whether the kernel lets us count on whole CPUs."""
    paranoid = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    capabilities = int(re.search(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text())[1], 16)
    return paranoid <= 0 or bool(capabilities & CAP_SYS_ADMIN) or (paranoid <= 2 and bool(capabilities & CAP_PERFMON))
