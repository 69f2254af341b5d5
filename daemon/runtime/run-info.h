#pragma once

/* What the servers report about the daemon itself. */

#include <stdbool.h>

#include "common/base/error.h"

typedef struct RunInfo {
    uint64_t started_wall_ns;
    uint64_t descriptor_limit;
    /* How many reloads have ended, and how the last one did. */
    uint64_t reloads;
    bool reload_failed;
    Error reload_error;
    const char *restart_needed[8]; /* The settings that keep their old value until a restart. NULL ends them. */
    /* How many replans have ended, and why the last that failed did. */
    uint64_t replans;
    int replan_failure;
    Error replan_error;
    /* Of history on disk, as of the last second. */
    uint64_t disk_bytes;
    bool disk_has_problem;

    int statm_fd; /* Owned. */
    uint64_t other_descriptors;
    uint64_t recount_due_ns;
} RunInfo;

/* Of this process. The opener is idle but for hotplug and reloads. */
typedef struct Usage {
    double cpu_seconds;
    uint64_t resident_bytes;
    uint64_t descriptors;
} Usage;

void run_info_init(RunInfo *info, uint64_t descriptor_limit);
void run_info_done(RunInfo *info);
/* `counters` is how many descriptors are held for counting. */
Usage run_info_usage(RunInfo *info, uint64_t counters, uint64_t now_ns);
