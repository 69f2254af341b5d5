"""The `guest` fixture of the x86 tier. Tests run machine by machine, whichever file they are in, so each boots once."""

import os
import shutil
import subprocess

import pytest

from harness import BUILD, ROOT
from harness.x86 import FOLDER, MACHINES, X86Guest, pack_initrd


def pytest_collection_modifyitems(items):
    def place(item):
        group = item.get_closest_marker("xdist_group")
        return list(MACHINES).index(group.args[0]) if group else -1

    items.sort(key=place)


@pytest.fixture(scope="session")
def boot_files(tmp_path_factory):
    give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    kernel = subprocess.run([FOLDER / "kernel.sh", "path"], capture_output=True, text=True)
    if kernel.returncode != 0:
        give_up(f"the x86 tier cannot be set up: {kernel.stderr.strip()}")
    if not os.path.exists(kernel.stdout.strip()) or not all(map(shutil.which, ["qemu-system-x86_64", "busybox"])):
        give_up("the x86 tier is not set up: run make deps test-x86")
    subprocess.run(["make", "--silent", f"BUILD={os.path.relpath(BUILD, ROOT)}", "x86-programs"], cwd=ROOT, check=True)
    initrd = pack_initrd(tmp_path_factory.mktemp("x86"))
    yield kernel.stdout.strip(), initrd
    initrd.unlink()


@pytest.fixture(scope="session")
def booted():
    """The one guest that is running, in a list."""
    guests = []
    yield guests
    for guest in guests:
        guest.close()


@pytest.fixture
def guest(request, boot_files, booted):
    """The machine that harness.x86.on() names, with both CPUs online, the NMI watchdog on and nothing running."""
    if booted and not (booted[0].alive and booted[0].machine == request.param):
        booted.pop().close()
    if not booted:
        booted.append(X86Guest(request.param, *boot_files))
    yield booted[0]
    if booted[0].alive:
        try:
            booted[0].reset()
        except AssertionError:
            booted.pop().close()
            raise
