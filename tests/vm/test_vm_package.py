"""The Debian package's scripts, run by dpkg under systemd.

Each package has the units of its revision and the scripts that debhelper makes from its debian/rules. The programs are
today's in both, and come with the guest."""

import json
import shutil
import subprocess
from datetime import datetime

import pytest

from harness import ROOT, run
from harness.build import LAB_DIR
from harness.fleet import need
from harness.guest import LAB, Guest
from released.facts import recordings

UNITS = "pmud.service pmud.socket pmud-http.socket"
HOTSPOTS = "pmud-hotspots.service"
PERL = "usr/lib/aarch64-linux-gnu/perl-base"


def build_package(tree, version, package):
    files = tree / "debian/pmud"
    for pattern in ("*.service", "*.socket"):
        for unit in (tree / "systemd").glob(pattern):
            run("install", "-D", "-m", "644", "-t", files / "lib/systemd/system", unit)
    run("install", "-D", "-m", "644", tree / "systemd/pmud.sysusers", files / "usr/lib/sysusers.d/pmud.conf")
    for step in ("dh_installsysusers", "make -f debian/rules override_dh_installsystemd", "dh_installdeb"):
        run(*step.split(), cwd=tree)
    (files / "DEBIAN/control").write_text(
        f"Package: pmud\nVersion: {version}\nArchitecture: all\nMaintainer: tests\nDescription: units and scripts\n")
    run("dpkg-deb", "-Znone", "--root-owner-group", "--build", files, package)


def lay_out_packages(scratch, root):
    commit = recordings()["0.1.0"]["commit"]
    archive = subprocess.run(["git", "archive", commit, "debian", "systemd"], cwd=ROOT, capture_output=True)
    if archive.returncode != 0:
        pytest.skip(f"this checkout lacks the released commit {commit[:7]}")
    (scratch / "released").mkdir()
    subprocess.run(["tar", "x"], cwd=scratch / "released", input=archive.stdout, check=True)
    for folder in ("debian", "systemd"):
        shutil.copytree(ROOT / folder, scratch / "current" / folder)
    build_package(scratch / "released", "1", root / "released.deb")
    build_package(scratch / "current", "2", root / "current.deb")


@pytest.fixture
def machine(guest_root, tmp_path):
    """A guest of its own, with the Perl scripts by which packages talk to systemd."""
    need("git", "dh_installsystemd")
    root = shutil.copytree(guest_root, tmp_path / "root", symlinks=True, ignore=shutil.ignore_patterns(
        "pmud*.service", "pmud*.socket", "sysusers.d"))
    lay_out_packages(tmp_path, root)
    shutil.copytree(LAB_DIR / "sysroot" / PERL, root / PERL)
    for script in ("deb-systemd-helper", "deb-systemd-invoke"):
        shutil.copy(shutil.which(script), root / "usr/bin")
    guest = Guest(LAB, "boot", root, tmp_path / "initrd")
    yield guest
    guest.close()


def dpkg(guest, arguments):
    said = guest.run(f"dpkg --force-bad-path --force-unsafe-io {arguments}")
    assert "fail" not in said.stderr.lower(), said.stderr


def show(guest, name, units=UNITS):
    return guest.run(f"systemctl show --value -p {name} {units}").stdout.split()


def answers(guest, port):
    return guest.run(f"wget -qO- http://127.0.0.1:{port}/-/ready", status=None).returncode == 0


def first_second(guest):
    """The oldest second that has a value."""
    steps = json.loads(guest.run("pmctl history --since 2m --step 1s --by machine -e page-faults --json").stdout)
    oldest = min(step["time"] for step in steps if step["rows"][0]["values"]["page-faults"]["value"] is not None)
    return datetime.strptime(oldest, "%Y-%m-%dT%H:%M:%S.%f%z").timestamp()


def test_upgrades_keep_the_sockets_and_the_history_and_removal_stops_everything(machine):
    machine.write("/etc/pmud/pmud.conf", "[daemon]\ninterval = 1s\n")
    machine.write("/etc/systemd/system/pmud-http.socket.d/port.conf",
                  "[Socket]\nListenStream=\nListenStream=127.0.0.1:99\n")
    dpkg(machine, "--install /released.deb")
    machine.run("systemctl stop pmud; systemctl enable --now pmud.socket pmud-http.socket; systemctl start pmud")
    service, *sockets = show(machine, "InvocationID")

    dpkg(machine, "--install /current.deb")
    new_service, *same_sockets = show(machine, "InvocationID")
    assert new_service != service and same_sockets == sockets
    assert show(machine, "ActiveState") == ["active"] * 3
    assert answers(machine, 99) and not answers(machine, 17680)
    assert show(machine, "ActiveState -p UnitFileState", HOTSPOTS) == ["inactive", "disabled"]

    machine.run(f"systemctl enable --now {HOTSPOTS}; sleep 10")
    oldest = first_second(machine)
    before = show(machine, "InvocationID", f"pmud {HOTSPOTS}")
    dpkg(machine, "--install /current.deb")
    after = show(machine, "InvocationID", f"pmud {HOTSPOTS}")
    assert len(after) == 2 and not set(before) & set(after)
    assert first_second(machine) == pytest.approx(oldest, abs=1)

    dpkg(machine, "--remove pmud")
    assert not answers(machine, 99)
    assert show(machine, "ActiveState", f"{UNITS} {HOTSPOTS}") == ["inactive"] * 4
    machine.run("! pidof pmud pmctl && test -s /var/lib/pmud/history.sqlite")

    dpkg(machine, "--purge pmud")
    assert machine.run("ls -d /var/lib/pmud /run/pmud /etc/systemd/system/*.wants/pmud*", status=None).stdout == ""
