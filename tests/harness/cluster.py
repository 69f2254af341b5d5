"""A Kubernetes cluster of one node, inside an emulated machine that has no network device."""

import json
import shutil
from pathlib import Path

from .build import ROOT
from .fleet import BUILD_TIMEOUT
from .guest import Guest
from .kubernetes import CHART, TOKEN, apiserver_arguments, etcd_arguments, path_of, tools, write_credentials
from .process import run
from .wait import wait_for

MACHINE = ROOT / "tests/kubelet/machine.sh"
PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kubectl", "helm")
BUSYBOX_IMAGE = "localhost/busybox:1"
# Under emulation, the API server alone takes minutes to start.
PATIENCE = 3000


def make_busybox_image(busybox, scratch, archive):
    """For the pods' sandboxes, and for workloads."""
    scratch.mkdir()
    shutil.copy(busybox, scratch)
    (scratch / "Containerfile").write_text('FROM scratch\nCOPY busybox /\nCMD ["/busybox", "sleep", "1d"]\n')
    buildah = ["buildah", "--root", scratch / "store", "--runroot", scratch / "run", "--storage-driver", "vfs"]
    run(*buildah, "build", "--tag", BUSYBOX_IMAGE, scratch, timeout=BUILD_TIMEOUT)
    run(*buildah, "push", BUSYBOX_IMAGE, f"oci-archive:{archive}:{BUSYBOX_IMAGE}", timeout=BUILD_TIMEOUT)


def lay_out_payload(scratch, images):
    machine = Path(run(MACHINE, "setup", timeout=BUILD_TIMEOUT).stdout.strip())
    payload = scratch / "payload"
    payload.mkdir()
    for path in [*(tools() / name for name in PROGRAMS), *images, ROOT / "tests/kubelet/start.sh"]:
        shutil.copy(path, payload)
    shutil.copytree(CHART, payload / "chart")
    make_busybox_image(machine / "busybox", scratch / "busybox", payload / "busybox-image.tar")
    write_credentials(payload)
    (payload / "etcd.arguments").write_text(" ".join(etcd_arguments("/payload", 2379, 2380)))
    (payload / "apiserver.arguments").write_text(" ".join(apiserver_arguments("/payload", 6443, 2379)))
    return payload


class Cluster(Guest):
    """`images` are OCI archives named *-image.tar."""

    def __init__(self, scratch, images):
        super().__init__(MACHINE, "boot", lay_out_payload(scratch, images), scratch / "disk", timeout=PATIENCE)

    def start(self):
        self.run("/payload/start.sh")
        self.wait_for(lambda: any(condition["type"] == "Ready" and condition["status"] == "True" for condition in
                                  self.api("/api/v1/nodes/node").get("status", {}).get("conditions", [])))

    def wait_for(self, condition):
        def after_a_while():
            self.run("sleep 5")
            return condition()

        return wait_for(after_a_while, lambda: self.run("journalctl --no-pager -n 60").stdout, timeout=PATIENCE)

    def api(self, path, method="GET", body=None):
        """The object, or {} when the server does not give it."""
        self.run(f"cat >/run/body <<'END'\n{json.dumps(body)}\nEND")
        reply = self.run(f"curl -sk --fail-with-body -X {method} -H 'Authorization: Bearer {TOKEN}' "
                         f"-H 'Content-Type: application/json' {'-d @/run/body' if body else ''} "
                         f"https://127.0.0.1:6443{path}", status=0 if body else None)
        return json.loads(reply.stdout) if reply.returncode == 0 else {}

    def create(self, thing):
        self.api(path_of(thing), "POST", thing)

    def delete(self, thing):
        path = f"{path_of(thing)}/{thing['metadata']['name']}"
        self.api(path, "DELETE")
        self.wait_for(lambda: not self.api(path))

    def pods(self, namespace):
        return self.api(f"/api/v1/namespaces/{namespace}/pods")["items"]

    def kubectl(self, arguments, **options):
        return self.run(f"/payload/kubectl --kubeconfig /root/.kube/config {arguments}", **options)

    def helm(self, arguments):
        return self.run(f"HOME=/root /payload/helm --kubeconfig /root/.kube/config {arguments}")
