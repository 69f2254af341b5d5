"""Private memory, beside node_exporter's."""

import contenders
import release
from contenders import Contender
from figures import ratio, spread, table, take_turns


def after_scrapes(contender: Contender) -> float:
    contender.cpu_us_per_scrape(10, 0.1)
    return contender.private_kib() / 1024


def run() -> None:
    figures = take_turns(3, {"pmud": contenders.pmud,
                             "pmud, attribution off": lambda: contenders.pmud(config=contenders.NO_ATTRIBUTION),
                             f"pmud {release.VERSION}": contenders.released_pmud,
                             "node_exporter": contenders.node_exporter}, after_scrapes)
    table(["Program", "Private memory", "Against node_exporter"],
          [[name, spread(values, "MiB"), ratio(values, figures["node_exporter"])] for name, values in figures.items()])
