"""What other tests take for granted of the harness."""

import pytest

from harness import Metrics, machines
from harness.truth import NeverFalls


def scrape(**by_cpu):
    return Metrics("# TYPE n counter\n" + "".join(f'n{{cpu="{cpu}"}} {value}\n' for cpu, value in by_cpu.items()))


@pytest.mark.parametrize("later, words", [(scrape(a=4, b=5), "fell"), (scrape(a="NaN", b=5), "fell"),
                                          (scrape(b=5), "vanished"), (scrape(), "no counter")])
def test_never_falls_notices(later, words):
    never_falls = NeverFalls(None)
    never_falls(scrape(a=5, b=5))
    with pytest.raises(AssertionError, match=words):
        never_falls(later)


def test_a_series_that_may_vanish_may_not_come_back_lower():
    never_falls = NeverFalls(None, may_vanish=['cpu="a"'])
    never_falls(scrape(a=5, b=5))
    never_falls(scrape(b=5))
    with pytest.raises(AssertionError, match="fell"):
        never_falls(scrape(a=1, b=5))


def test_a_simulated_machine_says_so(sim):
    machine = sim(machines.skylake()).status()["machine"]
    assert ["simulated" in machine[field] for field in ("hostname", "kernel", "cpu_name")] == [True] * 3
