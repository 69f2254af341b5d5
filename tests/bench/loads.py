"""Work for the machine while it is watched."""

import contextlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from harness import BUILD


def workload(cpu: int | None, *arguments: object) -> subprocess.Popen:
    """See workload.c."""
    pinned = [] if cpu is None else ["taskset", "-c", str(cpu)]
    return subprocess.Popen([*pinned, BUILD / "bench/workload", *map(str, arguments)], stdout=subprocess.PIPE)


@contextlib.contextmanager
def own_cgroups(count: int) -> Iterator[list[Path]]:
    root = next(path for path in map(Path, ["/sys/fs/cgroup", "/sys/fs/cgroup/unified"])
                if (path / "cgroup.controllers").exists())
    parent = root / f"pmud-bench-{os.getpid()}"
    with contextlib.ExitStack() as stack:
        children = [parent / f"{index:02}" for index in range(count)]
        for path in [parent, *children]:
            path.mkdir()
            stack.callback(path.rmdir)
        yield children
