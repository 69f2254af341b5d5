"""Compares what a simulated daemon says with what happened on its machine."""

import pytest

# History keeps a row's length to 14 bits, and its rate as a float.
HISTORY_PRECISION = 2e-4


def exactly(expected):
    """But for the fraction of an event at each end of a stretch."""
    return pytest.approx(expected, rel=1e-9, abs=2)


def fresh(daemon):
    """A scrape of this very instant. Scrapes within 100 ms share one body, so that much time may have to pass first."""
    if daemon.fresh_ns != daemon.kernel_ns and daemon.kernel_ns - daemon.scraped_ns <= 10**8:
        daemon.advance(0.101)
    daemon.fresh_ns = daemon.kernel_ns
    daemon.call("Totals")
    return daemon.scrape()


def by_cpu(metrics, event):
    return {int(cpu): value for cpu, value in metrics.by("cpu", "pmu_events_total", event=event).items()}


def counted(daemon, event):
    return by_cpu(fresh(daemon), event)


def happened(daemon, signal, cpus=None):
    return {cpu: daemon.truth(signal, cpu) for cpu in cpus or daemon.machine.ids}


def seconds_lost(daemon, event, cpu):
    total = counted(daemon, event)[cpu]
    return (daemon.truth(event, cpu) - total) / daemon.rate(event, cpu)


def coverage(metrics, **labels):
    return (metrics.sum("pmu_group_running_seconds_total", **labels) /
            metrics.sum("pmu_group_enabled_seconds_total", **labels))


def assert_counts_from_now(daemon, event, signal=None, cpus=None, seconds=2, rel=1e-6):
    """Lets time pass, in which each CPU's total must grow by what happens there."""
    before, true_before = counted(daemon, event), happened(daemon, signal or event, cpus)
    daemon.advance(seconds)
    after, true_after = counted(daemon, event), happened(daemon, signal or event, cpus)
    assert {cpu: after[cpu] - before.get(cpu, 0) for cpu in true_after} == \
        pytest.approx({cpu: true_after[cpu] - true_before[cpu] for cpu in true_after}, rel=rel, abs=2)


def named(items, name):
    """The one of Status's events, metrics or groups that has this name: the machine's, if cgroups have it too."""
    found = [item for item in items if item["name"] == name]
    item, = [item for item in found if item.get("scope") != "cgroup"] or found
    return item


def state(daemon, event):
    return named(daemon.status()["events"], event)["state"]


def slice_seconds(piece):
    return (piece["end_us"] - piece["start_us"]) / 1e6


def column(daemon, name, cpu=None, **query):
    """One CPU's history, or the machine's, as dicts: {start_us, end_us, seconds, value, coverage, peak, gap}."""
    scope = {"by": "machine"} if cpu is None else {"cpus": str(cpu)}
    _, slices = daemon.history(events=[name], peaks=True, **scope, **query)
    return [{"start_us": piece["start_us"], "end_us": piece["end_us"], "seconds": slice_seconds(piece),
             "value": piece["values"][0], "coverage": piece["coverage"][0],
             "peak": (piece.get("peaks") or [None])[0], "gap": (piece.get("gaps") or [None])[0]} for piece in slices]


def cgroup_rows(daemon, name, **query):
    """By cgroup, its history as column() gives it. `seconds` is the time that the cgroup existed, and rows in which it
    did not are left out."""
    rows, columns = {}, []
    with daemon.connect() as connection:
        for reply in connection.stream("History", events=[name], by="cgroup", peaks=True, **query):
            columns = reply.get("columns", columns)
            for piece in reply["slices"]:
                for index, each in enumerate(columns):
                    lifetime = piece["lifetimes"][index] if "lifetimes" in piece else 1
                    if lifetime > 0:
                        rows.setdefault(each["id"], []).append({
                            "start_us": piece["start_us"], "end_us": piece["end_us"], "value": piece["values"][index],
                            "seconds": lifetime * slice_seconds(piece), "coverage": piece["coverage"][index] / lifetime,
                            "peak": piece["peaks"][index] if "peaks" in piece else None,
                            "gap": piece["gaps"][index] if "gaps" in piece else None})
    return rows


def history_sum(rows):
    return sum(row["value"] * row["seconds"] for row in rows if row["value"] is not None)


def gap_seconds(rows):
    """By reason, the length of the rows that have no value."""
    lengths = {}
    for row in rows:
        if row["value"] is None:
            lengths[row["gap"]] = lengths.get(row["gap"], 0) + row["seconds"]
    return lengths


def recent(daemon, name, by="cpu", seconds=1):
    """An event's or metric's mean over the last second, by column."""
    columns, slices = daemon.history(events=[name], by=by, since_us=round(seconds * 1e6), step_us=24 * 3600 * 10**6)
    return {each["id"]: value for each, value in zip(columns, slices[-1]["values"])}


class NeverFalls:
    """Each call scrapes, and fails if a counter is lower than at any call before, or has vanished.

    A series may vanish if one of the words in `may_vanish` is in its name or labels. It may not come back lower."""

    def __init__(self, daemon, may_vanish=()):
        self.daemon = daemon
        self.may_vanish = may_vanish
        self.highest = {}

    def __call__(self, metrics=None):
        metrics = metrics or self.daemon.scrape()
        counters = metrics.counters()
        assert counters, "the scrape has no counter"
        fallen = {name: (self.highest[name], value) for name, value in counters.items()
                  if not value >= self.highest.get(name, 0)}
        assert not fallen, f"these fell: {fallen}"
        vanished = [name for name in self.highest.keys() - counters.keys() if not mentions(name, self.may_vanish)]
        assert not vanished, f"these vanished (see may_vanish and forget): {sorted(vanished)}"
        self.highest.update(counters)
        return metrics

    def forget(self, *words):
        """For series that have ended, and so may begin anew."""
        self.highest = {name: value for name, value in self.highest.items() if not mentions(name, words)}


def mentions(name, words):
    return any(word in name for word in words)
