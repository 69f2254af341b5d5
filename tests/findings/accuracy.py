"""How often `pmctl why` is right on simulated servers: accuracy.py TRIALS FIRST_SEED INCIDENTS SERVERS"""

import json
import subprocess
import sys
from collections import Counter

DAY_US = 86400 * 10**6


def run_trials(program, *arguments):
    output = subprocess.run([program, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def first_finding(trial):
    """The first one, if it names the true cause first and is of the incident's time."""
    for finding in trial["findings"][:1]:
        end_us = trial["start_us"] + trial["seconds"] * 1e6
        is_then = finding["start_us"] < end_us and finding["end_us"] > trial["start_us"]
        if is_then and [cause["cgroup"] for cause in finding["causes"][:1]] == [trial["cause"]]:
            return finding
    return None


def findings_by_day(trial):
    return Counter((finding["start_us"] - trial["start_us"]) // DAY_US for finding in trial["findings"])


def print_share(title, hits):
    print(f"{title:44} {sum(hits):4} of {len(hits):4}  {100 * sum(hits) / max(len(hits), 1):5.1f}%")


def print_incidents(trials):
    print("The true cause is first (simulated)")
    print_share("  all", [bool(first_finding(trial)) for trial in trials])
    for title in (lambda trial: f"{trial['kind']}s of +{100 * trial['size']:4.0f}%",
                  lambda trial: f"{trial['kind']}s {'with' if trial['victims'] else 'without'} victims",
                  lambda trial: trial["manner"]):
        for group in sorted(set(map(title, trials))):
            print_share(f"  {group}", [bool(first_finding(trial)) for trial in trials if title(trial) == group])

    right = [(trial, first_finding(trial)) for trial in trials if first_finding(trial)]
    print("Of those")
    print_share("  it is not taken for routine", [not finding["routine"] for _, finding in right])
    for field in "kind", "event":
        print_share(f"  the {field} is right", [finding[field] == trial[field] for trial, finding in right])
    print_share("  the process is right", [finding["causes"][0].get("process") == trial["process"]
                                           for trial, finding in right])
    print_share("  the start is within 2 s", [abs(finding["start_us"] - trial["start_us"]) <= 2e6
                                              for trial, finding in right])
    for kind in "burst", "step":
        print_share(f"  victims of {kind}s are named", [
            victim in [named["cgroup"] for named in finding["victims"]]
            for trial, finding in right if trial["kind"] == kind for victim in trial["victims"]])
    print_share("  named victims are true ones", [named["cgroup"] in trial["victims"]
                                                  for trial, finding in right for named in finding["victims"]])


def print_quiet_days(trials):
    print("Findings on quiet days, by server (simulated)")
    for day, title in enumerate(("first day", "second day")):
        counts = [findings_by_day(trial)[day] for trial in trials]
        print(f"  {title:28} mean {sum(counts) / len(counts):4.1f}:", *counts)
    counts = [trial["findings_after_3_hours"] for trial in trials]
    print(f"  {'when asked after 3 hours':28} mean {sum(counts) / len(counts):4.1f}:", *counts)


def main(program, first_seed, incidents, servers):
    if int(incidents):
        print_incidents(run_trials(program, "incidents", first_seed, incidents))
    if int(servers):
        print_quiet_days(run_trials(program, "quiet", first_seed, servers, 2))


if __name__ == "__main__":
    main(*sys.argv[1:])
