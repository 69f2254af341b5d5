"""A history file of each format opens whole, as a saved file and as a daemon's own."""

import json
import shutil
from pathlib import Path

import pytest

from harness import machines
from harness.archive import FILE_NAME, SavedFile, cells, timeline
from harness.attribution import counts, whole

FORMAT_1 = Path(__file__).parent / "history/format-1.sqlite"
# Its first run has a burst and a pause of 3 s, and also counts msr/tsc/. The second begins two minutes later.
STARTED_US, BURST_US, STOPPED_US, ENDED_US = 1748865600012300, 1748865670062300, 1748865725362300, 1748865865362300
WEB, JOB = "/system.slice/web.service", "/system.slice/job.service"


@pytest.fixture(params=["saved", "history_dir"])
def source(request, sim, tmp_path):
    if request.param == "saved":
        return SavedFile(FORMAT_1)
    shutil.copy(FORMAT_1, tmp_path / FILE_NAME)
    daemon = sim(machines.skylake(cores=2), "--history-dir", tmp_path, config="[daemon]\nprofiles = default, power\n",
                 before=[["step_wall", 3600 * 10**9]])
    daemon.advance(10)
    assert daemon.status()["history"]["disk"]["problem"] is None
    return daemon


def test_format_1(source):
    pieces = timeline(source, "l3-misses", end_us=ENDED_US)
    assert (pieces[0][0], pieces[-1][1]) == (STARTED_US, ENDED_US)
    assert {gap for *_, gap in pieces} == {None, "paused", "down"}
    assert (STOPPED_US, STOPPED_US + 120 * 10**6, None, "down") in pieces
    assert max(pieces, key=lambda piece: piece[2] or 0)[:3] == \
        (BURST_US + 37_700, BURST_US + 137_700, pytest.approx(4.11e8, rel=2e-3))

    minute = {"start_us": STARTED_US, "end_us": STARTED_US - 12_300 + 60 * 10**6}
    answer = cells(source, events=["ipc", "package-watts", "msr/tsc/", "l3-misses"], by="machine",
                   step_us=60 * 10**6, peaks=True, **minute)
    found = {key[0]: cell for key, cell in answer.items()}
    assert [found["ipc"]["values"], found["ipc"]["lows"], found["package-watts"]["values"],
            found["l3-misses"]["peaks"]] == pytest.approx([1.46, 1.46, 165, 11.5e6], rel=5e-3)
    assert found["msr/tsc/"]["values"] > 1e9 and len(whole(source, "cycles", "cpu", **minute)) == 4

    assert whole(source, "l3-misses", **minute)[WEB]["value"] == pytest.approx(4e6, rel=1e-3)
    assert whole(source, "l3-misses", "pod", **minute)["payments/api-7d9f"]["value"] == pytest.approx(2e6, rel=1e-3)
    for by, name in ("cgroup", JOB), ("process", "tar:4711"):
        assert counts(source, "l3-misses", by, end_us=STOPPED_US)[name] == pytest.approx(1.2e8, rel=1e-3)

    burst, = json.loads(source.pmctl("why", "--since", "2h", "--json").stdout)["findings"]
    assert (burst["causes"][0]["process"], burst["hotspots"]["functions"][0]["name"]) == ("tar:4711", "made_up")
