"""The configuration file as people save it, mistakes in it, and its limits."""

import re
import resource

import pytest

from harness import ROOT, may_count, program, run

CLEAN = """\
[daemon]
interval = 250ms
profiles = software
events = cpu-clock, alignment-faults

[group pair]
events = page-faults:u, page-faults:k
pinned = yes

[metric user-share]
formula = "page-faults:u" / page-faults
"""
MEMORY_CAP = 256 << 20
IS_SANITIZED = b"__asan_init" in program("pmud").read_bytes()


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))


@pytest.fixture
def check(tmp_path):
    """Runs --check, under a memory cap unless the sanitizer's own address space rules that out."""
    def check(text, *flags, status=0):
        path = tmp_path / "pmud.conf"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        result = run(program("pmud"), "-c", path, "--check", *flags, status=status,
                     preexec_fn=None if IS_SANITIZED else cap_memory)
        return (result.stderr if status else result.stdout).replace(f"{tmp_path}/", "")
    return check


@pytest.mark.parametrize("saved", [
    CLEAN.replace("\n", "\r\n"),
    "\ufeff" + CLEAN,
    CLEAN.rstrip("\n"),
    re.sub(r"(?m)^\w+ =|\[(daemon|group|metric)", lambda word: word[0].upper(), CLEAN),
    re.sub(r"(?m)^(\w+ =)", r"    \1", CLEAN),
    re.sub(r"(?m)^", "\t", CLEAN),
    re.sub(r"(?m)(.)$", r"\1  # as agreed", CLEAN),
    re.sub(r"(?m)(.)$", r"\1 ; as agreed", CLEAN),
    CLEAN.replace("cpu-clock, ", "cpu-clock," + " " * 5000),
    CLEAN.replace("cpu-clock, ", "cpu-clock,\n    "),
    CLEAN.replace("250ms", '"250ms"').replace("= yes", "=True"),
], ids=["CRLF", "BOM", "no last newline", "capitals", "indented keys", "all indented", "# comments", "; comments",
        "long line", "continued line", "quotes"])
def test_a_file_as_people_save_it_reads_like_a_clean_one(check, saved):
    plan = check(CLEAN)
    assert "interval: 250ms" in plan and "alignment-faults" in plan
    # Without privilege, the plan has no groups that could be pinned or give a metric.
    assert not may_count() or ("pinned" in plan and "user-share" in plan)
    assert check(saved) == plan


@pytest.mark.parametrize("text, message", [
    ("[daemon]\n\nintervall = 1s", r"pmud\.conf:3: .*'intervall'.*did you mean 'interval'"),
    ("[deamon]\ninterval = 1s", r"pmud\.conf:1: .*deamon.*did you mean '\[?daemon"),
    ("interval = 1s", r"pmud\.conf:1: .*\[daemon\]"),
    ("[daemon]\ninterval = 5ms", r"pmud\.conf:2: .*between 10ms and 1m"),
    ("[daemon]\ninterval = 100", r"pmud\.conf:2: .*unit"),
    ("[daemon]\ninterval 1s", r"pmud\.conf:2: "),
    ("[daemon]\nprofiles = cahce", r"pmud\.conf:2: .*did you mean 'cache'"),
    ("[daemon]\nevents = page-fault", r"pmud\.conf:2: .*did you mean 'page-faults'"),
    ("[daemon]\nmetrics = l3-mkpi", r"pmud\.conf:2: .*did you mean 'l3-mpki'"),
    ("[daemon]\ncpus = 3-1", r"pmud\.conf:2: "),
    ("[daemon]\ncpus = 8000", r"pmud\.conf:2: none of these CPUs is online"),
    ("[daemon]\nlisten = 17680", r"pmud\.conf:2: .*HOST:PORT"),
    ("[group a]\npinned = yes", r"pmud\.conf:1: .*no 'events'"),
    ("[group a]\nevents = cycles\n[group a]\nevents = branches", r"pmud\.conf:3: .*already at pmud\.conf:1"),
    ("[metric a]\nformula = page-faults /", r"pmud\.conf:2: "),
    ("[metric a]\nformula = page-faults-minor-faults", r"pmud\.conf:\d: unknown event 'page-faults-minor-faults'"),
    ("[metric page-faults]\nformula = minor-faults", r"pmud\.conf:1: .*name of an event"),
    ("[cgroups]\nmatch = /sys/fs/cgroup/a", r"pmud\.conf:2: .*from the cgroup root"),
    ("[daemon]\nevents = \x1b[2Jx", r"pmud\.conf:2: "),
    (CLEAN.encode("utf-16"), r"pmud\.conf.*UTF-8"),
])
def test_a_mistake_is_named_with_its_place(check, text, message):
    said = check(text, status=2)
    assert re.search(message, said) and said.count("\n") == 1 and "\x1b" not in said


def many(template, count):
    return "".join(template.format(index) for index in range(count))


@pytest.mark.parametrize("make, limit", [
    (lambda count: "#" * (count - 1) + "\n", 1 << 20),
    (lambda count: "[daemon]\nprofiles = none\n" + many("events = software/config=2,name=e{}/\n", count), 256),
    (lambda count: many("[group g{}]\nevents = page-faults\n", count), 64),
    (lambda count: "[group g]\n" + many("events = software/config=2,name=e{}/\n", count), 63),
    (lambda count: "[daemon]\nprofiles = none\n" + many("[metric m{}]\nformula = page-faults\n", count), 128),
    (lambda count: f"[metric m]\nformula = {'(' * (count - 1)}page-faults{')' * (count - 1)}", 32),
], ids=["bytes", "events", "groups", "members", "metrics", "formula depth"])
def test_each_limit_holds_what_it_says_and_refuses_more(check, make, limit):
    assert "valid" in check(make(limit))
    for count in limit + 2, min(20 * limit, 2 << 20):
        assert re.search(rf"limit of ({limit}\b|1 MiB)", check(make(count), status=2))


def test_an_endless_file_is_refused():
    assert "limit" in run(program("pmud"), "-c", "/dev/zero", "--check", status=2).stderr


def test_drop_ins_follow_the_file_and_flags_follow_both(check, tmp_path):
    (tmp_path / "pmud.conf.d").mkdir()
    for name, interval in ("10-a.conf", "1s"), ("20-b.conf", "2s"), ("30-c.conf.bak", "3s"):
        (tmp_path / "pmud.conf.d" / name).write_text(f"[daemon]\ninterval = {interval}\n")
    assert "interval: 2s" in check(CLEAN)
    assert "interval: 4s" in check(CLEAN, "--interval", "4s")
    plan = check(CLEAN, "-e", "task-clock")
    assert "task-clock" in plan and "group pair" in plan and "cpu-migrations" not in plan


def test_the_shipped_file_shows_the_defaults(check):
    shipped = (ROOT / "conf/pmud.conf").read_text()
    defaults = re.sub(r"(?m)^#(\w+ +=)", r"\1", shipped.partition("# The rest are examples")[0])
    assert "history_minutes" in defaults and check(defaults) == check(shipped) == check("")


@pytest.mark.parametrize("arguments, message", [
    (["--intervall", "1s"], "did you mean '--interval'"),
    (["--interval"], "needs a value"),
    (["--interval", "2m"], "between 10ms and 1m"),
    (["-c", "/nonexistent/pmud.conf"], "/nonexistent/pmud.conf"),
    (["-e", "{cycles"], "}"),
    (["cycles"], "unexpected argument"),
])
def test_a_mistake_in_the_flags_exits_2(arguments, message):
    assert message in run(program("pmud"), "-c", "/dev/null", "--check", *arguments, status=2).stderr
