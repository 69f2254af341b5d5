"""The HTTP server, with good clients and bad ones."""

import gzip
import http.client
import re
import socket
from pathlib import Path

import pytest

from harness import Metrics, StartFailed, wait_for

REQUEST = b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n"
PROMETHEUS_TIMEOUT = 10


def connect(cleanup, daemon):
    return cleanup.enter_context(socket.create_connection((daemon.host, daemon.port), PROMETHEUS_TIMEOUT))


def is_closed(connection):
    try:
        return connection.recv(1 << 16, socket.MSG_DONTWAIT) == b""
    except (BlockingIOError, TimeoutError):
        return False
    except ConnectionError:
        return True


def test_the_routes(pmud):
    daemon = pmud()
    assert daemon.get().getheader("Content-Type") == "text/plain; version=0.0.4; charset=utf-8"
    assert b"/metrics" in daemon.get("/").body
    assert [daemon.get(path).status for path in ("/-/healthy", "/-/ready", "/metrics?x=1", "/x")] == [200] * 3 + [404]
    head = daemon.get(method="HEAD")
    assert head.status == 200 and head.body == b""
    for method in "POST", "PUT", "DELETE":
        refusal = daemon.get("/metrics", method=method)
        assert refusal.status == 405 and refusal.getheader("Allow") == "GET, HEAD"


@pytest.mark.parametrize("offer, compressed", [
    ("gzip", True), ("br, GZIP;q=0.5", True), ("identity", False), ("gzip;q=0", False), ("gzipped, br;q=1", False)])
def test_gzip_is_used_when_it_is_accepted(pmud, offer, compressed):
    response = pmud().get(headers={"Accept-Encoding": offer})
    assert (response.getheader("Content-Encoding") == "gzip") == compressed
    assert "pmud_build_info" in Metrics((gzip.decompress(response.body) if compressed else response.body).decode())


def test_one_connection_serves_many_requests_also_pipelined(pmud, cleanup):
    connection = connect(cleanup, pmud())
    connection.sendall(REQUEST * 20)
    with connection.makefile("rb") as stream:
        for _ in range(20):
            assert stream.readline().startswith(b"HTTP/1.1 200")
            length = int(http.client.parse_headers(stream)["Content-Length"])
            assert "pmud_build_info" in Metrics(stream.read(length).decode())


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
        return True
    except OSError:
        return False


@pytest.mark.skipif(not has_ipv6(), reason="this machine has no IPv6 loopback")
def test_ipv4_and_ipv6_at_once(pmud):
    daemon = pmud("--listen", "[::1]:0")
    daemon.host, daemon.port = "::1", int(daemon.wait_for_log(r"http://\[::1\]:(\d+)")[1])
    assert "pmud_build_info" in daemon.scrape()
    daemon.host, daemon.port = "127.0.0.1", int(daemon.wait_for_log(r"http://127.0.0.1:(\d+)")[1])
    assert "pmud_build_info" in daemon.scrape()


def test_a_port_that_is_taken_is_named(pmud):
    with pytest.raises(StartFailed, match="cannot listen on 127.0.0.1:.*in use") as failure:
        pmud(listen=f"127.0.0.1:{pmud().port}")
    assert failure.value.status == 1


def test_names_stay_text_in_labels(pmud):
    group, event = 'a"b\\c{d}=é', "x\\y<é>"
    metrics = pmud(config=f"[group {group}]\nevents = software/config=2,name={event}/").scrape()
    assert metrics.value("pmu_event_up", group=group, event=event) == 1


@pytest.mark.parametrize("stall", [b"", b"GET /met", REQUEST * 100], ids=["silent", "half a request", "never reads"])
def test_more_stalled_connections_than_the_limit_keep_no_scrape_out(pmud, cleanup, stall):
    daemon = pmud()
    for _ in range(600):
        stalled = connect(cleanup, daemon)
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        stalled.sendall(stall)
    scraper = connect(cleanup, daemon)
    scraper.sendall(REQUEST)
    assert scraper.recv(12) == b"HTTP/1.1 200"


def test_garbage_and_huge_headers_end_only_their_own_connection(pmud, cleanup):
    daemon = pmud()
    for nonsense in bytes(range(256)) * 100, b"GET /metrics HTTP/1.1\r\nCookie: " + b"x" * 45000:
        connection = connect(cleanup, daemon)
        connection.sendall(nonsense)
        connection.setblocking(False)
        wait_for(lambda: is_closed(connection), "the connection to be closed")
    assert "pmud_build_info" in daemon.scrape()


def test_the_kernel_holds_little_for_a_client_that_asks_and_does_not_read(pmud, cleanup):
    daemon = pmud()
    connection = connect(cleanup, daemon)
    connection.sendall(REQUEST * 500)
    ends = f":{daemon.port:04X} [0-9A-F]+:{connection.getsockname()[1]:04X} 01 ([0-9A-F]+):"
    queued = [0]

    def has_settled():
        daemon.scrape()
        queued.append(int(re.search(ends, Path("/proc/net/tcp").read_text())[1], 16))
        return len(set(queued[-10:])) == 1 and queued[-1] > 0

    wait_for(has_settled, "the send queue to fill")
    assert max(queued) < 256 << 10
