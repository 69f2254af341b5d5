"""How each of the samples reads: what a daemon that starts with it counts and serves, and what `explain` says."""

import contextlib
import functools
import json
import re
import zlib

from harness import machines
from harness.simulator import SimulatedDaemon

from . import samples
from .facts import about

CGROUPS = ["/a.service", "/b1.service", "/c.service", "/d\\x2d1.service", "/e.service"]
EXPLAINED = [("my-lines", model) for model in ("GenuineIntel-6-8F", "GenuineIntel-6-97", "AuthenticAMD-25-11",
                                               "0x410fd4f0", "GenuineIntel-6-55-4")]
EXPLAINED += [(name, "GenuineIntel-6-8F") for name in ("my-faults", "dtlb-walks", "my-ratio", "mine")]


def as_files(sample):
    return sample if isinstance(sample, dict) else {"pmud.conf": sample}


def checksum(sample):
    return f"the sample's checksum is {zlib.crc32(json.dumps(sample).encode()):08x}"


def brief(value):
    text = json.dumps(value)
    return text if len(text) < 1000 else f"{text[:40]}... with the checksum {zlib.crc32(text.encode()):08x}"


@contextlib.contextmanager
def unstarted_daemon(sample):
    # The flags that the harness gives would override the file.
    daemon = SimulatedDaemon(machines.sapphire_rapids(), cgroups=dict.fromkeys(CGROUPS, {"cpus": [0], "share": 0.1}),
                             **({"listen": None} if "listen" in str(sample) else {}))
    if "socket =" in str(sample):
        at = daemon.command.index("--socket")
        del daemon.command[at:at + 2]
        daemon.socket = daemon.directory / "other one.sock"
    try:
        for name, text in as_files(sample).items():
            text = text.replace("@DIRECTORY@", str(daemon.directory)).replace("@PORT@", str(daemon.port))
            daemon.write_file(name, "").write_bytes(text.encode(errors="surrogateescape"))
        yield daemon
    finally:
        daemon.close()


def counted(status, text):
    """Only what the sample names, as a later build may count more. dtlb-walks stands for the default profile."""
    def is_named(item):
        return item["name"].lower() in text.lower() + " dtlb-walks" and item["scope"] != "cgroup"

    events = list(filter(is_named, status["events"]))
    yield f"events: {brief(sorted(event['name'] for event in events))}"
    yield from (f"event {event['name']}: {event['scope']}, in {brief(event['unit'])}" for event in events)
    for metric in filter(is_named, status["metrics"]):
        is_shipped = not re.search(rf"metric\W+{re.escape(metric['name'])}", text, re.IGNORECASE)
        fields = ["available"] if is_shipped else ["available", "formula", "unit", "summary"]
        yield f"metric {metric['name']}: {', '.join(brief(metric[field]) for field in fields)}"
    names = {event["name"] for event in events}
    for group in status["groups"]:
        members = [member for member in group["events"] if member["event"] in names and group["scope"] != "cgroup"]
        yield from (f"event {member['event']} opens {member['encoding']}" for member in members if member["encoding"])
        if members and (f"group {group['name']}]" in text or re.fullmatch(r"group\d+", group["name"])):
            yield (f"group {group['name']}: {brief([member['event'] for member in members])}, "
                   f"pinned {group['pinned']}, exclusive {group['exclusive']}")


def settings(status):
    yield f"interval: {status['interval_us']} us, auto {status['auto_interval']}"
    yield f"history: {[tier['wanted_us'] for tier in status['history']['tiers'][:3]]} us"
    yield f"history_memory: {status['history']['limit_bytes']}"


def served(daemon):
    try:
        metrics = daemon.scrape()
    except ConnectionRefusedError:
        yield "serves no HTTP"
        return
    places = {" ".join(f"{name}={value}" for name, value in labels.items() if name != "event")
              for labels, _ in metrics.select("pmu_events_total")}
    yield f"totals by: {brief(sorted(places))}"
    yield f"raw: {'pmu_events_raw_total' in metrics}"
    yield f"node_exporter: {'node_perf_page_faults_total' in metrics}"
    for label in ("cgroup", "event"):
        yield f"cgroups' totals by {label}: {brief(sorted(metrics.by(label, 'pmu_cgroup_events_total')))}"


def reading(sample):
    text = "\n".join(as_files(sample).values()).replace(samples.NO_BREAK, " ")
    with unstarted_daemon(sample) as daemon:
        daemon.start()
        # The limit on overhead shows only in the interval that it leads to.
        if "max_overhead" in text:
            daemon.set_read_cost(100e-6)
            daemon.advance(20)
        daemon.advance(0.2)
        status = daemon.status()
        yield from counted(status, text)
        yield from settings(status)
        yield from served(daemon)
        if "match = /" in text:
            yield f"cgroups at most: {status['cgroups']['max']}"


def reading_of_sample(sample):
    return [checksum(sample), *reading(sample)]


def reading_however_saved(sample):
    plain = set(reading(sample))
    yield from [checksum(sample), *plain]
    for how, save in samples.SAVINGS.items():
        differences = plain ^ set(reading({path: save(text) for path, text in as_files(sample).items()}))
        yield f"saved {how}, it differs in {sorted(differences) or 'nothing'}"


def refusals():
    with unstarted_daemon("") as daemon:
        for name, sample in samples.REFUSED.items():
            paths = [daemon.write_file(path, "") for path in as_files(sample)]
            for path, text in zip(paths, as_files(sample).values()):
                path.write_bytes(text.encode(errors="surrogateescape"))
            result = daemon.run_once("--check", status=None)
            place = re.search(rf"{daemon.directory}/([\w./]+(:\d+)?)", result.stderr)
            yield from about(name, [checksum(sample), f"exits with {result.returncode}, at {place and place[1]}"])
            for path in paths:
                path.unlink()


def values(value, path=""):
    if isinstance(value, (dict, list)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from values(item, f"{path}.{key}")
    elif value is not None:
        yield f"{path} = {brief(value)}"


def explanations():
    yield checksum(samples.ODD_TABLES)
    with unstarted_daemon(samples.ODD_TABLES) as daemon:
        def explain(name, model):
            return daemon.run_local("explain", name, "--json", "--cpu-model", model, "--tables", "events.d",
                                    cwd=daemon.directory).stdout

        for name, model in EXPLAINED:
            # A caveat is the product's own prose, and a shipped event's summary too.
            facts = values(json.loads(explain(name, model)))
            yield from about(f"{name} on {model}", (fact for fact in facts if ".caveat" not in fact and
                                                    not (name == "dtlb-walks" and fact.startswith(".summary"))))
        codes = json.loads(explain("l3-misses", "AuthenticAMD-99-51"))["codes"]
        yield f"a model that was added to zen5 has its code: {[code['config'] for code in codes]}"


PROBES = {
    "reading of an odd configuration": functools.partial(reading_however_saved, samples.ODD_CONFIG),
    "reading of odd tables": functools.partial(reading_however_saved, samples.ODD_TABLES),
    **{f"reading of {name}": functools.partial(reading_of_sample, sample) for name, sample in samples.SETTINGS.items()},
    "refusals": refusals,
    "explanations of a table": explanations,
}
