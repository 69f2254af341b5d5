"""The `guest` fixture. Each pytest process boots once, and again only if a test leaves the guest broken."""

import fcntl
import os
import shutil
import subprocess

import pytest

from harness import BUILD, ROOT
from harness.guest import LAB, Guest


def build_guest_root(copy):
    setup = subprocess.run([LAB, "setup"], capture_output=True, text=True)
    if setup.returncode != 0:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"the vm tier cannot be set up: {setup.stderr.strip()}")

    root = BUILD / "guest/root"
    root.parent.mkdir(parents=True, exist_ok=True)
    with open(BUILD / "guest/lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(root, ignore_errors=True)
        subprocess.run(["make", "--silent", f"BUILD={os.path.relpath(BUILD, ROOT)}", "guest-root"], cwd=ROOT,
                       check=True, umask=0o022)
        return shutil.copytree(root, copy, symlinks=True)


@pytest.fixture(scope="session")
def guest_root(tmp_path_factory):
    """What the guest adds to Debian."""
    return build_guest_root(tmp_path_factory.mktemp("guest") / "root")


@pytest.fixture(scope="session")
def running_guest(guest_root):
    root, directory = guest_root, guest_root.parent
    guests = []

    def get():
        if not guests or not guests[-1].alive:
            guests.append(Guest(LAB, "boot", root, directory / "initrd"))
            os.unlink(directory / "initrd")
        return guests[-1]

    yield get
    for guest in guests:
        guest.close()


@pytest.fixture
def guest(running_guest):
    """A guest with both CPUs online, perf_event_paranoid at 3, no daemon and an empty /tmp."""
    guest = running_guest()
    yield guest
    if guest.alive:
        try:
            guest.reset()
        except AssertionError:
            guest.process.kill()
            guest.process.wait()
            raise
