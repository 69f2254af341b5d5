"""`make BPF=no`."""

import shutil

import pytest

from harness import BUILD, ROOT, Daemon, may_count, run
from harness.fleet import make_in


@pytest.mark.once
def test_it_links_no_libbpf_and_serves_cgroups_on_counters_of_their_own(tmp_path):
    # With this run's objects, only what differs is compiled.
    shutil.copytree(BUILD / "obj", tmp_path / "obj", ignore=shutil.ignore_patterns("tests", "clients"))
    for generated in BUILD.glob("*.inc"):
        shutil.copy2(generated, tmp_path)
    make_in(ROOT, f"BUILD={tmp_path}", "BPF=no", tmp_path / "pmud")
    assert "libbpf" not in run("ldd", tmp_path / "pmud").stdout
    if not may_count():
        pytest.skip("counting on all CPUs needs root")

    for config, mode in (("", "off"), ("[cgroups]\nmatch = services", "perf")):
        daemon = Daemon(config=config)
        daemon.command[0] = tmp_path / "pmud"
        with daemon:
            attribution = daemon.status()["attribution"]
            assert (attribution["mode"], attribution["reason"]) == (mode, "this pmud was built with BPF=no")
            assert "BPF=no" in daemon.log
