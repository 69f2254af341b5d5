"""Records the interface of the programs in $BUILD: `python3 -m released.record COMMIT`, with tests/ on the path."""

import json
import sys

from harness import ROOT, program, run

from .facts import RECORDINGS, lost
from .probes import PROBES


def main(revision: str) -> None:
    version = run(program("pmud"), "--version").stdout.split()[-1]
    commit = run("git", "rev-parse", f"{revision}^{{commit}}", cwd=ROOT).stdout.strip()
    path = RECORDINGS / f"{version}.json"
    if path.exists() and json.loads(path.read_text())["commit"] != commit:
        sys.exit(f"{path} is of another commit: a new release needs a new version")
    probes = {}
    for name, probe in PROBES.items():
        probes[name] = sorted(set(probe()))
        if unsteady := lost(probes[name], probe()):
            sys.exit(f"the probe '{name}' does not give these facts each time: {unsteady}")
    path.write_text(json.dumps({"commit": commit, "probes": probes}, indent=0) + "\n")
    print(f"{path}: {sum(map(len, probes.values()))} facts from {len(probes)} probes")


if __name__ == "__main__":
    main(*sys.argv[1:])
