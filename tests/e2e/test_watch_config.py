"""`pmud --watch-config`, with files that change as the kubelet changes a ConfigMap's."""

import itertools
import time

import pytest

from harness import wait_for

VERSIONS = itertools.count()


def publish(daemon, text):
    """Only the link `..data` changes, to a new folder."""
    folder = daemon.write_file(f"..{next(VERSIONS)}/pmud.conf.d/own.conf", text).parent.parent
    (daemon.directory / "..new").symlink_to(folder.name)
    (daemon.directory / "..new").replace(daemon.directory / "..data")
    if not (daemon.directory / "pmud.conf.d").is_symlink():
        (daemon.directory / "pmud.conf.d").symlink_to("..data/pmud.conf.d")


def counts(daemon, event):
    return event in daemon.scrape().by("event", "pmu_event_up")


@pytest.mark.once
def test_each_change_is_loaded_once_and_a_bad_one_is_survived(pmud):
    daemon = pmud("--watch-config")
    unwatched = pmud()
    for each in (daemon, unwatched):
        publish(each, "[daemon]\nevents = minor-faults\n")
    wait_for(lambda: counts(daemon, "minor-faults"), lambda: daemon.log)

    publish(daemon, "nonsense\n")
    wait_for(lambda: daemon.scrape().value("pmud_config_last_reload_successful") == 0, lambda: daemon.log)
    assert counts(daemon, "minor-faults")
    # Long enough for it to try the same files again, which it must not.
    time.sleep(2.5)

    publish(daemon, "[daemon]\nevents = major-faults\n")
    wait_for(lambda: counts(daemon, "major-faults"), lambda: daemon.log)
    assert (daemon.log.count("reloaded"), daemon.log.count("the reload failed")) == (2, 1)
    assert not counts(unwatched, "minor-faults")
