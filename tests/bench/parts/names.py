"""What a vendor's name costs at the start, beside perf."""

import contextlib
import subprocess
import tempfile
import time

from contenders import NO_ATTRIBUTION
from figures import spread, table
from harness import program


def milliseconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, capture_output=True, check=False)
    return (time.perf_counter() - start) * 1000


def name_of_this_cpu() -> str | None:
    listing = subprocess.run([program("pmctl"), "list", "vendor"], capture_output=True, text=True).stdout.splitlines()
    return listing[1].split()[0] if len(listing) > 1 else None


def measure(config: str) -> None:
    """Another CPU's name is the dearest: libpfm4 is loaded for it, and then every list is searched."""
    own = name_of_this_cpu()
    check = [str(program("pmud")), "--check", "-c", config, "-e"]
    commands = {"pmud, raw code": [*check, "rc0"], "pmud, foreign": [*check, "unc_q_txl_flits_g0.data"],
                "perf, raw code": ["perf", "stat", "-e", "rc0", "true"]}
    if own:
        commands |= {"pmud, own name": [*check, own], "perf, own name": ["perf", "stat", "-e", own, "true"]}
    figures: dict[str, list[float]] = {title: [] for title in sorted(commands)}
    for _ in range(21):
        for title, command in commands.items():
            with contextlib.suppress(FileNotFoundError):
                figures[title].append(milliseconds(command))
    table(["Program and event", "Time to start and resolve it"],
          [[title, spread(values, "ms")] for title, values in figures.items() if values])


def run() -> None:
    """Without attribution, whose trial load would take most of the time."""
    with tempfile.NamedTemporaryFile("w") as config:
        print(NO_ATTRIBUTION, file=config, flush=True)
        measure(config.name)
