"""A probe uses one part of the interface, and yields facts about it as lines of text.

A later build must yield every fact that a release did. More facts are additions, and are fine. So a fact says nothing
that may rightly change, such as a message's wording, a measured value or the planner's groups."""

import json
from pathlib import Path

RECORDINGS = Path(__file__).parent / "recordings"
JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}
# Programs compare these fields with fixed words, so the words are part of the interface.
WORD_FIELDS = {"by", "scope", "kind", "gap", "gaps", "check"}


def shape(value, path=""):
    """The path of every field in a JSON value, with its type."""
    yield f"{path or '.'} exists" if value is None else f"{path or '.'}: {JSON_TYPES[type(value)]}"
    if isinstance(value, str) and path.rstrip("[]").rpartition(".")[2] in WORD_FIELDS:
        yield f"{path} can be {value}"
    elif isinstance(value, list):
        for item in value:
            yield from shape(item, f"{path}[]")
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from shape(item, f"{path}.{name}")


def about(subject, facts):
    return (f"{subject} | {fact}" for fact in facts)


def lost(recorded, facts):
    """The recorded facts that no longer hold. A field that was null may have gained a value."""
    facts = set(facts)
    facts |= {f"{path} exists" for path, _, kind in (fact.rpartition(": ") for fact in facts)
              if kind in JSON_TYPES.values()}
    return [fact for fact in recorded if fact not in facts]


def assert_holds(recorded, facts):
    facts = set(facts)
    missing = lost(recorded, facts)
    assert not missing, "\n  ".join(["these held in the release, and no longer do:", *missing, "\nthese are new:",
                                     *sorted(facts - set(recorded))[:40]])


def recordings():
    """By version: {"commit": ..., "probes": {name: [fact]}}."""
    return {path.stem: json.loads(path.read_text()) for path in sorted(RECORDINGS.glob("*.json"))}
