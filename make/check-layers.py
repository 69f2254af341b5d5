"""check-layers.py LAYERS FILE...: fails if a file includes what its folder may not.

A header named *-private.h is for its own folder alone.
"""
import re
import sys
from pathlib import Path

INCLUDE = re.compile(r'#include "([^"]+/[^"]+)"')


def read_layers(table: Path) -> dict[str, set[str]]:
    """For each folder, all the folders that it may include."""
    layers: dict[str, set[str]] = {}
    for line in table.read_text().splitlines():
        if not line or line.startswith("#"):
            continue
        folder, *lower = line.split()
        if folder in layers or not all(name in layers for name in lower):
            sys.exit(f"{table}: {folder} must stand once, and after each folder that it names")
        layers[folder] = {folder}.union(*(layers[name] for name in lower))
    return layers


def faults(file: Path, layers: dict[str, set[str]]) -> list[str]:
    folder = str(file.parent)
    if folder not in layers:
        return [f"{file}: its folder is not among the layers"]
    found = []
    for number, line in enumerate(file.read_text().splitlines(), 1):
        include = INCLUDE.match(line)
        if not include:
            continue
        header = Path(include[1])
        allowed = {folder} if header.name.endswith("-private.h") else layers[folder]
        if str(header.parent) not in allowed:
            found.append(f"{file}:{number}: {folder} may not include {header}")
    return found


def main() -> None:
    layers = read_layers(Path(sys.argv[1]))
    found = [fault for file in sys.argv[2:] for fault in faults(Path(file), layers)]
    if found:
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
