"""The simulated kernel does what Linux was seen to do, in its source or under QEMU. The daemon only hosts it here."""

import errno

import pytest

from harness import machines
from harness.commands import open_command
from harness.pmus import TYPE_HARDWARE, TYPE_RAW

CYCLES, INSTRUCTIONS = 0, 1


class Group:
    def __init__(self, host, configs, type_=TYPE_RAW, cpu=1, cgroup=None, **options):
        self.host = host
        cgroup = cgroup and host.machine.cgroup_root + cgroup
        self.fds = host.control(open_command(cpu, type_, configs[0], cgroup=cgroup, **options))
        for config in configs[1:]:
            self.fds += host.control(open_command(cpu, type_, config, self.fds[0], cgroup))

    def read(self):
        return self.host.control(["read", self.fds[0]])[0]

    def share(self):
        _, enabled, running, *_ = self.read()
        return running / enabled

    def enable(self):
        self.host.control(["enable", self.fds[0]])

    def close(self):
        self.host.control(*(["close", fd] for fd in reversed(self.fds)))


@pytest.fixture
def host(sim):
    return lambda machine: sim(machine, "-e", "page-faults", "--interval", "60s")


@pytest.fixture
def arm(host):
    return host(machines.neoverse())


def test_the_two_accounts_of_a_count_agree(arm):
    group = Group(arm, [0x08, 0x37, 0x777])
    arm.advance(1)
    arm.burst("l3-misses", 5e8, 0.2, cpus=[1])
    assert group.read() == [3, 1_200_000_000, 1_200_000_000, pytest.approx(arm.truth("instructions", 1), abs=1),
                            pytest.approx(arm.truth("l3-misses", 1), abs=1), 0]


def test_arm_lets_one_too_many_join_a_disabled_leader_and_never_runs_the_group(arm):
    assert Group(arm, [0x08] * 7).fds[-1] == -errno.EINVAL
    oversized = Group(arm, [0x08] * 8, cpu=2, disabled=True)
    assert oversized.fds[6] > 0 and oversized.fds[7] == -errno.EINVAL
    oversized.enable()
    arm.advance(1)
    assert oversized.share() == 0


def test_groups_take_turns_of_4_ms(arm):
    groups = [Group(arm, [0x08] * 4) for _ in range(4)]
    arm.advance(0.016)
    assert [group.read()[2] for group in groups] == [4_000_000] * 4
    arm.advance(1600)
    assert [group.share() for group in groups] == [0.25] * 4


def test_a_group_that_never_fits_halves_the_time_of_one_that_does(arm):
    rival = Group(arm, [0x08] * 5, pinned=True)
    starved, single = Group(arm, [0x08] * 3), Group(arm, [0x08])
    arm.advance(1)
    assert (starved.share(), single.share()) == (0, 0.5)
    rival.close()
    arm.advance(1)
    assert starved.share() == pytest.approx(0.5, abs=0.005)


def test_a_pinned_group_without_room_reads_nothing_until_it_is_enabled_with_room(arm):
    rival = Group(arm, [0x08] * 5, pinned=True)
    group = Group(arm, [0x08] * 3, pinned=True, disabled=True)
    for step in (group.enable, group.enable, rival.close):
        step()
        arm.advance(1)
        assert group.read() == []
    group.enable()
    arm.advance(1)
    assert group.read()[:3] == [3, 10**9, 10**9]


@pytest.mark.parametrize("first, second, shares", [
    ({}, {"exclusive": True}, [0.5, 0.5]),
    ({"pinned": True}, {"exclusive": True}, [1, 1]),
    ({"pinned": True, "exclusive": True}, {}, [1, 0]),
])
def test_exclusive(arm, first, second, shares):
    groups = [Group(arm, [0x08], **options) for options in (first, second)]
    arm.advance(1)
    assert [group.share() for group in groups] == shares


def test_hotplug_dissolves_a_group_for_good(arm):
    group = Group(arm, [0x08, 0x11, 0x37])
    arm.advance(1)
    count = group.read()[3]
    arm.offline(1)
    assert Group(arm, [0x08]).fds == [-errno.ENODEV]
    arm.online(1)
    group.enable()
    arm.advance(1)
    assert group.read() == [1, 10**9, 10**9, count]


def test_a_cgroups_times_are_its_own(arm):
    arm.add_cgroup("/a")
    arm.add_cgroup("/a/b", cpus=[1], share=0.25, rates={"instructions": 1e6})
    arm.add_cgroup("/idle")
    busy, idle = Group(arm, [0x08], cgroup="/a"), Group(arm, [0x08], cgroup="/idle")
    arm.advance(4)
    assert (busy.read(), idle.read()) == ([1, 10**9, 10**9, 10**6], [1, 0, 0, 0])
    assert arm.truth("instructions", cgroup="/a") == 10**6


def test_validation_does_not_see_the_watchdog(host):
    skylake = host(machines.skylake())
    assert Group(skylake, [0x20d1] * 5, cpu=0).fds[-1] == -errno.EINVAL
    fits, blocked = Group(skylake, [0xc0, 0x3c, *[0x20d1] * 3]), Group(skylake, [0x3c, *[0x20d1] * 4], cpu=2)
    skylake.advance(1)
    assert (fits.share(), blocked.share()) == (1, 0)


def test_hybrid_pmus_and_top_down_metrics(host):
    hybrid = host(machines.alder_lake())
    assert Group(hybrid, [CYCLES], TYPE_HARDWARE, cpu=4).fds == [-errno.ENOENT]
    assert Group(hybrid, [10 << 32 | CYCLES], TYPE_HARDWARE, cpu=4).fds[0] > 0
    assert Group(hybrid, [0x8000]).fds == [-errno.EINVAL]
    assert min(Group(hybrid, [0x0400, 0x8000]).fds) > 0


def test_uncore_takes_no_exclusion_and_counts_while_its_socket_has_a_cpu(host):
    server = host(machines.sapphire_rapids())
    assert Group(server, [2], 12, cpu=2, exclude_guest=True).fds == [-errno.EINVAL]
    group = Group(server, [2], 12, cpu=2)
    server.offline(2, 3, 6)
    server.advance(1)
    assert server.files[f"{machines.PMU_ROOT}/power/cpumask"] == "0,7\n"
    server.offline(7)
    server.advance(1)
    assert group.read() == [1, 10**9, 10**9, pytest.approx(server.rate("package-energy", 2), abs=1)]
