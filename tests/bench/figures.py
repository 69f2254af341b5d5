"""What the parts share: taking turns, and printing figures as the tables of docs/performance.md have them."""

import contextlib
import statistics
from collections.abc import Callable, Iterable, Sequence
from typing import Any

Start = Callable[[], contextlib.AbstractContextManager]
Rounds = Sequence[float]


def take_turns(rounds: int, starts: dict[str, Start], measure: Callable[[Any], Any]) -> dict[str, list]:
    """Starts each contender anew in each round, so that a noisy minute hits all alike."""
    figures: dict[str, list] = {name: [] for name in starts}
    for _ in range(rounds):
        for name, start in starts.items():
            with start() as contender:
                figures[name].append(measure(contender))
    return figures


def number(value: float) -> str:
    """Three digits, or all before the point."""
    decimals = 0 if abs(value) >= 99.95 else 1 if abs(value) >= 9.995 else 2
    return f"{value:,.{decimals}f}"


def spread(rounds: Rounds, unit: str = "") -> str:
    """The median and the range, as in "133 µs (116 to 143)"."""
    median = f"{number(statistics.median(rounds))} {unit}".rstrip()
    return f"{median} ({number(min(rounds))} to {number(max(rounds))})"


def ratio(ours: Rounds, theirs: Rounds) -> str:
    """The median of each round's own ratio, as the two of a round have met the same noise."""
    return f"{statistics.median(our / their for our, their in zip(ours, theirs)):.2f}"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("| " + " | ".join(header) + " |")
    print("|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
