"""Replies keep to the interface files. The harness checks those that any test gets; these tests get every kind."""

import pytest

from harness import VarlinkError, machines
from harness.interface import Interface, check_declared, shipped_interfaces

SAMPLE = Interface("""
    interface a.b  # a comment
    type Colour (red, green)
    method M() -> (n: int, x: ?float, rows: [](colour: Colour), names: ?[string]?string)
    """)
GOOD = {"n": 1, "x": 2, "rows": [{"colour": "red"}], "names": {"a": None}}


@pytest.mark.parametrize("change", [{"n": None}, {"n": 1.5}, {"n": True}, {"x": "2"}, {"more": 1}, {"rows": {}},
                                    {"rows": [{}]}, {"rows": [{"colour": "blue"}]}, {"names": {"a": 1}}])
def test_the_check_refuses_what_is_not_declared(change):
    SAMPLE.check(SAMPLE.replies["M"], GOOD, "M")
    with pytest.raises(AssertionError):
        SAMPLE.check(SAMPLE.replies["M"], GOOD | change, "M")


def test_the_daemon_serves_the_files_and_has_each_of_their_methods(sim):
    daemon = sim(machines.no_pmu())
    assert set(daemon.call("org.varlink.service.GetInfo")["interfaces"]) == set(shipped_interfaces())
    for name, interface in shipped_interfaces().items():
        served = daemon.call("org.varlink.service.GetInterfaceDescription", interface=name)["description"]
        assert vars(Interface(served)) == vars(interface)
        for method in interface.replies:
            try:
                daemon.call(f"{name}.{method}")
            except VarlinkError as error:
                assert not error.name.endswith(("MethodNotFound", "MethodNotImplemented")), method


@pytest.mark.parametrize("machine", [machines.zen4, machines.alder_lake, machines.neoverse, machines.no_pmu])
def test_replies_in_good_times_and_bad(sim, machine):
    config = "[daemon]\nprofiles = default, memory, cache\n[cgroups]\nmatch = /a.service, /a.service/*"
    daemon = sim(machine(), config=config, cgroups={"/a.service/b": {"cpus": [0], "share": 0.5}, "/a.service": {}})
    for trouble in (lambda: daemon.offline(1), lambda: daemon.suspend(2), lambda: daemon.call("Pause"), daemon.reload):
        daemon.advance(1)
        trouble()
        daemon.advance(1)
        check_declared("replies", "io.pmud.Status", daemon.status())
        check_declared("replies", "io.pmud.Totals", daemon.call("Totals"))
    for by in ("cpu", "core", "l3", "socket", "node", "machine", "cgroup"):
        for method in ("History", "Watch"):
            with daemon.connect() as connection:
                reply = next(connection.stream(method, by=by, metrics=True, peaks=True, since_us=8 * 10**6,
                                               step_us=10**6))
            assert reply["slices"]
            check_declared("replies", f"io.pmud.{method}", reply)
