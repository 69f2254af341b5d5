#pragma once

/* Which process of a cgroup a change was counted in. */

#include "daemon/incidents/reading.h"

/* One process, or several of one name, as the workers of a server or the compilers of a build are. */
typedef struct SuspectProcess {
    const Target *target; /* The one with the largest part. NULL when none is to blame. */
    size_t count;
    Levels levels; /* Of all of them. */
} SuspectProcess;

typedef struct ProcessQuestion {
    const Subject *subject; /* A rate. */
    RowRun before, during;
    const char *cgroup; /* With those inside it. Empty for the processes that are in no counted cgroup. */
    double change;      /* The cgroup's. A suspect has made a quarter of it or more. */
} ProcessQuestion;

/* Returns 0 or -ENOMEM. */
int suspect_process_find(const Reader *reader, const ProcessQuestion *question, SuspectProcess *ret);
