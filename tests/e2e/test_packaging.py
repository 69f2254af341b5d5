"""The units, `make install` and the Debian package."""

import configparser
import json
import os
import re
import shutil

import pytest

from harness import BUILD, ROOT, Metrics, may_count, program, run

pytestmark = pytest.mark.once

MAKE = f"make --silent -C {ROOT} BUILD={os.path.relpath(BUILD, ROOT)}"
BUILD_TIMEOUT = 600

# With no flag and no checkout: the installed configuration, port, socket and compiled-in tables must do.
MAIN_JOB = f"""
    cd /
    mount -t tmpfs tmpfs {ROOT}
    pmud 2>/run/log &
    until pmctl status >/dev/null 2>&1; do kill -0 $! || {{ cat /run/log >&2; exit 1; }}; sleep 0.05; done
    echo "@@user $(stat -c %U /proc/$!)"
    echo "@@stat $(pmctl stat -I 200ms -n 1 -e context-switches --csv)"
    echo "@@explain $(pmctl explain l3-misses --cpu-model GenuineIntel-6-8F)"
    echo "@@status $(pmctl status --json)"
    exec 3<>/dev/tcp/127.0.0.1/17680
    printf 'GET /metrics HTTP/1.0\\r\\n\\r\\n' >&3
    echo "@@metrics $(sed '1,/^\\r$/d' <&3)"
    kill $!
    wait $!
    umount {ROOT}
"""


def need(*tools):
    for tool in tools:
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")


def make(*arguments):
    return run("sh", "-c", f'{MAKE} "$@"', "make", *arguments, timeout=BUILD_TIMEOUT)


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture
def throwaway(tmp_path):
    """Runs a script under throwaway.sh, and gives what it printed after each `@@NAME `."""
    command = [ROOT / "tests/e2e/throwaway.sh", tmp_path]
    need("systemd-sysusers", "systemd-analyze")
    if os.geteuid() != 0 or not may_count():
        pytest.skip("installing needs root, and counting CAP_PERFMON")
    if (probe := run(*command, "true", status=None)).returncode != 0:
        pytest.skip(f"no namespaces or overlays here: {probe.stderr.strip()}")

    def run_script(script):
        output = run(*command, script, timeout=BUILD_TIMEOUT).stdout
        return dict(re.findall(r"^@@(\w+) (.*?)\n(?=^@@|\Z)", output, re.MULTILINE | re.DOTALL))
    return run_script


def check_main_job(said):
    assert said["user"] == "pmud"
    assert "context-switches" in said["stat"]
    assert "config=0x20d1" in said["explain"]
    assert "page-faults" in [event["name"] for event in json.loads(said["status"])["events"]]
    assert Metrics(said["metrics"] + "\n").sum("pmu_events_total", event="page-faults") > 0


@pytest.mark.parametrize("drop_in, limit", [(None, 2.5), ("perfmon-only.conf", 2.0)])
def test_unit_is_hardened(tmp_path, drop_in, limit):
    need("systemd-analyze")
    unit = shutil.copy(ROOT / "systemd/pmud.service", tmp_path)
    if drop_in:
        (tmp_path / "pmud.service.d").mkdir()
        shutil.copy(ROOT / "systemd" / drop_in, tmp_path / "pmud.service.d")
    report = run("systemd-analyze", "security", "--offline=true", unit).stdout
    assert float(re.search(r"Overall exposure level for \S+ ([\d.]+)", report)[1]) <= limit


def test_make_install_does_the_main_job(throwaway):
    said = throwaway(f"""
        {MAKE} install
        systemd-sysusers pmud.conf
        echo "@@verify $(systemd-analyze verify pmud{{,-hotspots}}.service pmud{{,-http}}.socket 2>&1 | grep pmud)"
        echo "@@path $(command -v pmud)"
        {MAIN_JOB}
    """)
    assert (said["verify"], said["path"]) == ("", "/usr/local/bin/pmud")
    check_main_job(said)


def test_install_honours_prefix_and_uninstall_undoes_it(tmp_path):
    where = [f"DESTDIR={tmp_path}/a root", "PREFIX=/opt/x"]
    make("install", *where)
    root = tmp_path / "a root"
    assert {name for name in files_under(root) if not name.startswith("opt/x/")} == {"etc/pmud/pmud.conf"}
    unit = configparser.ConfigParser(strict=False)
    unit.read(root / "opt/x/lib/systemd/system/pmud.service")
    assert unit["Service"]["ExecStart"] == "/opt/x/bin/pmud"
    assert unit["Service"]["ExecReload"] == "/opt/x/bin/pmctl reload"
    assert "ExecStart=/opt/x/bin/pmctl " in (root / "opt/x/lib/systemd/system/pmud-hotspots.service").read_text()

    make("uninstall", *where)
    assert files_under(root) == set()


def test_edited_configuration_outlives_install_and_uninstall(tmp_path):
    make("install", f"DESTDIR={tmp_path}")
    config = tmp_path / "etc/pmud/pmud.conf"
    config.write_text("# mine\n")
    make("install", f"DESTDIR={tmp_path}")
    make("uninstall", f"DESTDIR={tmp_path}")
    assert files_under(tmp_path) == {"etc/pmud/pmud.conf"}
    assert config.read_text() == "# mine\n"


@pytest.fixture(scope="module")
def deb():
    need("dpkg-buildpackage", "dh")

    def beside_the_build():
        return set(ROOT.parent.glob("pmud_*")), set(ROOT.glob("debian/**/*"))

    before = beside_the_build()
    make("deb")
    assert beside_the_build() == before
    [package] = BUILD.glob("pmud_*.deb")
    return package


def test_deb_has_the_programs_version(deb):
    version = run("dpkg-deb", "--field", deb, "Version").stdout.strip()
    for name in ("pmud", "pmctl"):
        assert run(program(name), "--version").stdout == f"{name} {version}\n"


def test_deb_passes_lintian(deb):
    need("lintian")
    run("lintian", "--allow-root", "--fail-on", "error,warning", deb, timeout=BUILD_TIMEOUT)


def test_deb_does_the_main_job_and_purges_cleanly(throwaway, deb):
    said = throwaway(f"""
        dpkg --no-triggers --force-unsafe-io --install {deb} >&2
        echo "@@enabled $(cd /etc/systemd/system; echo */pmud*)"
        {MAIN_JOB}
        dpkg --no-triggers --purge pmud >&2
        echo "@@left $(ls -d /usr/bin/pm{{ud,ctl}} /etc/pmud /etc/systemd/system/{{,*/}}pmud* 2>/dev/null)"
    """)
    check_main_job(said)
    assert (said["enabled"], said["left"]) == ("multi-user.target.wants/pmud.service", "")
