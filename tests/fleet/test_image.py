"""`make image`, run by podman as a pod would be: its own PID, cgroup and network namespaces, and two capabilities."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from harness import environment, may_count, program, run, wait_for
from harness.fleet import BUILD_TIMEOUT, make_in, need, need_root

IMAGE = "localhost/pmud:test"
CGROUPS = next(path for path in map(Path, ["/sys/fs/cgroup/unified", "/sys/fs/cgroup"]) if path.exists())
POD_UID = "0f6f2c0e-5d0b-4c57-9c1e-3a5b7d9e1f20"
CONTAINER_ID = "c0ffee" * 10 + "beef"
FAULTS = 50_000
TAKE_FAULTS = f"""
import mmap, sys
open("/proc/self/comm", "w").write("noisy")
memory = mmap.mmap(-1, 1000 * mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
memory.madvise(mmap.MADV_NOHUGEPAGE)
with open(sys.argv[1], "w") as procs:
    procs.write("0")
for _ in range({FAULTS // 1000}):
    memory[::mmap.PAGESIZE] = bytes(1000)
    memory.madvise(mmap.MADV_DONTNEED)
"""


class Podman:
    """With a store of its own. It manages no cgroup, and its containers have no network but their own loopback."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "storage.conf").write_text(
            f'[storage]\ndriver = "vfs"\ngraphroot = "{folder}/store"\nrunroot = "{folder}/run"\n')
        self.env = {"CONTAINERS_STORAGE_CONF": folder / "storage.conf"}

    def command(self, *arguments, cgroup=None):
        # crun takes only a pure cgroup v2 layout, so on a hybrid host it is shown the v2 half.
        prepare = f"mount --bind {CGROUPS} /sys/fs/cgroup"
        if cgroup:
            prepare = f"echo 0 >{cgroup}/cgroup.procs && {prepare}"
        return ["unshare", "--mount", "sh", "-c", f'{prepare} && exec "$@"', "sh", "podman", "--runtime=crun",
                f"--tmpdir={self.folder}/tmp", "--events-backend=none", "--cgroup-manager=cgroupfs",
                *map(str, arguments)]

    def run_command(self, options, *arguments, cgroup=None):
        # Its own defaults are higher than some machines let even root have.
        limits = ["--ulimit=nofile=4096", "--ulimit=nproc=4096"]
        return self.command("run", "--rm", "--network=none", "--cgroups=disabled", "--cgroupns=private", "--read-only",
                            "--cap-drop=all", "--security-opt=no-new-privileges", *limits,
                            *(word for words in options.values() for word in words), IMAGE, *arguments, cgroup=cgroup)

    def pmctl(self, options, *arguments, status=0):
        return run(*self.run_command({**options, "program": ["--entrypoint=pmctl"]}, *arguments), env=self.env,
                   status=status).stdout


@pytest.fixture(scope="module")
def podman(clone):
    need_root()
    need("buildah", "podman", "crun")
    # With a path as long as pytest's, podman takes 20 s more for each container.
    with tempfile.TemporaryDirectory(prefix="pmud-", dir="/tmp") as folder:
        podman = Podman(Path(folder))
        make_in(clone, "image", f"IMAGE={IMAGE}", env=podman.env)
        yield podman


@pytest.fixture
def rights(tmp_path):
    """What the chart gives its pod, each by name."""
    for name in ("history", "logs", "run"):
        (tmp_path / name).mkdir()
    needs_admin = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2
    return {
        "kubernetes": ["--env=KUBERNETES_SERVICE_HOST=127.0.0.1", f"--volume={tmp_path}/run:/run/pmud"],
        "CAP_PERFMON": ["--cap-add=PERFMON", *(["--cap-add=SYS_ADMIN"] if needs_admin else [])],
        "CAP_BPF": ["--cap-add=BPF"],
        # Unlike containerd's, this podman's default profile allows neither call without CAP_SYS_ADMIN.
        "seccomp": ["--security-opt=seccomp=unconfined"],
        "cgroups": ["--volume=/sys/fs/cgroup:/host/sys/fs/cgroup:ro"],
        "logs": [f"--volume={tmp_path}/logs:/var/log/containers:ro"],
        "history": [f"--volume={tmp_path}/history:/var/lib/pmud"],
    }


def test_it_is_small_and_has_its_libraries_and_their_licences(podman, clone):
    root = clone / "build/image/root"
    size = run(*podman.command("image", "inspect", "--format={{.Size}}", IMAGE), env=podman.env).stdout
    assert int(size) < 40e6
    assert (clone / "build/pmud-image.tar").exists()
    assert sorted(path.name for path in (root / "usr/bin").iterdir()) == ["pmctl", "pmud"]
    assert (root / "usr/share/doc/libpfm4/copyright").exists() or not Path("/usr/share/doc/libpfm4/copyright").exists()
    # Only libpfm4 knows this spelling.
    assert "unknown" not in podman.pmctl({}, "explain", "skl::L2_RQSTS:ALL_PF")


def complaints(podman, rights):
    """By check. That this machine may have no PMU, and that no daemon runs, is beside the point."""
    findings = json.loads(podman.pmctl(rights, "doctor", "--json", status=None))["findings"]
    checks = ("capabilities", "seccomp", "host-cgroups", "pod-names", "volume", "bpf")
    return " ".join(f"{each['check']}: {each['finding']} {each['fix']}" for each in findings
                    if each["check"] in checks and each["severity"] != "ok")


@pytest.mark.parametrize("missing, named", [
    ("CAP_PERFMON", "capabilities: This process has neither CAP_PERFMON"),
    ("CAP_BPF", "bpf: The container lacks CAP_BPF"),
    ("cgroups", "host-cgroups: The host's cgroup v2 tree is not mounted at /host/sys/fs/cgroup"),
    ("logs", "pod-names: /var/log/containers is not mounted"),
    ("history", "volume: /var/lib/pmud is not mounted"),
])
def test_doctor_names_each_missing_right(podman, rights, missing, named):
    if missing == "CAP_BPF" and "--cap-add=SYS_ADMIN" in rights["CAP_PERFMON"]:
        pytest.skip("this kernel wants CAP_SYS_ADMIN, which includes CAP_BPF")
    assert complaints(podman, rights) == ""
    del rights[missing]
    assert complaints(podman, rights).startswith(named)


@pytest.mark.parametrize("call", ["perf_event_open", "bpf"])
def test_doctor_names_each_missing_seccomp_rule(podman, rights, tmp_path, call):
    (tmp_path / "profile.json").write_text(json.dumps(
        {"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{"names": [call], "action": "SCMP_ACT_ERRNO"}]}))
    said = complaints(podman, {**rights, "seccomp": [f"--security-opt=seccomp={tmp_path}/profile.json"]})
    assert f"A seccomp filter refuses {call}" in said and said.count("A seccomp filter") == 1


@pytest.fixture
def cgroups():
    """One for the container, and that of a pod's container beside it."""
    if not may_count() or not os.access(CGROUPS / "cgroup.procs", os.W_OK):
        pytest.skip("there is no cgroup v2 hierarchy that we may write to and count")
    parent = CGROUPS / f"pmud-image-test-{os.getpid()}"
    pod = parent / f"kubepods.slice/kubepods-pod{POD_UID.replace('-', '_')}.slice"
    made = parent / "own", pod / f"cri-containerd-{CONTAINER_ID}.scope"
    for path in made:
        path.mkdir(parents=True)
    yield made
    wait_for(lambda: "populated 0" in (parent / "cgroup.events").read_text(), "the cgroups to empty")
    for directory, _, _ in os.walk(parent, topdown=False):
        os.rmdir(directory)


class Container:
    def __init__(self, podman, rights, cgroup, log):
        with open(log, "wb") as output:
            self.process = subprocess.Popen(podman.run_command(rights, "--interval=100ms", cgroup=cgroup),
                                            env=environment(podman.env), stdout=output, stderr=output)
        self.log = log

    def __enter__(self):
        return self

    def wait_until_ready(self):
        wait_for(lambda: "pmud: ready" in self.log.read_text() or self.process.poll() is not None, self.log.read_text)
        assert self.process.poll() is None, self.log.read_text()

    def __exit__(self, *_):
        self.process.terminate()
        assert self.process.wait(BUILD_TIMEOUT) == 0, self.log.read_text()


def test_it_attributes_the_hosts_work_and_keeps_it_for_the_next_container(podman, rights, cgroups, tmp_path):
    own, noisy = cgroups
    (tmp_path / f"logs/api-7d9f_payments_app-{CONTAINER_ID}.log").symlink_to(
        f"/var/log/pods/payments_api-7d9f_{POD_UID}/app/0.log")

    def faults(by, name):
        steps = json.loads(podman.pmctl(rights, "history", "--json", "--since=2m", "--step=1s", "-e", "page-faults",
                                        "--by", by, "--top=100"))
        return sum((row["values"]["page-faults"]["value"] or 0) * step["seconds"]
                   for step in steps for row in step["rows"] if row["id"] == name)

    truth = pytest.approx(FAULTS, rel=0.03)
    with Container(podman, rights, own, tmp_path / "log") as container:
        container.wait_until_ready()
        with subprocess.Popen([sys.executable, "-S", "-c", TAKE_FAULTS, noisy / "cgroup.procs"]) as workload:
            pass
        wait_for(lambda: faults("pod", "payments/api-7d9f") == truth, lambda: faults("pod", "payments/api-7d9f"))
        assert faults("cgroup", f"/{noisy.relative_to(CGROUPS)}") == truth
        # By its PID on the host. Python's own start comes on top.
        assert faults("process", f"noisy:{workload.pid}") == pytest.approx(FAULTS, rel=0.1)

    with Container(podman, rights, own, tmp_path / "log") as container:
        container.wait_until_ready()
        assert faults("pod", "payments/api-7d9f") == truth
        # The one way out of an image that has no tar.
        with open(tmp_path / "saved", "wb") as saved:
            save = podman.run_command({**rights, "program": ["--entrypoint=pmctl"]}, "save", "-o", "/dev/stdout")
            subprocess.run(save, env=environment(podman.env), stdout=saved, check=True)
    said = run(program("pmctl"), "--file", tmp_path / "saved", "history", "--by=pod", "-e", "page-faults", "--csv")
    assert "payments/api-7d9f" in said.stdout
