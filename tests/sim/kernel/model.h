#pragma once

/* The simulated machine. Function names in comments are those of Linux 6.12.
 *
 * A signal is something that happens at a known rate, such as an L3 miss; the test's side gives each a number. An event
 * counts one signal while its group is on the PMU. Nothing runs by itself: a context catches up with the clock when
 * it is read, and before anything about it changes. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tests/sim/kernel/files.h"

enum {
    MAX_CPUS = 8192,
    MAX_SIGNALS = 96,
    /* Each has a bit in a mask. */
    MAX_OCCUPANTS = 64,
    /* Binary places of a rate, which is per nanosecond, and of a weight. */
    RATE_BITS = 48,
    WEIGHT_BITS = 16,
};

/* Takes a share of a CPU's time. The first of a CPU has no cgroup, and takes what the others leave. */
typedef struct Occupant {
    Node *cgroup;
    uint32_t pid;
    char name[16];
    double share;
    uint64_t unreplayed_ns; /* Its time since bpf.c last looked. */
    uint64_t rates[MAX_SIGNALS];
} Occupant;

/* What is added to the next reading of each group on a CPU: to that one alone, or from then on. */
typedef struct Glitch {
    uint64_t value, enabled_ns, running_ns;
    bool lasting;
    unsigned serial;
} Glitch;

typedef struct Cpu {
    int id;
    bool online;
    Occupant *occupants[MAX_OCCUPANTS];
    size_t occupant_count;
    /* The first is that of software events. */
    struct Context *contexts;
    Glitch glitch;
    /* Opens, reads and flushes by the program, each of which would interrupt this CPU. */
    uint64_t disturbances;
} Cpu;

/* One set of counters and the groups that want them. */
typedef struct Context {
    const struct Pmu *pmu; /* NULL for software events. */
    /* Whose rates apply. For an uncore domain that is its first CPU, online or not. */
    Cpu *cpu;
    /* Leaders, by their place in the rotation. */
    struct Event *groups;
    uint64_t synced_ns;
    /* The occupants that have a group waiting, and the last one under which the rotation timer fired. */
    uint64_t crowded;
    unsigned turn;
    struct Context *next;
} Context;

typedef enum EventState {
    EVENT_ERROR,
    EVENT_OFF,
    EVENT_ON,
} EventState;

typedef struct OccupantCount {
    unsigned __int128 count;
    uint64_t replayed; /* In whole events. */
} OccupantCount;

typedef struct Event {
    unsigned __int128 count; /* With RATE_BITS binary places. */
    /* Only while it is in a slot of the BPF program: its count by occupant, and in all as far as that has seen it. */
    OccupantCount *by_occupant;
    uint64_t replayed;
    uint64_t offset;
    uint64_t weight;
    struct Event *next_member;
    int signal;
    EventState state;
    bool snapshot;

    const struct Pmu *pmu;
    uint64_t config;
    /* The counters that can count it: general ones from bit 0, fixed ones from bit 32. None for a software event. */
    uint64_t counters;
    /* What it needs in one of Intel's offcore response registers, or 0. */
    uint64_t response;
    uint64_t read_format;
    bool pinned, exclusive, needs_leader, rival;
    Cpu *cpu;
    Node *cgroup;
    struct Event *leader;

    /* In a sibling, the leader's times when it joined. */
    uint64_t enabled_ns, running_ns;
    /* The rest is for leaders. `context` is NULL once the CPU has gone offline. */
    Context *context;
    struct Event *next_group;
    /* The occupants under which it is on the PMU. */
    uint64_t active;
    unsigned glitch_serial;
} Event;
