"""The Unix socket: its file, and clients that misbehave."""

import json
import resource
import socket
import stat

import pytest

from harness import StartFailed, VarlinkError, program, wait_for

IS_SANITIZED = b"__asan_init" in program("pmud").read_bytes()


@pytest.fixture
def daemon(pmud):
    """Under a memory cap, unless the sanitizer's own address space rules that out."""
    return pmud("--interval", "10ms", preexec_fn=None if IS_SANITIZED else lambda: resource.setrlimit(
        resource.RLIMIT_AS, (256 << 20, 256 << 20)))


def test_the_file_is_private_and_goes_with_the_daemon(daemon):
    assert stat.S_IMODE(daemon.socket.stat().st_mode) == 0o660
    daemon.stop()
    assert not daemon.socket.exists()


def test_a_stale_socket_is_replaced(daemon):
    daemon.stop()
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(daemon.socket))
    assert daemon.start().status()["pid"] == daemon.pid


def test_a_live_socket_is_not_stolen(pmud, daemon):
    with pytest.raises(StartFailed, match="another pmud is running") as failure:
        pmud("--socket", daemon.socket)
    assert failure.value.status == 1 and daemon.status()["pid"] == daemon.pid


def test_a_file_in_the_way_is_kept(pmud, tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(StartFailed, match="not a socket"):
        pmud("--socket", tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"


@pytest.mark.parametrize("sent, message", [
    (b"\xff\xfe garbage\0", "not a JSON object"),
    (b"[]\0", "not a JSON object"),
    (b'{"method": 3}\0', "a string as its method"),
    (b'{"method": "io.pmud.Status", "parameters": []}\0', "an object as its parameters"),
    (b"[" * 5000 + b"\0", "limit of 32 levels"),
    (b'{"method": "' + b"x" * 70000, "limit of 65536 bytes"),
], ids=["garbage", "array", "method", "parameters", "nesting", "size"])
def test_a_bad_message_is_refused_with_its_cause(daemon, sent, message):
    with daemon.connect() as connection:
        connection.socket.sendall(sent)
        with pytest.raises(VarlinkError, match=f"BadRequest.*{message}"):
            connection.receive()
        with pytest.raises((EOFError, ConnectionError)):
            connection.receive()
    assert daemon.status()["pid"] == daemon.pid


def test_a_bad_call_is_refused_and_the_connection_goes_on(daemon):
    with daemon.connect() as connection:
        for method, parameters, refusal in [
            ("Nothing", {}, "MethodNotFound"),
            ("org.example.Status", {}, "InterfaceNotFound"),
            ("Status", {"verbose": True}, "InvalidParameter.*verbose"),
            ("History", {"since_us": -1}, "InvalidParameter.*since_us"),
            ("History", {"since_us": "1m"}, "InvalidParameter.*since_us"),
            ("History", {"by": "rack"}, "InvalidParameter.*by"),
            ("History", {"events": [1]}, "InvalidParameter.*events"),
            ("History", {"events": ["page-fault"]}, "NoSuchEvent.*did you mean 'page-faults'"),
            ("History", {"cpus": "8000"}, "BadRequest.*none of those CPUs"),
            ("History", {"top": 3}, "BadRequest.*only with by = cgroup"),
            ("History", {"by": "process", "top": 0}, "InvalidParameter.*top"),
            ("Watch", {}, "ExpectedMore"),
            ("Pause", {"duration_us": 2 ** 62}, "BadRequest.*24h"),
        ]:
            with pytest.raises(VarlinkError, match=refusal):
                connection.call(method, **parameters)
        assert not connection.call("Status")["paused"]


def test_calls_may_be_pipelined_split_one_way_or_followed_by_a_half_close(daemon):
    calls = [{"method": "io.pmud.Status", "oneway": True}, {"method": "org.varlink.service.GetInfo"},
             {"method": "io.pmud.Status"}]
    with daemon.connect() as connection:
        for byte in b"".join(json.dumps(call).encode() + b"\0" for call in calls):
            connection.socket.send(bytes([byte]))
        connection.socket.shutdown(socket.SHUT_WR)
        assert connection.receive()["parameters"]["product"] == "pmud"
        assert connection.receive()["parameters"]["pid"] == daemon.pid
        with pytest.raises(EOFError):
            connection.receive()


def test_a_reply_that_is_too_large_is_refused_and_comes_whole_with_more(daemon):
    events = ["page-faults"] * 300
    wait_for(lambda: daemon.scrape().value("pmud_sweeps_total") > 80, "some history")
    end_us = daemon.status()["now_us"] - 100_000
    with pytest.raises(VarlinkError, match="ReplyTooLarge.*16384"):
        daemon.call("History", events=events)
    once = daemon.history(events=events[:1], end_us=end_us)[1]
    assert len(daemon.history(events=events, end_us=end_us)[1]) == 300 * len(once) > 16384 / 2


def test_a_subscriber_that_stops_reading_holds_up_nobody_and_loses_nothing(daemon):
    with daemon.connect() as stalled, daemon.connect() as reader:
        backlog = stalled.stream("Watch", events=["page-faults"] * 300)
        replies = reader.stream("Watch", events=["page-faults"])
        for _ in range(100):
            last = next(replies)["slices"]
        spans = []
        while not spans or spans[-1][1] < last[-1]["end_us"]:
            spans += [(piece["start_us"], piece["end_us"]) for piece in next(backlog)["slices"]]
    spans = list(dict.fromkeys(spans))
    assert len(spans) > 50 and all(before[1] == after[0] for before, after in zip(spans, spans[1:]))


def test_past_the_limit_the_longest_idle_connection_is_told_and_goes_but_never_a_pause(daemon, cleanup):
    holder = cleanup.enter_context(daemon.connect())
    holder.call("Pause", hold=True)
    idle = [cleanup.enter_context(daemon.connect()) for _ in range(200)]
    assert daemon.status()["paused"]
    with pytest.raises(VarlinkError, match=r"Busy.*limit of \d+ connections"):
        idle[0].receive()
    assert idle[-1].call("Status")["pid"] == daemon.pid
