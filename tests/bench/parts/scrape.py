"""The CPU time of a scrape, beside node_exporter's."""

import time

import contenders
from contenders import Contender
from figures import ratio, spread, table, take_turns


def beyond_idling(contender: Contender) -> float:
    with_scrapes = contender.cpu_us_per_scrape(5, 1)
    cpu_us = contender.cpu_us()
    time.sleep(2)
    return with_scrapes - (contender.cpu_us() - cpu_us) / 2


def run() -> None:
    fast = take_turns(7, {"pmud": contenders.pmud, "peer": contenders.node_exporter},
                      lambda each: each.cpu_us_per_scrape(1000, 0))
    # With no ticks to speak of, each scrape pays for its own read, as node_exporter's does.
    slow = take_turns(3, {"pmud": lambda: contenders.pmud("--interval", "60s"), "peer": contenders.node_exporter},
                      beyond_idling)
    table(["CPU per scrape", "pmud", "node_exporter", "pmud / node_exporter"],
          [[title, spread(each["pmud"], "µs"), spread(each["peer"], "µs"), ratio(each["pmud"], each["peer"])]
           for title, each in (("Back to back", fast), ("One a second", slow))])
