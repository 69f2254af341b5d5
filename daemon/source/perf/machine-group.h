#pragma once

/* A group that counts for the whole machine, and how its reads go to the store. */

#include "daemon/source/perf/group.h"

enum {
    PLAIN_LANES = 32
};

/* Readings of a run of lanes that wait to be accounted for: see plain-reads.h. */
typedef struct PlainReads {
    char *readings;   /* PLAIN_LANES of them, each cut to the group's size. NULL for a group that is never plain. */
    uint32_t waiting; /* A bit for each. */
} PlainReads;

typedef struct MachineGroup {
    Group group;
    Series *const *series; /* The layout's. */
    /* Exported under the group's name, so a reload hands them on by name. */
    GroupLane *lanes;
    uint64_t *raw; /* A row of slots for each lane. */
    PlainReads plain;
} MachineGroup;

void machine_group_init(MachineGroup *own, const PlannedGroup *plan, SourceContext *context, Series *const *series);
/* The series must have the store's lanes already. After a failure the group works as before. */
int machine_group_fit(MachineGroup *own);
/* Goes on from the totals of `old`, if it has the same name. */
void machine_group_take_totals(MachineGroup *own, const MachineGroup *old);
void machine_group_done(MachineGroup *own);
