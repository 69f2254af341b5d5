"""`make rpm`. Where rpm does not manage the system, the spec's scriptlets come from stand-ins for Fedora's macros."""

import json

import pytest

from harness import ROOT, Metrics, program, run
from harness.fleet import BUILD_TIMEOUT, labelled, make_in, need, need_root


@pytest.fixture(scope="module")
def rpm(clone):
    need("rpmbuild")
    make_in(clone, "rpm")
    [package] = clone.glob("build/pmud-*.rpm")
    return package


def query(package, *arguments):
    return run("rpm", "--query", "--package", *arguments, package).stdout


def test_it_has_the_programs_version_and_names_its_libraries(rpm):
    assert run(program("pmud"), "--version").stdout == query(rpm, "--queryformat", "%{NAME} %{VERSION}\n")
    assert {"libpfm", "libjansson.so.4"} <= {line.partition("(")[0] for line in query(rpm, "--requires").splitlines()}
    assert {"/usr/share/man/man1/pmctl.1.gz", "/usr/share/man/man8/pmud.8.gz"} <= set(query(rpm, "--list").split())
    assert query(rpm, "--configfiles") == "/etc/pmud/pmud.conf\n"


def test_it_and_its_source_pass_rpmlint(rpm, clone):
    need("rpmlint")
    run("rpmlint", "--strict", "--config", ROOT / "packaging/rpm/rpmlint.toml", rpm,
        *clone.glob("build/rpm/SRPMS/*.src.rpm"), timeout=BUILD_TIMEOUT)


def test_it_installs_counts_and_is_erased(rpm, tmp_path):
    need_root()
    said = labelled(run(ROOT / "tests/e2e/throwaway.sh", tmp_path, f"""
        rpm() {{ command rpm --dbpath /run/rpm --nodeps "$@" >&2; }}
        rpm --force-debian --install {rpm}
        /usr/bin/pmud 2>/run/log &
        until grep -qs '^pmud: ready' /run/log; do kill -0 $! || {{ cat /run/log >&2; exit 1; }}; sleep 0.05; done
        echo "@@user $(stat -c %U /proc/$!)"
        echo "@@status $(/usr/bin/pmctl status --json)"
        exec 3<>/dev/tcp/127.0.0.1/17680
        printf 'GET /metrics HTTP/1.0\\r\\n\\r\\n' >&3
        echo "@@metrics $(sed '1,/^\\r$/d' <&3)"
        kill $!
        wait $!
        rpm --force-debian --erase pmud
        echo "@@left $(ls -d /usr/bin/pm{{ud,ctl}} /etc/pmud /usr/share/pmud /etc/systemd/system/*/pmud* 2>/dev/null)"
    """, timeout=BUILD_TIMEOUT).stdout)
    assert (said["user"], said["left"]) == ("pmud", "")
    assert "page-faults" in [event["name"] for event in json.loads(said["status"])["events"]]
    assert Metrics(said["metrics"] + "\n").sum("pmu_events_total", event="page-faults") > 0
