"""HTTP's limits, on virtual time."""

import http.client
import select
import socket

import pytest

from harness import machines, wait_for
from harness.wait import TIMEOUT

MIB = 1 << 20


def connect(cleanup, daemon, request=b""):
    """With so small a window that the kernel takes little of what we do not read."""
    connection = cleanup.enter_context(socket.socket())
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
    connection.settimeout(TIMEOUT)
    connection.connect((daemon.host, daemon.port))
    connection.sendall(request)
    return connection


def is_cut(connection):
    poller = select.poll()
    poller.register(connection, select.POLLRDHUP)
    return bool(poller.poll(0))


def catch_up(daemon):
    """Once this is answered, the daemon has seen the connections that came before."""
    assert daemon.get("/-/healthy").status == 200


def assert_cut_after(daemon, connection, seconds):
    catch_up(daemon)
    daemon.advance(seconds - 0.5)
    catch_up(daemon)
    assert not is_cut(connection)
    daemon.advance(1)
    wait_for(lambda: is_cut(connection), "the connection to be cut")


def stall_on_a_scrape(cleanup, daemon):
    connection = connect(cleanup, daemon, b"GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n")
    assert connection.recv(12) == b"HTTP/1.1 200"
    return connection


def start_large(sim):
    machine = machines.sapphire_rapids(machines.layout(2, 128, 2))
    daemon = sim(machine, "--interval", "10s")
    daemon.advance(25)
    return daemon


def test_a_first_request_has_10_seconds_however_it_trickles(sim, cleanup):
    daemon = sim(machines.no_pmu())
    slow = connect(cleanup, daemon, b"GET /metrics HTTP/1.1\r\nX: ")
    catch_up(daemon)
    daemon.advance(6)
    slow.sendall(b"x")
    assert_cut_after(daemon, slow, 4)


def test_an_idle_connection_has_330_seconds_from_each_answer(sim, cleanup):
    daemon = sim(machines.no_pmu(), "--interval", "10s")
    scraper = http.client.HTTPConnection(daemon.host, daemon.port)
    cleanup.callback(scraper.close)
    for wait in 0, 300:
        daemon.advance(wait)
        scraper.request("GET", "/metrics")
        assert b"pmud_build_info" in scraper.getresponse().read()
    assert_cut_after(daemon, scraper.sock, 330)


def test_an_answer_must_be_taken_in_60_seconds(sim, cleanup):
    daemon = start_large(sim)
    assert_cut_after(daemon, stall_on_a_scrape(cleanup, daemon), 60)


@pytest.mark.once
def test_stalled_readers_keep_64_mib_of_bodies_and_the_oldest_go(sim, cleanup):
    daemon = start_large(sim)
    size = len(daemon.get().body)
    stalled = []
    for _ in range(64 * MIB // size + 20):
        daemon.advance(0.11)  # so that each gets a body of its own
        stalled.append(stall_on_a_scrape(cleanup, daemon))
    assert len(stalled) * 0.11 < 60, "the deadline would cut them too"
    catch_up(daemon)
    cut = [is_cut(connection) for connection in stalled]
    assert cut == sorted(cut, reverse=True)
    assert cut.count(False) * size == pytest.approx(64 * MIB, rel=0.05)


@pytest.mark.parametrize("header", ["Cookie", "X-Padding"])
def test_headers_are_taken_up_to_16_kib_and_then_refused_once(sim, header):
    daemon = sim(machines.no_pmu())
    for size in 8000, 8200, 16300, 16400, 17000:
        with socket.create_connection((daemon.host, daemon.port), TIMEOUT) as connection:
            value = ("a=b; " * 100).ljust(size, "c")
            connection.sendall(f"GET / HTTP/1.1\r\nHost: x\r\nConnection: close\r\n{header}: {value}\r\n\r\n".encode())
            answer = connection.makefile("rb").read()
        assert answer.startswith(b"HTTP/1.1 200" if size < 16384 else b"HTTP/1.1 431"), size
        assert answer.count(b"HTTP/1.1 ") == 1


def test_a_request_may_name_the_whole_url(sim):
    daemon = sim(machines.no_pmu())
    origin = f"http://{daemon.host}:{daemon.port}"
    assert b"pmud_build_info" in daemon.get(origin + "/metrics?x=/y").body
    assert (daemon.get(origin.upper()).status, daemon.get(origin + "/other").status) == (200, 404)
