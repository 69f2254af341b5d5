"""Prometheus's text format, read strictly."""

import functools
import re

SAMPLE = re.compile(r"([a-zA-Z_:][a-zA-Z0-9_:]*)(?:\{(.*)\})? (\S+)")
LABEL = re.compile(r'([a-zA-Z_][a-zA-Z0-9_]*)="((?:[^"\\]|\\[\\"n])*)"(?:,|$)')
ESCAPES = {"\\\\": "\\", '\\"': '"', "\\n": "\n"}


@functools.lru_cache(maxsize=1 << 16)
def parse_labels(text):
    labels, position = {}, 0
    while position < len(text):
        match = LABEL.match(text, position)
        assert match and match[1] not in labels, f"bad labels: {text!r}"
        labels[match[1]] = re.sub(r"\\.", lambda escape: ESCAPES[escape[0]], match[2]) if "\\" in match[2] else match[2]
        position = match.end()
    return labels


class Metrics:
    """One scrape. Keyword arguments select series by label, and are compared as text: cpu=3 matches cpu="3"."""

    def __init__(self, text):
        assert text.endswith("\n"), "the last line is cut short"
        self.text = text
        self.types = {}
        self.samples = {}
        for line in text[:-1].split("\n"):
            if line.startswith("# TYPE "):
                _, _, name, kind = line.split(" ")
                assert name not in self.types, f"two families are called {name}"
                self.types[name] = kind
            elif line and not line.startswith("#"):
                self._add(line)

    def _add(self, line):
        match = SAMPLE.fullmatch(line)
        assert match, f"bad sample: {line!r}"
        family, labels = self.samples.setdefault(match[1], {}), match[2] or ""
        assert labels not in family, f"a series appears twice: {line!r}"
        family[labels] = float(match[3])

    def __contains__(self, name):
        return name in self.samples

    def select(self, name, /, **wanted):
        """The matching series, as (labels, value) pairs."""
        wanted = {label: str(value) for label, value in wanted.items()}.items()
        series = ((parse_labels(text), value) for text, value in self.samples.get(name, {}).items())
        return [(labels, value) for labels, value in series if wanted <= labels.items()]

    def value(self, name, /, **wanted):
        """The value of the one series that matches."""
        series = self.select(name, **wanted)
        assert len(series) == 1, f"{len(series)} series match {name} {wanted}, not one"
        return series[0][1]

    def sum(self, name, /, **wanted):
        """The sum over the matching series. It fails when there is none: absent is not zero."""
        series = self.select(name, **wanted)
        assert series, f"no series matches {name} {wanted}"
        return sum(value for _, value in series)

    def by(self, label, name, /, **wanted):
        """Sums by the value of one label."""
        sums = {}
        for labels, value in self.select(name, **wanted):
            sums[labels[label]] = sums.get(labels[label], 0) + value
        return sums

    def counters(self):
        """Every series that may never fall, by its name and labels."""
        return {f"{name}{{{labels}}}": value for name, family in self.samples.items()
                if self.types.get(name) == "counter" or self.types.get(name.rpartition("_")[0]) == "histogram"
                for labels, value in family.items()}
