#pragma once

/* Whose work is sampled: the machine's, a cgroup's, or a process's. */

#include "common/base/arena.h"
#include "common/base/error.h"

typedef struct SampleTarget {
    const char *title;  /* For messages. */
    const char *cgroup; /* The path that the events are opened for, or NULL for the machine. */
    int cgroup_fd;      /* Owned, or -1. */
    /* Only the samples of this process and of its new children are kept; 0 keeps all. Events of its own would take a
     * descriptor for each thread on each CPU, and never reach their period in a short-lived thread. */
    pid_t pid;
} SampleTarget;

#define TARGET_MACHINE ((SampleTarget){.title = "the machine", .cgroup_fd = -1})

/* `name` is a path, a unit, a pod or a container. */
int target_open_cgroup(SampleTarget *target, Arena *arena, const char *name, Error *error);
int target_open_process(SampleTarget *target, Arena *arena, pid_t pid, Error *error);

static inline void target_done_cleanup(SampleTarget *target) {
    close_cleanup(&target->cgroup_fd);
}
