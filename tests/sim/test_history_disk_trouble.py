"""No trouble with the disk loses what was committed, or stops the counting."""

import errno
import os
import shutil

import pytest

from harness import machines
from harness.archive import FILE_NAME, disk_command, kill, restart, select, set_disk, start_again, timeline
from harness.incident import service
from harness.simulator import DaemonEnded
from harness.varlink import VarlinkError

SHORT_MEMORY = "[daemon]\nhistory_samples = 10s\nhistory_seconds = 2m\nhistory_minutes = 5m\n"


@pytest.fixture
def daemon(sim, tmp_path):
    started = sim(machines.skylake(), "--history-dir", tmp_path / "history", config=SHORT_MEMORY,
                  cgroups={"/system.slice/web.service": service([0, 1], 4e6)})
    started.file = tmp_path / "history" / FILE_NAME
    return started


def problem(daemon):
    status = daemon.status()
    text = status["history"]["disk"]["problem"]
    assert text is None or (text in status["notices"] and text in daemon.log)
    return text


def assert_counts(daemon):
    start_us, before = daemon.wall_us(), daemon.truth("cycles")
    daemon.advance(8)
    (_, _, rate, gap), = timeline(daemon, "cycles", start_us=start_us + 200_000, step_us=10**16)
    assert (rate, gap, daemon.status()["cost"]["missed_ticks"]) == \
        (pytest.approx((daemon.truth("cycles") - before) / 8, rel=1e-3), None, 0)


def measured_seconds(daemon, **query):
    return sum(end - start for start, end, value, _ in timeline(daemon, "cycles", **query) if value) / 1e6


def set_aside(daemon):
    return [path for path in daemon.file.parent.iterdir() if ".damaged-" in path.name and "journal" not in path.name]


def test_a_kill_at_each_write_in_turn(daemon, tmp_path):
    """The commits have a new run, seconds, a minute, and the facts."""
    daemon.advance(55)
    stopped_us = daemon.wall_us()
    daemon.stop()
    shutil.copy(daemon.file, tmp_path / "before")
    start_again(daemon, stopped_us + 10**6)
    daemon.advance(15)
    operations = set_disk(daemon)["operations"]
    kill(daemon)
    assert operations > 30

    kept = []
    for number in range(1, operations + 1):
        shutil.copyfile(tmp_path / "before", daemon.file)
        daemon.file.with_name(FILE_NAME + "-journal").unlink(missing_ok=True)
        start_again(daemon, stopped_us + 10**6, disk_command(kill_in=number))
        with pytest.raises(DaemonEnded):
            daemon.advance(15)
        daemon.wait()
        start_again(daemon, stopped_us + 10**8)
        daemon.advance(0.5)
        assert problem(daemon) is None and measured_seconds(daemon, end_us=stopped_us) == pytest.approx(55)
        kept.append(round(measured_seconds(daemon, start_us=stopped_us, end_us=stopped_us + 10**8)))
        kill(daemon)
        assert select(daemon.file, "PRAGMA integrity_check") == [("ok",)]
    assert kept == sorted(kept) and len(set(kept)) == 3, "none of the two commits, the first, or both"


def test_a_kill_while_the_file_is_made(daemon):
    operations = set_disk(daemon)["operations"]
    now_us = daemon.wall_us()
    kill(daemon)
    for number in range(1, operations + 1):
        for path in daemon.file.parent.iterdir():
            path.unlink()
        daemon.before = [disk_command(kill_in=number)]
        daemon.spawn()
        daemon.wait()
        start_again(daemon, now_us)
        daemon.advance(9)
        assert problem(daemon) is None and daemon.status()["history"]["disk"]["oldest_us"]
        kill(daemon)


@pytest.mark.parametrize("error", [errno.ENOSPC, errno.EROFS, errno.EIO], ids=errno.errorcode.get)
def test_a_disk_that_fails_for_a_while_loses_nothing(daemon, error):
    daemon.advance(400)
    set_disk(daemon, error=error)
    daemon.advance(500)
    assert problem(daemon).startswith(f"cannot write {daemon.file}") and os.strerror(error) in problem(daemon)
    assert daemon.log.count("cannot write") == 1 and daemon.scrape().value("pmud_history_disk_problem") == 1
    assert_counts(daemon)
    assert measured_seconds(daemon, end_us=daemon.status()["started_us"] + 300 * 10**6) == pytest.approx(300, abs=0.5)
    set_disk(daemon)
    daemon.advance(20)
    assert problem(daemon) is None and daemon.scrape().value("pmud_history_disk_problem") == 0
    assert daemon.scrape().value("pmud_history_disk_bytes") == pytest.approx(daemon.file.stat().st_size, rel=0.02)
    restart(daemon)
    assert measured_seconds(daemon) == pytest.approx(928) and not set_aside(daemon)


def test_a_disk_that_is_full_from_the_start_still_gives_its_history(daemon):
    daemon.advance(100)
    stopped_us = daemon.wall_us()
    daemon.stop()
    start_again(daemon, stopped_us, disk_command(error=errno.ENOSPC))
    daemon.advance(10)
    assert "No space left" in problem(daemon) and measured_seconds(daemon) == pytest.approx(110, abs=0.2)


def test_a_slow_disk_holds_up_no_tick(daemon):
    daemon.advance(20)
    set_disk(daemon, sync=8)
    daemon.advance(10)
    set_disk(daemon)
    assert "is slow" in daemon.log
    assert_counts(daemon)
    ran_for = (daemon.wall_us() - daemon.status()["started_us"]) / 1e6
    restart(daemon)
    assert problem(daemon) is None and measured_seconds(daemon) == pytest.approx(ran_for, abs=0.01)


@pytest.mark.parametrize("share", [0.999, 0.7, 0.001])
def test_a_file_that_was_cut_short_is_set_aside_and_what_is_left_is_kept(daemon, share):
    daemon.advance(600)
    stopped_us = daemon.wall_us()
    daemon.stop()
    contents = daemon.file.read_bytes()
    contents = contents[:int(len(contents) * share) // 512 * 512 or 50]
    daemon.file.write_bytes(contents)
    start_again(daemon, stopped_us + 10**6)
    assert [path.read_bytes() for path in set_aside(daemon)] == [contents]
    assert "was damaged, and is set aside as " + set_aside(daemon)[0].name in problem(daemon)
    assert_counts(daemon)
    assert measured_seconds(daemon, end_us=stopped_us) >= 600 * share - 100
    restart(daemon)
    assert problem(daemon) is None and measured_seconds(daemon, start_us=stopped_us) == pytest.approx(8)


def test_a_damaged_block_is_found_by_a_query_and_costs_only_itself(daemon):
    daemon.advance(50)
    restart(daemon)
    select(daemon.file, "UPDATE blocks SET data = substr(data, 1, 100) || x'00ff' || substr(data, 103) WHERE id = 3")
    daemon.advance(1)
    with pytest.raises(VarlinkError, match="HistoryUnreadable.*checksum"):
        timeline(daemon, "cycles")
    daemon.advance(2)
    assert len(set_aside(daemon)) == 1 and "what could be read of it is kept" in problem(daemon)
    assert [(end - start, value) for start, end, value, gap in timeline(daemon, "cycles") if gap == "dropped"] == \
        [(6_000_000, None)]
    assert measured_seconds(daemon) == pytest.approx(53 - 6, abs=0.2)


def test_a_newer_format_is_refused_by_name_and_left_alone(daemon):
    daemon.advance(10)
    daemon.stop()
    select(daemon.file, "PRAGMA user_version = 2")
    contents = daemon.file.read_bytes()
    daemon.start()
    assert_counts(daemon)
    assert "it has format 2, from a later release" in problem(daemon) and "up to format 1" in problem(daemon)
    daemon.stop()
    assert [path.read_bytes() for path in daemon.file.parent.iterdir()] == [contents]


def test_a_second_daemon_waits_for_the_directory(sim, daemon):
    daemon.advance(10)
    second = sim(machines.skylake(), "--history-dir", daemon.file.parent, before=[["step_wall", 20 * 10**9]])
    assert "another pmud" in problem(second)
    assert_counts(second)
    daemon.stop()
    second.advance(12)
    assert problem(second) is None and measured_seconds(second) == pytest.approx(30, abs=0.2)


def test_a_directory_that_cannot_be_had_is_a_notice(sim, tmp_path):
    daemon = sim(machines.skylake(), "--history-dir", tmp_path / "no" / "such")
    assert "cannot make its directory: No such file or directory" in problem(daemon)
    assert_counts(daemon)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a directory away")
def test_root_does_not_give_away_a_directory_with_other_files(sim, tmp_path):
    (tmp_path / "precious").write_text("")
    daemon = sim(machines.skylake(), "--history-dir", tmp_path)
    assert "Permission denied" in problem(daemon) and tmp_path.stat().st_uid == 0
