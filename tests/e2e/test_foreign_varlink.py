"""A Varlink client that we did not write: Debian's golang-github-varlink-go-dev."""

import json
import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, ROOT, run

GOPATH = Path("/usr/share/gocode")


def test_go_library_introspects_and_calls(pmud, tmp_path):
    if not shutil.which("go") or not (GOPATH / "src/github.com/varlink/go").exists():
        pytest.skip("golang-go or golang-github-varlink-go-dev is not installed")
    client = tmp_path / "client"
    run("go", "build", "-o", client, ROOT / "tests/e2e/varlink-client.go",
        env={"GO111MODULE": "off", "GOFLAGS": "", "GOPATH": GOPATH, "GOCACHE": BUILD / "go-cache"})
    daemon = pmud("-e", "page-faults", "--interval", "50ms")
    seen = json.loads(run(client, daemon.socket).stdout)

    interface = (ROOT / "common/protocol/io.pmud.varlink").read_text()
    assert seen["methods"] == {"io.pmud": re.findall(r"^method (\w+)", interface, re.MULTILINE),
                               "org.varlink.service": ["GetInfo", "GetInterfaceDescription"]}
    assert (seen["product"], seen["version"]) == ("pmud", seen["status"]["version"])
    assert seen["status"]["pid"] == daemon.pid
    assert seen["unknown method"] == "org.varlink.service.MethodNotFound"
    assert seen["unknown event"] == "io.pmud.NoSuchEvent"
    assert {piece["event"] for reply in seen["watched"] for piece in reply["slices"]} == {"page-faults"}
