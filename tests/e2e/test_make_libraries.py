"""What `make` and `make deps` say and do where a library is missing."""

import os
import shutil

import pytest

from harness import ROOT, run
from harness.fleet import make_in

pytestmark = pytest.mark.once


def write_command(folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)


def test_make_names_each_missing_or_old_library_and_its_packages(tmp_path):
    (tmp_path / "libmicrohttpd.pc").write_text("Name: libmicrohttpd\nDescription: old\nVersion: 0.9.59\n")
    said = make_in(ROOT, f"BUILD={tmp_path}/build", env={"PKG_CONFIG_LIBDIR": tmp_path}, status=2).stderr
    assert "libmicrohttpd is version 0.9.59, but 0.9.71 or later is needed" in said
    assert "jansson is missing. Its package is libjansson-dev for apt, jansson-devel for dnf." in said
    assert "libpfm" not in said and "error:" not in said


def test_a_library_without_pkg_config_is_found_by_linking(tmp_path):
    script = shutil.copy(ROOT / "make/library.sh", tmp_path)
    (tmp_path / "libraries").write_text("pmud -lm - a b\nbpf -lnothing - nothing-dev nothing-devel\n")
    said = run(script, "check", status=1).stderr
    assert said.startswith("libnothing is missing. Its package is nothing-dev") and "make BPF=no" in said
    run(script, "check", env={"BPF": "no"})


@pytest.fixture
def deps_with_dnf(tmp_path):
    """Stand-ins for dnf, which only says how it was called, and for an rpm that lacks only jansson and rpm-build."""
    write_command(tmp_path, "rpm", 'case "$*" in *jansson-devel | *rpm-build) exit 1 ;; esac')
    write_command(tmp_path, "dnf", 'echo "dnf $*"; exit ${DNF_STATUS:-0}')
    write_command(tmp_path, "sudo", '"$@"')
    return lambda *sets, status=0, **env: run(ROOT / "make/deps.sh", *sets, status=status,
                                              env={"PATH": f"{tmp_path}:{os.environ['PATH']}", **env})


def test_deps_asks_dnf_for_just_what_is_missing(deps_with_dnf):
    call = deps_with_dnf("build", "rpm").stdout.splitlines()[-1]
    assert call.startswith("dnf install -y") and call.endswith("False jansson-devel rpm-build")
    assert "CRB and EPEL" in deps_with_dnf("build", status=1, DNF_STATUS=1).stderr
    assert "known for Debian only" in deps_with_dnf("lint", status=1).stderr
