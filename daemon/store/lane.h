#pragma once

/* A lane is one place where the machine is counted: a CPU, or one instance of an uncore PMU on one socket or die.
 * Its index is the same in every series, so the tables only grow: a CPU that goes keeps its totals and its history. */

#include "common/linux/topology.h"
#include "daemon/store/span.h"

typedef struct Lane {
    CpuPlace place; /* For an uncore lane, of the CPU that serves it now. */
    int core_type;
    char pmu[64]; /* Empty for a CPU. */
    int sibling;  /* How many earlier lanes have its PMU and socket. */
    bool online;
    bool wanted;
    Spans halted; /* When it was offline or the machine suspended, and so did no work. */

    /* What the sources tell each other about it: */
    bool is_new;              /* It came after the start, and its place has been read only once. */
    uint32_t hotplugs;        /* How often hotplug was found to have killed its counters. */
    uint64_t hardware_ran_ns; /* When a group of ours that takes turns last ran here. */
} Lane;

typedef struct Lanes {
    Lane *items;
    size_t count;
} Lanes;
