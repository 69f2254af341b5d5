"""pmctl top in tmux, on simulated machines. Virtual time stands still, so each screen is exact."""

import random
import re
import signal

import pytest

from harness import machines
from harness.incident import BURST_RATE, assert_nested_shares, stage_incident, stage_nested_services
from harness.readings import HOSTILE_CGROUP, number, row_of
from harness.terminal import NO_ANSWER, open_top

STYLE = re.compile(r"\x1b\[([\d;]*)m")


@pytest.fixture
def top(cleanup):
    return lambda *arguments, **options: cleanup.enter_context(open_top(*arguments, **options))


def body(screen):
    """The view's rows, as lists of words."""
    lines = screen.splitlines()
    heading = next(i for i, line in enumerate(lines) if re.match(r"(peak|mean) per ", line)) + 1
    return [line.split() for line in lines[heading + 1:-2] if line.strip()]


def test_a_spike_ten_minutes_ago_is_traced_to_its_event_cpu_and_service(sim, top):
    daemon = stage_incident(sim, machines.sapphire_rapids(), cpu=5, before=150, after=600).daemon
    screen = top(daemon)
    opening = screen.expect(r"\[1 CPUs\]", "LIVE 12:12:30", "simulated")
    assert re.search(r"^l3-misses .*▁▇▁", opening, re.M) and not re.search(r"^dtlb-walks .*▇", opening, re.M)

    screen.press("4")
    bursts = body(screen.expect(r"^12:02:30 +l3-misses"))
    assert bursts[0][-2:] == ["5", "backup.service"]
    assert " ".join(bursts[1]).startswith("l3-misses had a burst on CPU 5")
    assert number(bursts[0][3]) == pytest.approx(BURST_RATE, rel=0.02)

    screen.press("Enter")
    assert body(screen.expect(r"\[1 CPUs\]", "FROZEN 10m ago", "from 12:02:30", "▼peak"))[0][0] == "5"
    screen.press("3")
    assert body(screen.expect(r"\[3 Services\]", "SERVICE"))[0][0] == "backup.service"
    screen.press("Escape")
    screen.expect(r"\[4 Findings\]", "LIVE", r"^12:02:30 +l3-misses")
    screen.press("q")
    assert screen.wait() == 0


def test_512_cpus_on_80_by_24(sim, top):
    machine = machines.sparse_512()
    hot = machine.ids[301]
    daemon = stage_incident(sim, machine, cpu=hot, before=20, after=20).daemon
    screen = top(daemon)
    rows = body(screen.expect("512 CPUs, 2 sockets", r"^1-\d+ of 512"))
    misses = [number(row[2]) for row in rows]
    assert len(rows) >= 12 and misses == sorted(misses, reverse=True)
    screen.press("End")
    screen.expect(r"^\d+-512 of 512")

    for heading, count in (("CORE", 256), ("L3", 2), ("SOCKET", 2), ("NODE", 2)):
        screen.press("b")
        text = screen.expect(f"^{heading} ")
        assert f"of {count} " in text if count > 2 else len(body(text)) == count, text
    socket_0 = sum(daemon.rate("dtlb-walks", cpu.id) for cpu in machine.cpus if cpu.socket == 0)
    assert number(row_of(text, "0")[3]) == pytest.approx(socket_0, rel=0.01)

    screen.press("2")
    bands = body(screen.expect(r"highest of \d+ a line"))
    hot_bands = [index for index, band in enumerate(bands) if "█" in "".join(band)]
    assert len(hot_bands) == 1 and bands[hot_bands[0]][-1] == str(hot)
    assert bands[0][0].startswith("0-") and bands[-1][0].endswith(f"-{machine.ids[-1]}")

    # Two steps into the band leave a line for each CPU.
    for _ in range(2):
        screen.press(*["Down"] * hot_bands[0], "Enter")
        bands = body(screen.expect("only CPUs", absent=[f"^{bands[hot_bands[0]][0]} "]))
        hot_bands = [index for index, band in enumerate(bands) if "█" in "".join(band)]
    assert [bands[index][0] for index in hot_bands] == [str(hot)]

    screen.press("Escape")
    screen.expect("^0-", absent=["only CPUs"])
    screen.press("4")
    screen.expect(rf"l3-misses .* {hot} +backup.service")


def test_sorting_and_filtering(sim, top):
    daemon = sim(machines.zen4())
    daemon.set_rates("dtlb-walks", {3: 9e7, 6: 10})
    daemon.advance(3)
    screen = top(daemon)
    screen.expect("▼l3-misses")
    screen.press("Tab")
    text = screen.expect("▼dtlb-walks")
    assert body(text)[0][0] == "3" and row_of(text, "3")[3] == "90.0M"
    ipc = daemon.rate("instructions", 3) / daemon.rate("cycles", 3)
    assert number(row_of(text, "3")[1]) == pytest.approx(ipc, rel=0.01)
    screen.press("s")
    assert body(screen.expect("▲dtlb-walks"))[0][0] == "6"
    screen.press("s")
    assert [row[0] for row in body(screen.expect("^CPU▲"))] == list("01234567")
    screen.press("s", "<", "<", "<")
    screen.expect("▼page-faults")

    screen.type("/2-3\r")
    assert {row[0] for row in body(screen.expect("only CPUs 2-3"))} == {"2", "3"}
    screen.type("/99\r")
    screen.expect("pmud counts on none of 99, but on 0-7")
    screen.press("Escape")
    assert len(body(screen.expect("q Quit", absent=["only CPUs"]))) == 8

    screen.press("b", "b")
    text = screen.expect("^L3 ")
    screen.press("Enter")
    cpus = {"0": set("0145"), "1": set("2367")}[body(text)[0][0]]
    assert {row[0] for row in body(screen.expect("^CPU ", "only CPUs"))} == cpus


def test_freezing_scrolling_and_zooming(sim, top):
    daemon = sim(machines.skylake(), "--interval", "100ms")
    for rate in (1e6, 2e6, 3e6):
        daemon.set_rate("l3-misses", rate)
        daemon.advance(10)
    screen = top(daemon)
    screen.expect(r"^l3-misses +12.0M/s", "peak per 1s")
    screen.press("Space")
    screen.expect("FROZEN 2s ago")
    daemon.set_rate("l3-misses", 4e6)
    daemon.advance(5)
    screen.expect("FROZEN 7s ago", r"^l3-misses +12.0M/s")

    screen.press("[", "Left", "Left", "Left")
    screen.expect("1s from 12:00:15", r"^l3-misses +8.00M/s", r"^0 .* 2.00M")
    screen.press("+", "+", "+", "+")
    screen.expect("peak per 100ms", r"100ms from 12:00:15\.\d")
    screen.type("t12:00:05\r")
    screen.expect("from 12:00:05", r"^l3-misses +4.00M/s")
    screen.type("t1h\r")
    screen.expect("outside the history")
    screen.type("tsoon\r")
    screen.expect("'soon' is neither a duration")
    screen.press("p", "-")
    screen.expect("mean per 250ms")
    screen.press(*["]"] * 13)
    screen.expect("LIVE", r"^l3-misses +16.0M/s")


def test_the_cursor_says_how_coarse_old_history_is(sim, top):
    daemon = sim(machines.skylake(), "--interval", "1s")
    daemon.advance(1800)
    top(daemon, "--at", "12:05:10").expect("FROZEN", "1m from 12:05:00", r"^3 +\d\.\d\d ")


def test_estimates_and_gaps_differ_from_measurements(sim, top):
    daemon = sim(machines.skylake(), "--interval", "100ms")
    daemon.advance(5)
    daemon.call("Pause", duration_us=5_000_000)
    daemon.advance(3)
    screen = top(daemon)
    text = screen.expect("pmud is paused", r"^l3-misses +paused .*▄.?××")
    assert row_of(text, "0")[1:4] == ["paused"] * 3

    daemon.advance(5)
    daemon.rival(4, cpus=[1])
    daemon.offline(2)
    daemon.advance(5)
    text = screen.expect(r"^l3-misses +~.*×[^ ]*[⣀⣤⣶⣿]", "3 CPUs and 1 offline", absent=["is paused"])
    assert row_of(text, "1")[2].startswith("~") and re.search(r"^1 .* [45]\d% ", text, re.M)
    assert row_of(text, "2")[2] == "offline" and "~" not in row_of(text, "0")[2]
    screen.press("2")
    screen.expect(r"^1 .*×+.*[⠠⠢⢕⣵⣿]$", r"^2 .*[·░▒▓].?××+$", "estimate", "not measured")


def test_services_are_ranked_with_nested_ones_counted_once(sim, top):
    daemon = stage_nested_services(sim)
    screen = top(daemon, "--by", "cgroup", size=(100, 30))
    text = screen.expect("SERVICE .*▼SHARE", "of the machine's")
    shares = {row[0].split("/")[-1]: number([word for word in row if "%" in word][-1]) for row in body(text)}
    assert_nested_shares(shares)
    assert row_of(text, "postgres.service")[2] == "12.0M"
    machine = number(re.search(r"^l3-misses +(\S+)/s", text, re.M)[1])
    assert number(re.search(r"(\S+) of the machine's", text)[1]) == pytest.approx(13e6 / machine, rel=0.01)
    screen.type("/nginx\r")
    assert len(body(screen.expect("only 'nginx'", "^nginx"))) == 1
    screen.press("Escape")
    screen.expect("postgres.service", absent=["only"])
    screen.press("2")
    assert body(screen.expect(r"\[2 Heatmap\]", "^SERVICE"))[0][0] == "postgres.service"


def test_uncore_series_and_their_metrics_show_by_machine_and_socket(sim, top):
    daemon = sim(machines.sapphire_rapids(), config="[daemon]\nprofiles = default, power, memory")
    daemon.set_rate("package-energy", 100 * 2**32)
    daemon.advance(3)
    screen = top(daemon, "--view", "machine", size=(100, 32))
    text = screen.expect(r"^package-watts +200 W", r"^dram-bytes-per-second +[\d.]+G B/s", r"^package-energy +200 W")
    screen.press("Home", *["Down"] * [row[0] for row in body(text)].index("package-watts"), "Enter")
    screen.expect(r"^SOCKET .*package-watts", r"^0 +100 ", r"^1 +100 ")
    screen.press("1", "b", "b", "b")
    screen.expect(r"^SOCKET .*▼package-watts")


def test_without_a_pmu_it_shows_software_events_and_why(sim, top):
    daemon = sim(machines.no_pmu())
    daemon.advance(3)
    screen = top(daemon)
    text = screen.expect("▼context-switches", "page-faults", absent=["^l3-misses"])
    assert text.splitlines()[2].startswith("4 events missing: this virtual machine has no hardware PMU")
    screen.press("5")
    screen.expect(r"^l3-misses +- +unsupported")
    screen.press("3")
    screen.expect("^SERVICE .*page-faults", r"^\(other\) ", "No cgroup that matches ran")
    screen.press("4")
    screen.expect("No bursts")
    screen.press("?")
    screen.expect("After a spike", "Up and Down scroll")
    screen.press("End")
    screen.expect(re.escape(daemon.status()["notices"][-1].split()[-1]))
    screen.press("x")
    screen.expect(r"\[4 Findings\]")


def test_every_view_fits_every_size(sim, top):
    machine = machines.sapphire_rapids()
    daemon = stage_incident(sim, machine, cpu=5, before=10, after=10, profiles="default, power").daemon
    screen = top(daemon)
    for width, height in ((200, 60), (60, 12), (80, 24)):
        screen.resize(width, height)
        for key in "23451":
            screen.press(key)
            lines = screen.expect(rf"\[{key} ", rf"\A.{{{width - 17}}}LIVE", r"q Quit\n\Z").splitlines()
            assert len(lines) == height
    screen.resize(20, 5)
    screen.expect("top needs 60")
    screen.press("2")
    screen.resize(90, 30)
    screen.expect(r"\[2 Heatmap\]", "█")


def test_no_color_leaves_out_colour_and_nothing_else(sim, top):
    daemon = stage_incident(sim, machines.sapphire_rapids(), cpu=1, before=3, after=3).daemon
    screens = [top(daemon, "--view", "heatmap", env={"NO_COLOR": value}) for value in ("", "1")]
    assert screens[0].expect("█", "q Quit") == screens[1].expect("█", "q Quit")
    coloured, plain = ({code for codes in STYLE.findall(screen.text(styled=True)) for code in codes.split(";")}
                       for screen in screens)
    assert "38" in coloured and "7" in plain and plain <= {"", "0", "1", "4", "7", "39", "49"}


@pytest.mark.parametrize("arguments, env", [([], {"LC_ALL": "C"}), (["--ascii"], {}),
                                            ([], {"TERM": "vt100", "LC_ALL": "C"})])
def test_ascii_screens(sim, top, arguments, env):
    daemon = stage_incident(sim, machines.sapphire_rapids(), cpu=1, before=40, after=10).daemon
    screen = top(daemon, *arguments, env=env)
    for key, sign in (("2", r"^1 .*\.@\."), ("3", "nginx"), ("4", "backup"), ("5", r"\.#\."), ("1", "vl3-misses"),
                      ("?", "an estimate")):
        screen.press(key)
        assert screen.expect(sign).isascii()


@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_hostile_names_stay_text(sim, top, locale):
    daemon = sim(machines.skylake(), config="[cgroups]\nmatch = /*",
                 cgroups={HOSTILE_CGROUP: {"cpus": [0], "share": 1}})
    daemon.advance(3)
    screen = top(daemon, "--view", "services", size=(300, 24), env={"LC_ALL": locale})
    text = screen.expect(re.escape(r"\x1b]2;owned\x07\x1b[2J"), re.escape(r"\xe2\x80\xae"), "%s%n", r"\[3 Services\]")
    assert ("日本" in text) == (locale != "C") and screen.state("pane_title") != "owned"


def test_a_step_of_the_wall_clock_moves_the_whole_chart(sim, top):
    daemon = stage_incident(sim, machines.sapphire_rapids(), cpu=1, before=10, after=10).daemon
    screen = top(daemon)
    chart = re.search(r"^l3-misses.*", screen.expect("LIVE 12:00:20", "▇"), re.M)[0]
    daemon.step_wall_clock(-3600)
    screen.expect("LIVE 11:00:20", re.escape(chart))


def test_a_reload_changes_the_columns(sim, top):
    daemon = sim(machines.skylake())
    daemon.advance(2)
    screen = top(daemon)
    screen.expect("▼l3-misses")
    daemon.reload("[daemon]\nprofiles = branch")
    daemon.advance(3)
    screen.expect("branch-miss-ratio", r"^0 .*\d%", absent=["l3-misses", "NO DAEMON"])


def test_keys_work_while_the_daemon_hangs(sim, top):
    daemon = sim(machines.skylake())
    daemon.advance(2)
    screen = top(daemon)
    screen.expect("▼l3-misses")
    daemon.signal(signal.SIGSTOP)
    screen.press("2", "?")
    screen.expect("After a spike")
    screen.press("x")
    screen.expect(NO_ANSWER, r"\[2 Heatmap\]", "Waiting for pmud")
    screen.press("1")
    screen.expect(NO_ANSWER, r"\[1 CPUs\]", "Waiting for pmud")
    screen.press("2")
    daemon.signal(signal.SIGCONT)
    screen.expect(r"\[2 Heatmap\]", r"^3 .*[░▒▓]")


@pytest.mark.parametrize("seed", [1, 2])
def test_any_keys_at_any_size_leave_it_standing(sim, top, seed):
    keys = [*"1234512343bbbsptt/+++--[]<>?0m", "Space", "Tab", "Left", "Right", "Up", "Down", "NPage", "End", "Enter",
            "Enter", "Enter", "BSpace", "é"]
    chance = random.Random(seed)
    machine = machines.sapphire_rapids()
    daemon = stage_incident(sim, machine, cpu=1, before=40, after=40, profiles="default, power").daemon
    screen = top(daemon)
    screen.expect("LIVE")
    changes = [lambda: daemon.offline(2), lambda: daemon.remove_cgroup("/system.slice/nginx.service"),
               lambda: daemon.step_wall_clock(-500), lambda: daemon.call("Pause", duration_us=5_000_000),
               lambda: daemon.reload("[daemon]\nprofiles = software\ninterval = 2s"), lambda: daemon.advance(100)]
    for change in chance.sample(changes, len(changes)):
        screen.resize(chance.randint(50, 260), chance.randint(10, 70))
        screen.press(*chance.choices(keys, k=80))
        change()
        daemon.advance(7)
    # Enter ends a prompt or the help.
    screen.press("Enter", "q")
    assert screen.wait() == 0
