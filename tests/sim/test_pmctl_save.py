"""pmctl save, and pmctl --file on good files and bad ones."""

import gzip
import json
import os
import shutil
import subprocess

import pytest

from harness import machines, program, run
from harness.archive import SavedFile, restart, select, timeline
from harness.incident import stage_incident
from harness.readings import HOSTILE_CGROUP
from harness.report import embedded_data
from harness.terminal import Terminal

UTC = {"TZ": "UTC"}


@pytest.fixture
def incident(sim, tmp_path):
    staged = stage_incident(sim, machines.sapphire_rapids(), 5, before=130, after=130)
    staged.daemon.pmctl("save", "-o", tmp_path / "saved")
    staged.saved = SavedFile(tmp_path / "saved")
    return staged


def test_each_view_reads_a_file_with_no_daemon(incident, tmp_path):
    daemon, saved = incident.daemon, incident.saved
    findings = json.loads(daemon.pmctl("why", "--json").stdout)["findings"]
    daemon.stop()
    assert findings and json.loads(saved.pmctl("why", "--json").stdout)["findings"] == findings
    assert f"Next: pmctl --file {saved.path} " in saved.pmctl("why").stdout
    assert "backup.service" in saved.pmctl("history", "--bursts").stdout
    assert "postgres.service" in saved.pmctl("diff", "--at", "2m", "--window", "1m").stdout
    assert "up to 2025-06-02 12:04:20 UTC" in saved.pmctl("status", env=UTC).stdout
    assert "backup.service" in json.dumps(embedded_data(saved.pmctl("report", "-o", "-").stdout))
    with Terminal(program("pmctl"), "top", "--file", saved.path, "--view", "services") as terminal:
        terminal.expect("FILE to 2025-06-02 12:04:20 UTC", r"postgres\.service", absent=["LIVE"])
        terminal.press("f")
        terminal.expect("a file cannot be sampled")
        terminal.press("4")
        terminal.expect(r"backup\.service")
        terminal.press("q")
        assert terminal.wait() == 0


def test_a_range_grows_to_whole_minutes_and_can_be_saved_from_a_file(incident, tmp_path):
    for name, source in (("direct", incident.daemon), ("second-hand", incident.saved)):
        source.pmctl("save", "-o", tmp_path / name, "--since", "12:01:30", "--until", "12:01:40", env=UTC)
        part = SavedFile(tmp_path / name)
        pieces = timeline(part, "cycles")
        assert [(start // 10**6 % 3600, end - start) for start, end, _, _ in pieces] == \
            [(60 + each, 10**6) for each in range(60)]
        assert part.call("Incidents")["incidents"] == []


def test_it_writes_to_a_pipe_and_leaves_nothing_behind(incident, tmp_path):
    command = [program("pmctl"), "--socket", incident.daemon.socket, "save", "-o", "/dev/stdout"]
    piped = subprocess.run(command, capture_output=True, check=True, env={**os.environ, "TMPDIR": str(tmp_path)}).stdout
    assert os.listdir(tmp_path) == ["saved"]
    (tmp_path / "piped").write_bytes(piped)
    assert timeline(SavedFile(tmp_path / "piped"), "cycles") == timeline(incident.saved, "cycles")


def test_a_failure_keeps_the_earlier_file(sim, tmp_path):
    daemon = sim(machines.skylake(), "--history-dir", tmp_path / "history")
    daemon.advance(10)
    restart(daemon, down=600)
    (tmp_path / "saved").write_text("earlier")
    said = daemon.pmctl("save", "-o", tmp_path / "saved", "--since", "5m", "--until", "3m", status=1).stderr
    assert "nothing was counted from" in said and (tmp_path / "saved").read_text() == "earlier"
    assert "No such file or directory" in daemon.pmctl("save", "-o", tmp_path / "no/such", status=1).stderr
    assert "-o FILE" in daemon.pmctl("save", status=2).stderr


def test_names_stay_text(sim, tmp_path):
    daemon = sim(machines.skylake(), cgroups={HOSTILE_CGROUP: {"cpus": [0], "share": 0.5}})
    daemon.advance(5)
    daemon.pmctl("save", "-o", tmp_path / "saved")
    ids = [[row["id"] for row in json.loads(source.pmctl("history", "--by", "cgroup", "--json").stdout)[0]["rows"]]
           for source in (daemon, SavedFile(tmp_path / "saved"))]
    assert ids[0] == ids[1] and any(r"\x1b" in each for each in ids[0])


def change_blocks(path, change):
    for number, data in select(path, "SELECT id, data FROM blocks WHERE tier = 2"):
        select(path, "UPDATE blocks SET data = ? WHERE id = ?", gzip.compress(change(gzip.decompress(data))), number)


def run_sql(statement):
    return lambda path: select(path, statement)


def set_status(field, value):
    return run_sql(f"UPDATE facts SET json = json_set(json, '$.{field}', {value}) WHERE name = 'status'")


BAD_FILES = [
    (lambda path: path.unlink(), "No such file or directory"),
    (lambda path: (path.unlink(), os.mkfifo(path)), "not a regular file"),
    (lambda path: path.write_bytes(b""), "not a history file"),
    (lambda path: path.write_text("time,cpu,event\n" * 100), "not a history file"),
    (lambda path: path.write_bytes(path.read_bytes()[:-100]), "damaged or cut short"),
    (run_sql("PRAGMA application_id = 7"), "not a history file"),
    (run_sql("PRAGMA user_version = 3"), "it has format 3, from a later release"),
    (run_sql("CREATE VIEW more AS SELECT 1"), "its tables are not those of format 1"),
    (run_sql("DELETE FROM blocks"), "it holds no history"),
    (run_sql("UPDATE runs SET began_ns = 9e18"), "a run has an impossible time"),
    (run_sql("UPDATE blocks SET start_ns = end_ns"), "a block has an impossible time"),
    (run_sql("UPDATE blocks SET end_ns = end_ns + 1"), "rows that do not fill its time"),
    (run_sql("UPDATE blocks SET data = substr(data, 2)"), "fails its checksum"),
    (run_sql("UPDATE blocks SET data = x'1f8bffffffff'"), "impossible size"),
    (lambda path: change_blocks(path, lambda raw: raw.replace(b"nginx", b"\x1b[2J!")), "not printable text"),
    (lambda path: change_blocks(path, lambda raw: raw[:-1]), "parts that do not add up"),
    (run_sql("UPDATE incidents SET json = json_set(json, '$.kind', 5)"), "'kind'"),
    (run_sql("UPDATE facts SET json = '{'"), "should be JSON"),
    (run_sql("UPDATE facts SET json = '[{}]' WHERE name = 'measures'"), "entry 1 of its events and metrics"),
    (set_status("machine.hostname", "char(27)"), "description of the machine"),
    (set_status("cpus[0].cpu", 1 << 20), "description of the machine"),
    (set_status("interval_us", 0), "description of the machine"),
]


def test_a_bad_file_gets_its_name_and_the_cause(incident, tmp_path):
    for number, (spoil, cause) in enumerate(BAD_FILES):
        path = shutil.copy(incident.saved.path, tmp_path / f"bad-{number}")
        spoil(path)
        said = SavedFile(path).pmctl("history", "--by", "cgroup", "--step", "1m", status=1).stderr
        assert said.startswith(f"pmctl: cannot read {path}: ") and cause in said, (number, said)


def test_what_needs_a_daemon_says_so(pmctl, tmp_path):
    assert "stat does not work on a file" in pmctl("--file", "x", "stat", status=2).stderr
    assert "--file does not go with --socket" in pmctl("--file", "x", "--socket", "y", "why", status=2).stderr
    alone = shutil.copy(program("pmctl"), tmp_path)
    assert "needs the program pmud beside pmctl" in run(alone, "--file", "x", "why", status=1).stderr
