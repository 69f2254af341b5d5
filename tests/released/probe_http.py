"""The series with their labels, and the routes."""

import base64
import functools
import gzip
import http.client
import ssl
import tempfile
from pathlib import Path

from harness import machines
from harness.certificates import authority
from harness.simulator import SimulatedDaemon

from .facts import about
from .scene import server_with_a_past

# Their values follow the build, the tables or the plan.
FREE_LABELS = {"version", "encoding", "formula", "group", "state"}
PROFILES = "default, cache, tlb, branch, topdown, memory, power, software"


def series(daemon):
    metrics = daemon.scrape()
    for name, kind in metrics.types.items():
        yield f"{name} is a {kind}"
    for name in metrics.samples:
        for labels, _ in metrics.select(name):
            # A further label would split a series that users' rules match one to one. An info series is for joins.
            if not name.endswith("_info"):
                yield f"{name} has just the labels {', '.join(sorted(labels))}"
            for label, value in labels.items():
                yield f"{name} has {label}" + ("" if label in FREE_LABELS else f'="{value}"')


def series_of_a_server():
    with server_with_a_past() as daemon:
        yield from series(daemon)


def series_of(machine, config, families=("pm", "process_")):
    with SimulatedDaemon(machine(), config=config) as daemon:
        daemon.advance(2)
        yield from (fact for fact in series(daemon) if fact.startswith(families))


def machine_with_an_uncore_gauge():
    machine = machines.zen4()
    l3, = (pmu for pmu in machine.pmus if pmu.name == "amd_l3")
    l3.events, l3.snapshots = {"level": "event=0x04,umask=0x01", "level.snapshot": "1"}, (0x0104,)
    return machine


def routes():
    with SimulatedDaemon(machines.no_pmu()) as daemon:
        for method in ("GET", "HEAD", "POST"):
            for path in ("/", "/metrics", "/metrics?a=b", "/-/healthy", "/-/ready", "/no-such-page"):
                response = daemon.get(path, method=method)
                yield f"{method} {path} gives {response.status}"
                if response.status == 200:
                    yield f"{method} {path} is {response.getheader('Content-Type')}"
        packed = daemon.get(headers={"Accept-Encoding": "gzip"})
        yield f"gzip is {packed.getheader('Content-Encoding')}, and begins with {gzip.decompress(packed.body)[:2]}"


def secrets():
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "token").write_bytes(b"a-token-of-the-test\n")
        Path(directory, "password").write_bytes(b"pass word\r\n")
        config = f"""
            [http]
            bearer_token_file = credential:token
            basic_auth_user = scraper
            basic_auth_password_file = {directory}/password
            """
        offers = {"nothing": {}, "a wrong token": {"Authorization": "Bearer other"},
                  "the token": {"Authorization": "Bearer a-token-of-the-test"},
                  "the password": {"Authorization": "Basic " + base64.b64encode(b"scraper:pass word").decode()}}
        with SimulatedDaemon(machines.no_pmu(), config=config, env={"CREDENTIALS_DIRECTORY": directory}) as daemon:
            for offer, headers in offers.items():
                yield from about(offer, (f"{path} gives {daemon.get(path, headers).status}"
                                         for path in ("/", "/metrics", "/-/healthy", "/-/ready")))


def tls():
    with tempfile.TemporaryDirectory() as directory:
        root = authority(Path(directory, "ca"))
        server, client = root.issue("server", "server"), root.issue("client", "client")
        config = f"""
            [http]
            tls_certificate = {server.certificate}
            tls_key = {server.key}
            tls_client_ca = {root.certificate}
            """
        with SimulatedDaemon(machines.no_pmu(), config=config) as daemon:
            for has_certificate in (True, False):
                context = ssl.create_default_context(cafile=root.certificate)
                if has_certificate:
                    context.load_cert_chain(client.certificate, client.key)
                connection = http.client.HTTPSConnection(daemon.host, daemon.port, context=context)
                try:
                    connection.request("GET", "/metrics")
                    is_served = connection.getresponse().status == 200
                except (ssl.SSLError, ConnectionError):
                    is_served = False
                finally:
                    connection.close()
                yield f"with a client certificate: {has_certificate}; served: {is_served}"


def profiles_on(machine):
    return functools.partial(series_of, machine, f"[daemon]\nprofiles = {PROFILES}",
                             ("pmu_events_total", "pmu_uncore_events_total", "pmu_metric_info", "pmu_cpu_info"))


def aggregated_by(word):
    return functools.partial(series_of, machines.sapphire_rapids,
                             f"[daemon]\nevents = msr/cpu_thermal_margin/\n[export]\naggregate = {word}", "pmu_")


PROBES = {
    "series of a server": series_of_a_server,
    "series by socket": aggregated_by("socket"),
    "series by machine": aggregated_by("machine"),
    "series of node_exporter": functools.partial(
        series_of, machines.sapphire_rapids,
        "[daemon]\nprofiles = node-exporter\ncpus = 0\n[export]\nnode_exporter = yes", "node_"),
    "series of an uncore gauge": functools.partial(series_of, machine_with_an_uncore_gauge,
                                                   "[daemon]\nevents = amd_l3/level/", "pmu_uncore"),
    **{f"series of the profiles on {machine.__name__}": profiles_on(machine)
       for machine in (machines.skylake, machines.sapphire_rapids, machines.zen4, machines.alder_lake,
                       machines.neoverse, machines.no_pmu)},
    "routes": routes,
    "routes behind secrets": secrets,
    "routes behind TLS": tls,
}
