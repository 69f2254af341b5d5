"""Helm, and a real API server with its etcd, on loopback. Nothing here runs a pod."""

import functools
import json
import socket
import ssl
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import yaml

from .build import ROOT
from .fleet import BUILD_TIMEOUT, give_up
from .process import run
from .wait import wait_for

CHART = ROOT / "packaging/chart"
TOKEN = "only-for-this-test"


@functools.cache
def tools():
    found = run(ROOT / "tests/fleet/kubernetes.sh", status=None, timeout=BUILD_TIMEOUT)
    if found.returncode != 0:
        give_up(f"no Kubernetes programs: {found.stderr.strip()}")
    return Path(found.stdout.strip())


def helm_template(values, release="pmud", **options):
    return run(tools() / "helm", "template", release, CHART, "--namespace", "pmud", "--kube-version", "1.25.0",
               "--values", "-", input=json.dumps(values), **options)


def render(values, release="pmud"):
    """The chart's objects."""
    return [each for each in yaml.safe_load_all(helm_template(values, release).stdout) if each]


def write_credentials(folder):
    (folder / "tokens.csv").write_text(f"{TOKEN},admin,admin,system:masters\n")
    run("openssl", "ecparam", "-genkey", "-name", "prime256v1", "-noout", "-out", folder / "accounts.key")


def etcd_arguments(folder, port, peer_port):
    clients, peers = f"http://127.0.0.1:{port}", f"http://127.0.0.1:{peer_port}"
    return [f"--data-dir={folder}/data", f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}"]


def apiserver_arguments(folder, port, etcd_port):
    return [f"--etcd-servers=http://127.0.0.1:{etcd_port}", f"--cert-dir={folder}/certificates",
            "--bind-address=127.0.0.1", f"--secure-port={port}", "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
            f"--token-auth-file={folder}/tokens.csv", "--service-account-issuer=test",
            f"--service-account-key-file={folder}/accounts.key",
            f"--service-account-signing-key-file={folder}/accounts.key",
            # No controller runs that would make each namespace's account.
            "--disable-admission-plugins=ServiceAccount", "--enable-priority-and-fairness=false", "--watch-cache=false"]


def path_of(thing):
    """Where an object is created."""
    version, kind = thing["apiVersion"], thing["kind"]
    namespace = thing["metadata"].get("namespace")
    prefix = f"/apis/{version}" if "/" in version else f"/api/{version}"
    return f"{prefix}{f'/namespaces/{namespace}' if namespace else ''}/{kind.lower()}s"


def pod_of(daemon_set, **settings):
    """The pod that its controller would make."""
    template = daemon_set["spec"]["template"]
    return {"apiVersion": "v1", "kind": "Pod", "spec": {**template["spec"], **settings},
            "metadata": {**template["metadata"], "name": "pmud", "namespace": daemon_set["metadata"]["namespace"]}}


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


class ApiServer:
    def __init__(self, folder):
        port, etcd_port, peer_port = free_ports(3)
        self.url = f"https://127.0.0.1:{port}"
        self.log = folder / "log"
        # Its certificate is one that it has just made itself.
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}),
                                                  urllib.request.HTTPSHandler(context=ssl._create_unverified_context()))
        write_credentials(folder)
        commands = [[tools() / "etcd", *etcd_arguments(folder, etcd_port, peer_port)],
                    [tools() / "kube-apiserver", *apiserver_arguments(folder, port, etcd_port)]]
        with open(self.log, "wb") as log:
            self.processes = [subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
                              for command in commands]

    def wait_until_ready(self):
        def is_ready():
            assert all(each.poll() is None for each in self.processes), self.log.read_text()[-3000:]
            try:
                return self.request("/readyz")[0] == 200
            except OSError:
                return False

        wait_for(is_ready, lambda: self.log.read_text()[-3000:], timeout=300)

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()

    def request(self, path, body=None):
        """Gives the status, the text and the warnings. With a body it is a POST."""
        request = urllib.request.Request(self.url + path, data=body and json.dumps(body).encode(),
                                         headers={"Authorization": f"Bearer {TOKEN}",
                                                  "Content-Type": "application/json"})
        try:
            reply = self.opener.open(request, timeout=120)
        except urllib.error.HTTPError as refusal:
            reply = refusal
        with reply:
            return reply.getcode(), reply.read().decode(), reply.headers.get_all("Warning", [])

    def complaints(self, thing, keep=False):
        """The refusal or the warnings that an object meets under strict validation."""
        options = "?fieldValidation=Strict" + ("" if keep else "&dryRun=All")
        status, text, warnings = self.request(path_of(thing) + options, thing)
        return warnings if status == 201 else [text]
