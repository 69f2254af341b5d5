"""Simulated servers with services and a past, for pmctl's views."""

from dataclasses import dataclass

import pytest

from . import machines
from .attribution import OTHER

CONFIG = """
    [daemon]
    interval = 100ms
    profiles = {profiles}
    [cgroups]
    match = /system.slice/*.service, /system.slice/postgres.service/*
    events = {events}
    max = 4
    """
ALL_EVENTS = "cycles, instructions, l3-misses, dtlb-walks"
BURST_RATE = 4e8
BURST_SECONDS = 0.2
# In the order of their own misses, with the share that each then has.
NESTED_SHARES = {"checkpointer": 8 / 13, "postgres.service": 4 / 13, "nginx.service": 1 / 13}


@dataclass
class Incident:
    daemon: object
    cpu: int
    start_us: int


def service(cpus, misses):
    """It runs for a quarter of the time on each of its CPUs, and has this many L3 misses a second in all."""
    return {"cpus": cpus, "share": 0.25, "rates": {"l3-misses": misses / 0.25 / len(cpus)}}


def assert_nested_shares(shares):
    """By the last part of each row's name, in the order shown. Text has three digits."""
    assert list(shares) == [*NESTED_SHARES, OTHER] and sum(shares.values()) == pytest.approx(1, abs=0.005)
    of_services = sum(shares[name] for name in NESTED_SHARES)
    assert {name: shares[name] / of_services for name in NESTED_SHARES} == pytest.approx(NESTED_SHARES, abs=0.003)


def stage_nested_services(sim):
    """The checkpointer is inside postgres. There are few enough events that nothing is multiplexed."""
    cgroups = {"/system.slice/postgres.service": service([0, 1], 4e6),
               "/system.slice/postgres.service/checkpointer": service([0, 1], 8e6),
               "/system.slice/nginx.service": service([0, 1], 1e6)}
    config = CONFIG.format(profiles="software", events="cycles, instructions, l3-misses")
    daemon = sim(machines.sapphire_rapids(), "-e", "l3-misses", config=config, cgroups=cgroups)
    daemon.advance(4)
    return daemon


def stage_incident(sim, machine, cpu, before, after, profiles="default"):
    """backup.service, which otherwise has no L3 misses, brings one CPU to BURST_RATE more of them for 200 ms."""
    backup = "/system.slice/backup.service"
    cgroups = {"/system.slice/postgres.service": service(machine.ids[:4], 4e6),
               "/system.slice/nginx.service": service(machine.ids[:4], 1e6), backup: service([cpu], 0)}
    daemon = sim(machine, config=CONFIG.format(profiles=profiles, events=ALL_EVENTS), cgroups=cgroups)
    daemon.advance(before)
    incident = Incident(daemon, cpu, daemon.wall_us())
    daemon.add_cgroup(backup, **service([cpu], BURST_RATE))
    daemon.advance(BURST_SECONDS)
    daemon.add_cgroup(backup, **service([cpu], 0))
    daemon.advance(after)
    return incident
