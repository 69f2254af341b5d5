"""pmctl hotspots gives the right function, or none, for programs whose page faults are known."""

import collections
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import run, wait_for
from harness.hotspots import Hotspots, Load, build, inside, own_cgroup, path_of, shares

TWO_POINTS = 0.02
OTHER_NAMES = ("-Dtouch_most=wrong_most", "-Dtouch_some=wrong_some")


@pytest.fixture
def cgroup(cleanup):
    return cleanup.enter_context(own_cgroup(f"pmud-test-names-{os.getpid()}"))


@pytest.fixture
def sampling(cgroup, cleanup):
    return lambda *arguments, period=23: cleanup.enter_context(
        Hotspots("-e", "page-faults", "--cgroup", path_of(cgroup), "--period", period, *arguments))


@pytest.fixture
def load(cgroup, cleanup):
    return lambda *command: cleanup.enter_context(Load(*inside(cgroup, *command)))


def in_own_tmpfs(folder, source, *command):
    """As in a container: `folder` holds a copy of `source`, and only this process can see it."""
    return ["unshare", "--mount", "sh", "-c",
            f'mount -t tmpfs none {folder} && cp {source} {folder}/split && exec "$@"', "sh", *command]


def symbols_of(path):
    rows = re.findall(r"^(\w+) (\w+) [tT] (\S+)", run("nm", "-S", path).stdout, re.MULTILINE)
    return {name: range(int(start, 16), int(start, 16) + int(size, 16)) for start, size, name in rows}


def shares_by_perf(data, binary):
    """perf has only addresses for a file that has gone, so those are looked up here."""
    symbols, counts = symbols_of(binary), collections.Counter()
    for line in run("perf", "script", "-i", data, "-F", "ip,sym").stdout.splitlines():
        address, name = line.split(None, 1)
        counts[next((own for own, span in symbols.items() if int(address, 16) in span), name)] += 1
    return {name: count / counts.total() for name, count in counts.items()}


def run_until_opened(load, path, *runs):
    """Lets an endless load run until its file has been found, and the samples are enough."""
    load.begin()
    wait_for(lambda: all(each.has_opened(path) for each in runs), "the file to be opened")
    wait_for(lambda: int(Path(f"/proc/{load.pid}/stat").read_text().split()[9]) > 50_000, "enough faults")
    os.kill(load.pid, 9)
    load.process.wait()


@pytest.mark.parametrize("setting", ["plain", "mount namespace", "deleted"])
def test_a_known_split_is_found_and_agrees_with_perf(setting, tmp_path, cgroup, sampling, cleanup):
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    original, folder = build("split", tmp_path / "original", "-no-pie"), tmp_path / "bin"
    folder.mkdir()
    command = [shutil.copy(original, folder / "split"), 0]
    if setting == "mount namespace":
        build("split", folder / "split", "-no-pie", *OTHER_NAMES)
        command = in_own_tmpfs(folder, original, *command)
    load = cleanup.enter_context(Load("perf", "record", "-q", "-B", "-N", "--no-bpf-event", "-e", "page-faults",
                                      "-c", 23, "-o", tmp_path / "perf.data", "--", *inside(cgroup, *command)))
    if setting == "deleted":
        (folder / "split").unlink()
    hotspots = sampling("--json")
    run_until_opened(load, folder / "split", hotspots)
    result = hotspots.result()

    [kernel_function] = [name for name, share in shares(result, "[kernel]").items() if share > TWO_POINTS]
    ours, perfs = shares(result), shares_by_perf(tmp_path / "perf.data", original)
    print({name: (ours[name], perfs[name]) for name in ("touch_most", "touch_some", kernel_function)})
    for name, truth in {"touch_most": 0.6, "touch_some": 0.2, kernel_function: 0.2}.items():
        assert ours[name] == pytest.approx(truth, abs=TWO_POINTS)
        assert ours[name] == pytest.approx(perfs[name], abs=TWO_POINTS)
    assert result["event"] == "page-faults" and result["precise"] and result["samples"] > 1000
    assert {key: result["functions"][0][key] for key in ("name", "object", "process")} == \
        {"name": "touch_most", "object": str(folder / "split"), "process": f"split:{load.pid}"}


def test_programs_that_end_before_their_samples_are_read_make_one_row(tmp_path, cgroup, sampling):
    split = build("split", tmp_path / "split")
    hotspots = sampling("--json")
    with hotspots.stopped():
        run(*inside(cgroup, "sh", "-c", f"for i in $(seq 30); do {split} 2; done"))
    result = hotspots.result()
    assert result["functions"][0]["name"] == "touch_most" and result["functions"][0]["processes"] == 30
    assert shares(result)["touch_most"] == pytest.approx(3 * shares(result)["touch_some"], rel=0.15)


def test_short_programs_in_a_container_are_found_through_their_parent(tmp_path, sampling, load):
    original, folder = build("split", tmp_path / "original"), tmp_path / "bin"
    folder.mkdir()
    build("split", folder / "split", *OTHER_NAMES)
    shell = load(*in_own_tmpfs(folder, original, "sh", "-c", f"echo $$; read x; {folder}/split 20 </dev/null; read x"))
    hotspots = sampling("--json")
    with hotspots.stopped():
        shell.begin()
        child = int(shell.process.stdout.readline())
        wait_for(lambda: not Path(f"/proc/{child}").exists(), "its end")
    assert hotspots.result()["functions"][0]["name"] == "touch_most"


@pytest.mark.parametrize("how", ["rm split; cp other split", "cp other split"])
def test_another_build_at_the_same_path_lends_no_names(how, tmp_path, cgroup, sampling):
    build("split", tmp_path / "split")
    build("split", tmp_path / "other", *OTHER_NAMES)
    hotspots = sampling("--json")
    with hotspots.stopped():
        run(*inside(cgroup, tmp_path / "split", 40))
        run("sh", "-c", f"sleep 0.02; {how}", cwd=tmp_path)
    result = hotspots.result()
    assert re.fullmatch(r"\(offset 0x\w+\)", result["functions"][0]["name"]) and "wrong" not in str(shares(result))
    assert any("deleted or replaced" in note for note in result["notes"])


def test_a_file_that_is_overwritten_after_it_was_opened_lends_no_names(tmp_path, sampling, load):
    split, other = build("split", tmp_path / "split"), build("split", tmp_path / "other", *OTHER_NAMES)
    running, hotspots = load(split, 0), sampling("--json")
    run_until_opened(running, split, hotspots)
    shutil.copyfile(other, split)
    result = hotspots.result()
    assert not result["functions"][0]["named"] and any("overwritten" in note for note in result["notes"])


def test_samples_from_before_an_exec_are_not_named_from_the_new_program(tmp_path, sampling, load):
    """Both are at the same addresses, and the first is never seen in /proc."""
    first = build("split", tmp_path / "first", "-no-pie", f'-DTHEN="{tmp_path}/second"')
    build("split", tmp_path / "second", "-no-pie", *OTHER_NAMES)
    running, hotspots = load(first, 40), sampling("--json")
    with hotspots.stopped():
        running.begin()
        assert int(running.process.stdout.readline()) == running.pid
    found = shares(hotspots.result())
    assert "wrong_most" not in found and found["(unknown)"] > 0.7


def test_cpp_and_rust_are_demangled_and_any_name_stays_text(tmp_path, sampling, load):
    split = build("split", tmp_path / "split")
    run("objcopy", split, "--redefine-sym", "touch_most=_ZN5index7Builder7rebuildIiEEvRKT_",
        "--redefine-sym", "touch_some=_RNvNtCs1234_4shop4cart5total",
        "--redefine-sym", "run_round=_ZN4shop13Cart$LT$T$GT$3add17h0123456789abcdefE",
        "--redefine-sym", os.fsdecode(b"main=a;b\x1b[2J\n\xff"))
    running, table, stacks = load(split, 0), sampling(), sampling("--stacks")
    run_until_opened(running, split, table, stacks)
    assert re.search(r"^ *\d+\.\d%  split:\d+ +split +index::Builder::rebuild<int>$", table.text()[0], re.MULTILINE)
    assert r";a:b\x1b[2J\x0a\xff;shop::Cart<T>::add;shop::cart::total " in stacks.text()[0]


def test_stacks_are_folded_and_add_up_to_the_events(tmp_path, cgroup, sampling):
    hotspots = sampling("--stacks")
    run(*inside(cgroup, build("split", tmp_path / "split"), 40))
    folded, summary = hotspots.text()
    stacks = {frames: int(count) for frames, _, count in (line.rpartition(" ") for line in folded.splitlines())}
    assert len(stacks) == len(folded.splitlines()) and " 0 lost" in summary

    def events(pattern):
        return sum(count for frames, count in stacks.items() if re.fullmatch(pattern, frames))

    assert events("split;.*main;run_round;touch_most") == pytest.approx(12000, rel=0.05)
    assert events("split;.*main;run_round;touch_some") == pytest.approx(4000, rel=0.1)
    assert events(r"split;.*main;run_round;.*;vfs_read_\[k\];.*_\[k\]") == pytest.approx(4000, rel=0.1)


@pytest.fixture
def stripped(tmp_path):
    split = build("split", tmp_path / "split")
    run("objcopy", "--only-keep-debug", split, tmp_path / "split.debug")
    run("strip", split)
    return split


def first_function(cgroup, sampling, binary):
    hotspots = sampling("--json")
    run(*inside(cgroup, binary, 40))
    return hotspots.result()["functions"][0]


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


def test_without_symbols_it_gives_the_build_id_and_the_functions_address(stripped, cgroup, sampling):
    start = symbols_of(stripped.with_suffix(".debug"))["touch_most"].start
    function = first_function(cgroup, sampling, stripped)
    assert function["name"] == f"{build_id(stripped)}+{start:#x}" and not function["named"]


@pytest.mark.parametrize("has_build_id", [True, False])
def test_a_linked_debug_file_gives_names_unless_it_is_of_another_build(has_build_id, stripped, cgroup, sampling):
    debug = stripped.with_suffix(".debug")
    run("objcopy", f"--add-gnu-debuglink={debug}", stripped)
    if not has_build_id:
        run("objcopy", "--remove-section=.note.gnu.build-id", stripped)
    assert first_function(cgroup, sampling, stripped)["name"] == "touch_most"
    build("split", debug, *OTHER_NAMES, "-Wl,--build-id=0x1234abcd")
    assert not first_function(cgroup, sampling, stripped)["named"]


def test_a_containers_debug_file_is_found_by_build_id(stripped, sampling, load):
    if not Path("/usr/lib/debug").exists():
        pytest.skip("there is no /usr/lib/debug to mount over")
    identity = build_id(stripped)
    running = load("unshare", "--mount", "sh", "-c", f"""mount -t tmpfs none /usr/lib/debug
        install -D {stripped}.debug /usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug; exec {stripped} 0""")
    hotspots = sampling("--json")
    running.begin()
    wait_for(lambda: hotspots.has_opened(stripped), "the file to be opened")
    assert "touch_most" in shares(hotspots.result())


@pytest.mark.parametrize("tampering, name, note", [
    ("true", "LazyCompile:*parse app.js:7", None),
    ("chown 1234 perf-1.map", "(unknown)", "older than its process, or another user's"),
    ("touch -d yesterday perf-1.map", "(unknown)", "older than its process, or another user's"),
    ("mv perf-1.map other; ln -s other perf-1.map", "(unknown)", "--perf-basic-prof"),
    ("rm perf-1.map; mkfifo perf-1.map", "(unknown)", "--perf-basic-prof"),
    ("truncate -s 2G perf-1.map", "(unknown)", "larger than the limit"),
])
def test_a_jit_in_a_container_is_named_by_its_own_map_only(tampering, name, note, tmp_path, sampling, load):
    jit = build("jit", tmp_path / "jit")
    running = load("unshare", "--mount", "--pid", "--fork", "sh", "-c",
                   f"exec 3<{jit}; mount -t tmpfs none /tmp; exec /proc/self/fd/3 200 'LazyCompile:*parse app.js:7'")
    run("sh", "-c", tampering, cwd=f"/proc/{running.process.pid}/root/tmp")
    hotspots = sampling("--json")
    running.begin()
    assert running.process.stdout.readline() == "done\n"
    result = hotspots.result()
    assert (result["functions"][0]["name"], result["functions"][0]["object"]) == (name, "[jit]")
    assert note in str(result["notes"]) if note else not result["notes"]
