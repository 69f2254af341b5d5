"""+= in the configuration, and `pmud --print-config`."""

import re

import pytest

from harness import ROOT, program, run


@pytest.fixture
def configured(tmp_path):
    """configured(main, *drop_ins) writes the files, and gives a function that runs pmud on them."""
    def write(main, *drop_ins):
        (tmp_path / "pmud.conf").write_text(main)
        (tmp_path / "pmud.conf.d").mkdir(exist_ok=True)
        for number, text in enumerate(drop_ins):
            (tmp_path / f"pmud.conf.d/{number}.conf").write_text(text)

        def pmud(*flags, status=0):
            result = run(program("pmud"), "-c", tmp_path / "pmud.conf", *flags, status=status)
            return (result.stderr if status else result.stdout).replace(f"{tmp_path}/", "")
        return pmud
    return write


def lines_of(printed, section, key):
    """[(operator, value, origin)]"""
    body = printed.partition(f"[{section}]\n")[2].partition("\n\n")[0]
    return re.findall(rf"^{key} (\+?=) (.*?) +# (.*)", body, re.MULTILINE)


def test_drop_ins_add_to_a_list_or_replace_it_and_each_value_has_its_origin(configured):
    pmud = configured("[daemon]\nevents = cs\ninterval = 1s\nmetrics = ipc",
                      "[daemon]\nevents += major-faults\nprofiles += software\nmetrics = l3-mpki",
                      "[daemon]\n\nevents += alignment-faults,\n  emulation-faults\ninterval = 2s")
    printed = pmud("--print-config", "--cpus", "0")
    assert lines_of(printed, "daemon", "events") == [
        ("=", "cs", "pmud.conf:2"), ("+=", "major-faults", "pmud.conf.d/0.conf:2"),
        ("+=", "alignment-faults,emulation-faults", "pmud.conf.d/1.conf:3")]
    assert lines_of(printed, "daemon", "profiles") == [("=", "default", "default"),
                                                       ("+=", "software", "pmud.conf.d/0.conf:3")]
    assert lines_of(printed, "daemon", "metrics") == [("=", "l3-mpki", "pmud.conf.d/0.conf:4")]
    assert lines_of(printed, "daemon", "interval") == [("=", "2s", "pmud.conf.d/1.conf:5")]
    assert lines_of(printed, "daemon", "cpus") == [("=", "0", "--cpus")]
    planned = set(re.findall(r"^  (\S+)", pmud("--check"), re.MULTILINE))
    assert {"cs", "major-faults", "alignment-faults", "emulation-faults", "minor-faults", "cycles"} <= planned


def test_what_is_printed_is_a_file_with_the_same_effect(configured):
    pmud = configured('[group pair]\nevents = cs\n[metric m]\nformula = "page-faults:u" / cs\nsummary = "a # b"\n'
                      "[daemon]\nlisten = none",
                      "[group pair]\nevents += page-faults:u\npinned = yes\n[daemon]\nlisten += 127.0.0.1:0\n"
                      "[cgroups]\nmatch += /none/*\nevents += major-faults")
    flags = ("-e", "minor-faults", "-e", "{cpu-clock,task-clock}")
    printed, plan = pmud("--print-config", *flags), pmud("--check", *flags)
    assert lines_of(printed, "daemon", "profiles") == [("=", "none", "-e")]
    assert "l3-misses" in plan and "major-faults" in plan, "+= keeps the default events of [cgroups]"

    again = configured(printed, "")
    assert again("--check") == plan
    assert re.sub(r" +# \S+$", "", again("--print-config"), flags=re.M) == re.sub(r" +# \S+$", "", printed, flags=re.M)


def test_the_shipped_file_shows_the_true_defaults(configured):
    shipped = (ROOT / "conf/pmud.conf").read_text().partition("# The rest are examples")[0]
    shown = set(re.findall(r"^#(\w+) *= (.*)", shipped, re.MULTILINE))
    assert len(shown) > 10
    assert shown <= set(re.findall(r"^(\w+) = (.*?) +# default", configured("")("--print-config"), re.MULTILINE))


def test_a_mistake_in_an_added_name_is_blamed_on_its_own_line(configured):
    pmud = configured("[daemon]\nprofiles += stals", "[daemon]\nprofiles += tlb")
    assert "pmud.conf:2: unknown profile 'stals'; did you mean 'stalls'?" in pmud("--check", status=2)


def test_only_a_list_can_be_added_to(configured):
    assert "pmud.conf:2: interval: " in configured("[daemon]\ninterval += 1s")("--print-config", status=2)
