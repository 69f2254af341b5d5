"""TLS and credentials. The secrets lie where only root can read them, as an operator would keep them."""

import base64
import http.client
import os
import re
import shutil
import ssl

import pytest

from harness import Daemon, StartFailed, VarlinkError, may_count, run, wait_for
from harness.certificates import authority
from harness.prometheus import scrape_config
from harness.wait import TIMEOUT

TOKEN, USER, PASSWORD = "open-sesame", "prometheus", "pass:word with spaces"
NO_HANDSHAKE = "tls: |EOF|reset by peer|broken pipe"


@pytest.fixture
def ca(tmp_path):
    return authority(tmp_path / "ours")


@pytest.fixture
def secret(tmp_path):
    def write(name, text):
        (tmp_path / name).touch(mode=0o600)
        (tmp_path / name).write_text(text)
        return tmp_path / name
    return write


@pytest.fixture
def serve(pmud):
    def start(env=None, **settings):
        return pmud("-e", "page-faults", config=section(**settings), env=env)
    return start


def section(**settings):
    return "[http]\n" + "".join(f"{key} = {value}\n" for key, value in settings.items())


def tls(server):
    return {"tls_certificate": server.certificate, "tls_key": server.key}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def basic(user, password):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


def connect(daemon, ca, client=None):
    context = ssl.create_default_context(cafile=ca.certificate)
    if client:
        context.load_cert_chain(client.certificate, client.key)
    return http.client.HTTPSConnection(daemon.host, daemon.port, context=context, timeout=TIMEOUT)


def gets_metrics(connection, headers=None):
    """False when it is refused, whether by the handshake or by a status."""
    try:
        connection.request("GET", "/metrics", headers=headers or {})
        response = connection.getresponse()
        body = response.read()
    except (ssl.SSLError, ConnectionError):
        return False
    assert response.status in (200, 401, 403) and (b"pmud_build_info" in body) == (response.status == 200)
    return response.status == 200


def admits(daemon, ca, client=None, headers=None):
    connection = connect(daemon, ca, client)
    try:
        return gets_metrics(connection, headers)
    finally:
        connection.close()


def test_prometheus_scrapes_with_the_right_credentials_only(serve, prometheus, ca, secret, tmp_path):
    stranger = authority(tmp_path / "theirs")
    server = ca.issue("server", "server")
    by_token = serve(**tls(server), bearer_token_file=secret("token", TOKEN + "\n"))
    by_password = serve(**tls(server), basic_auth_user=USER, basic_auth_password_file=secret("password", PASSWORD))
    by_certificate = serve(**tls(server), tls_client_ca=ca.certificate)

    def https(trusted=ca, client=None, **settings):
        identity = {"cert_file": str(client.certificate), "key_file": str(client.key)} if client else {}
        return {"scheme": "https", "tls_config": {"ca_file": str(trusted.certificate), **identity}, **settings}

    def token(text, **settings):
        return https(authorization={"credentials": text}, **settings)

    def password(user, text):
        return https(basic_auth={"username": user, "password": text})

    # By job: the daemon, Prometheus's settings, and the error that it must report.
    no_certificate = f"403|{NO_HANDSHAKE}"
    jobs = {
        "token": (by_token, token(TOKEN), None),
        "wrong token": (by_token, token(TOKEN.upper()), "401"),
        "no token": (by_token, https(), "401"),
        "token without TLS": (by_token, {"authorization": {"credentials": TOKEN}}, f"malformed|{NO_HANDSHAKE}"),
        "server of another CA": (by_token, token(TOKEN, trusted=stranger), "unknown authority"),
        "password": (by_password, password(USER, PASSWORD), None),
        "wrong password": (by_password, password(USER, "guess"), "401"),
        "wrong user": (by_password, password("somebody", PASSWORD), "401"),
        "no password": (by_password, https(), "401"),
        "certificate": (by_certificate, https(client=ca.issue("client", "client")), None),
        "no certificate": (by_certificate, https(), no_certificate),
        "certificate of another CA": (by_certificate, https(client=stranger.issue("client", "client")), no_certificate),
        "expired certificate": (by_certificate, https(client=ca.issue("old", "client", days=0)), no_certificate),
        "a server's certificate": (by_certificate, https(client=server), no_certificate),
    }
    scraper = prometheus(by_token, **token(TOKEN), other_jobs=[
        scrape_config(daemon, job_name=name, **settings) for name, (daemon, settings, _) in jobs.items()])

    def unexpected():
        targets = {target["scrapePool"]: target for target in scraper.api("targets")["activeTargets"]}
        return {name: targets.get(name) for name, (_, _, error) in jobs.items()
                if name not in targets or targets[name]["health"] != ("down" if error else "up") or
                not re.search(error or "^$", targets[name]["lastError"])}

    wait_for(lambda: not unexpected(), unexpected)
    scraper.wait_for('count(pmud_build_info{job=~"token|password|certificate"}) == 3')
    assert {labels["job"] for labels, _ in scraper.query("count by (job) (pmu_events_total)")} <= \
        {"pmud", "token", "password", "certificate"}


@pytest.mark.parametrize("line_end", ["", "\n", "\r\n"])
def test_token_must_match_whole(serve, secret, line_end):
    daemon = serve(bearer_token_file=secret("token", TOKEN + line_end))
    assert daemon.get(headers=bearer(TOKEN)).status == 200
    assert daemon.get(headers={"authorization": f"bearer {TOKEN}"}).status == 200
    for headers in (None, bearer(""), bearer(TOKEN[:-1]), bearer(TOKEN + "x"), {"Authorization": TOKEN},
                    basic("", TOKEN)):
        response = daemon.get(headers=headers)
        assert response.status == 401 and response.getheader("WWW-Authenticate").startswith("Bearer")
        assert b"pmu_" not in response.body
    assert TOKEN not in daemon.log


def test_token_or_password_will_do_when_both_are_set(serve, secret):
    daemon = serve(bearer_token_file=secret("token", TOKEN), basic_auth_user=USER,
                   basic_auth_password_file=secret("password", PASSWORD))
    tries = [bearer(TOKEN), basic(USER, PASSWORD), basic(USER, TOKEN), basic(USER, ""), bearer(PASSWORD),
             {"Authorization": "Basic !!!"}]
    assert [daemon.get(headers=headers).status for headers in tries] == [200, 200, 401, 401, 401, 401]


def test_certificate_and_token_are_both_needed_when_both_are_set(serve, ca, secret):
    client = ca.issue("client", "client")
    daemon = serve(**tls(ca.issue("server", "server")), tls_client_ca=ca.certificate,
                   bearer_token_file=secret("token", TOKEN))
    assert admits(daemon, ca, client, bearer(TOKEN))
    assert not admits(daemon, ca, client)
    assert not admits(daemon, ca, None, bearer(TOKEN))


def test_chains_with_an_intermediate_authority(serve, ca):
    intermediate = ca.issue("intermediate", "authority")
    server, client = intermediate.issue("server", "server"), intermediate.issue("client", "client")
    for leaf in (server, client):
        leaf.certificate.write_text(leaf.certificate.read_text() + intermediate.certificate.read_text())
    assert admits(serve(**tls(server), tls_client_ca=ca.certificate), ca, client)


def test_reload_rereads_certificates_and_secrets(serve, ca, secret, tmp_path):
    new_ca = authority(tmp_path / "new")
    client, new_client = ca.issue("client", "client"), new_ca.issue("client", "client")
    server, trusted = ca.issue("server", "server"), secret("trusted.pem", ca.certificate.read_text())
    daemon = serve(**tls(server), tls_client_ca=trusted, bearer_token_file=secret("token", TOKEN))
    assert admits(daemon, ca, client, bearer(TOKEN))

    # By renaming, as a renewal does.
    new_server = new_ca.issue("server", "server")
    new_server.certificate.replace(server.certificate)
    new_server.key.replace(server.key)
    shutil.copy(new_ca.certificate, trusted)
    secret("token", "new-token")
    assert admits(daemon, ca, client, bearer(TOKEN))

    assert daemon.reload() == {"restart_needed": []}
    assert admits(daemon, new_ca, new_client, bearer("new-token"))
    assert not admits(daemon, ca, new_client, bearer("new-token"))
    assert not admits(daemon, new_ca, client, bearer("new-token"))
    assert not admits(daemon, new_ca, new_client, bearer(TOKEN))


def test_open_connection_loses_access_with_its_authority(serve, ca, secret, tmp_path, cleanup):
    trusted = secret("trusted.pem", ca.certificate.read_text())
    daemon = serve(**tls(ca.issue("server", "server")), tls_client_ca=trusted)
    connection = connect(daemon, ca, ca.issue("client", "client"))
    cleanup.callback(connection.close)
    assert gets_metrics(connection)
    shutil.copy(authority(tmp_path / "new").certificate, trusted)
    daemon.reload()
    assert not gets_metrics(connection)


def test_half_renewed_certificate_leaves_the_old_one_serving(serve, ca):
    server = ca.issue("server", "server")
    daemon = serve(**tls(server))
    ca.issue("new", "server").certificate.replace(server.certificate)
    assert str(server.key) in daemon.pmctl("reload", status=1).stderr
    assert admits(daemon, ca)


def test_secrets_from_systemd_credentials(serve, ca, secret, tmp_path):
    server = ca.issue("server", "server")
    secret("certificate", server.certificate.read_text())
    secret("key", server.key.read_text())
    secret("token", TOKEN)
    daemon = serve(tls_certificate="credential:certificate", tls_key="credential:key",
                   bearer_token_file="credential:token", env={"CREDENTIALS_DIRECTORY": tmp_path})
    assert admits(daemon, ca, headers=bearer(TOKEN))
    assert not admits(daemon, ca)


@pytest.mark.parametrize("key", ["tls_certificate", "tls_key", "tls_client_ca", "bearer_token_file",
                                 "basic_auth_password_file"])
@pytest.mark.parametrize("contents", [None, "\n"], ids=["missing", "empty"])
def test_unusable_secret_stops_the_start_rather_than_the_checking(serve, ca, secret, tmp_path, key, contents):
    path = secret("bad", contents) if contents else tmp_path / "bad"
    settings = {**tls(ca.issue("server", "server")), "basic_auth_user": USER,
                "basic_auth_password_file": secret("password", PASSWORD), key: path}
    with pytest.raises(StartFailed) as failure:
        serve(**settings)
    assert failure.value.status == 2 and str(path) in failure.value.log


@pytest.mark.skipif(os.geteuid() != 0, reason="needs a file that the daemon's user cannot read")
def test_private_secret_at_a_new_path_says_that_it_needs_a_restart(serve, secret):
    daemon = serve(bearer_token_file=secret("token", TOKEN))
    with pytest.raises(VarlinkError, match="needs a restart.*other"):
        daemon.reload(f"[http]\nbearer_token_file = {secret('other', PASSWORD)}")


def test_a_reload_that_removes_the_token_warns_that_anyone_can_read(cleanup, secret):
    """It listens on every address of a network namespace that has none."""
    if not may_count() or run("unshare", "--net", "true", status=None).returncode != 0:
        pytest.skip("a network namespace of its own needs root")
    guarded = section(bearer_token_file=secret("token", TOKEN))
    daemon = Daemon("-e", "page-faults", config=guarded, listen="0.0.0.0:{port}", wrapper=["unshare", "--net"])
    cleanup.callback(daemon.close)
    daemon.spawn()
    daemon.wait_for_log("ready: ")
    warning = f"anyone who reaches 0.0.0.0:{daemon.port} can read the counts"
    assert "cross the network in the clear" in daemon.log and warning not in daemon.log
    for config, warnings in [("", 1), ("", 1), (guarded, 1), ("", 2)]:
        daemon.reload(config)
        assert daemon.log.count(warning) == warnings
