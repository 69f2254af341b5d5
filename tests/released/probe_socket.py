"""The socket's interface as the daemon describes it, and the fields of each call's reply."""

import json

from harness import VarlinkError
from harness.interface import Interface

from .facts import about, shape
from .scene import server_with_a_past

SECOND = 10**6
CALLS = [
    ("org.varlink.service.GetInfo", {}), ("Status", {}), ("Totals", {}), ("Totals", {"cpus": "0-1"}),
    ("History", {"events": ["l3-misses", "ipc"], "cpus": "0-1", "peaks": True}),
    ("History", {"by": "machine", "start_us": 1, "end_us": 4 * 10**15, "step_us": SECOND}),
    *(("History", {"by": by, "metrics": True, "since_us": 2 * SECOND, "step_us": SECOND})
      for by in ("cpu", "core", "l3", "socket", "node", "machine", "cgroup")),
    ("History", {"events": ["no-such-event"]}), ("History", {"by": "no-such-rollup"}), ("History", {"cpus": "x"}),
    ("Watch", {}), ("NoSuchMethod", {}), ("no.such.Interface", {}),
    ("Pause", {"duration_us": SECOND}), ("Status", {}), ("Resume", {}), ("Pause", {"hold": True}), ("Reload", {}),
]
STREAMS = [("History", {"events": ["cycles"]}),
           ("Watch", {"events": ["cycles"], "metrics": False, "by": "socket", "cpus": "0-3", "since_us": 3 * SECOND,
                      "step_us": SECOND, "peaks": True})]


def declarations(type_, path):
    if type_.kind == "struct":
        yield f"{path} is declared"
        for name, member in type_.of.items():
            yield from declarations(member, f"{path}.{name}")
    elif type_.kind == "enum":
        yield from (f"{path} can be {word}" for word in type_.of)
    else:
        spelling = type_.kind
        while type_ := type_.of:
            spelling += type_.kind
        yield f"{path} is {spelling}"


def described(daemon, name):
    interface = Interface(daemon.call("org.varlink.service.GetInterfaceDescription", interface=name)["description"])
    for section in ("types", "parameters", "replies", "errors"):
        for member, type_ in getattr(interface, section).items():
            yield from about(f"{name} {section}", declarations(type_, member))


def reply_to(daemon, method, parameters):
    try:
        yield from shape(daemon.call(method, **parameters))
    except VarlinkError as error:
        yield from about(error.name, shape(error.parameters))


def calls():
    with server_with_a_past() as daemon:
        for name in ("io.pmud", "org.varlink.service"):
            yield from described(daemon, name)
        for method, parameters in STREAMS:
            with daemon.connect() as connection:
                yield from about(f"{method} with more", shape(next(connection.stream(method, **parameters))))
        for method, parameters in CALLS:
            yield from about(f"{method} {json.dumps(parameters)}".replace('"', ""),
                             reply_to(daemon, method, parameters))
        daemon.write_config("[daemon]\nno_such_key = 1")
        yield from about("Reload of a mistake", reply_to(daemon, "Reload", {}))
        yield from about("Status after it", (fact for fact in shape(daemon.status()) if "reload_error" in fact))


PROBES = {"socket calls": calls}
