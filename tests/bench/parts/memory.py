"""Private memory, beside node_exporter's."""

import contextlib
import tempfile
from collections.abc import Iterator

import contenders
import release
from contenders import Contender
from figures import ratio, spread, table, take_turns


def after_scrapes(contender: Contender) -> float:
    contender.cpu_us_per_scrape(10, 0.1)
    return contender.private_kib() / 1024


@contextlib.contextmanager
def pmud_with_history_on_disk() -> Iterator[Contender]:
    """Once it has made its first commit."""
    with tempfile.TemporaryDirectory() as folder, contenders.pmud("--history-dir", folder) as contender:
        contender.cpu_us_per_scrape(9, 1)
        yield contender


def run() -> None:
    figures = take_turns(3, {"pmud": contenders.pmud,
                             "pmud with a `history_dir`": pmud_with_history_on_disk,
                             "pmud, attribution off": lambda: contenders.pmud(config=contenders.NO_ATTRIBUTION),
                             f"pmud {release.VERSION}": contenders.released_pmud,
                             "node_exporter": contenders.node_exporter}, after_scrapes)
    table(["Program", "Private memory", "Against node_exporter"],
          [[name, spread(values, "MiB"), ratio(values, figures["node_exporter"])] for name, values in figures.items()])
