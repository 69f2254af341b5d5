#pragma once

/* Events that are counted together for one task and its children. */

#include "clients/pmctl/commands/stat/run-counts.h"
#include "clients/pmctl/host/host.h"

typedef struct TaskTarget {
    pid_t pid; /* It has not yet called exec, which starts the counters. 0 is this process, counted at once. */
    bool user_only;
} TaskTarget;

typedef struct TaskGroup {
    LIST(Event) events;
    bool pinned, exclusive;
    bool may_split;                /* It was not written as a {group}. */
    bool overflows;                /* An event was left out, as the PMU has too few counters. */
    RunEvent *results;             /* One for each event, once it is open. */
    LIST(struct OpenGroup *) open; /* They own descriptors. A hybrid CPU has one for each core type. */
} TaskGroup;

/* Finds out how much of `pid` we may count. Fails, with the fix, when that is nothing. */
int task_target_probe(const Host *host, pid_t pid, TaskTarget *ret, Error *error);

/* The kernel takes all counters off a program that gains privilege as it starts, and they then read 0. The canary
 * counts page faults, of which every program has some. The caller owns its descriptor; a failure is negative errno. */
int task_canary_open(pid_t pid);
bool task_canary_lived(int fd);

/* An event that cannot be counted gets a note, and the others go on. Returns 0 or -ENOMEM. */
int task_group_open(const Host *host, const TaskTarget *target, TaskGroup *group);
/* Whether a group that was just opened on this process has its counters, with no event left out for want of one. */
bool task_group_runs(const TaskGroup *group);
/* Tries the group on this process. Returns 1 when it gets its counters beside those that others hold now, such as the
 * daemon and the NMI watchdog; 0 when not; or -ENOMEM. */
int task_group_fits(const Host *host, const TaskTarget *target, const TaskGroup *group);
/* Fills in the results. */
void task_group_read(const Host *host, TaskGroup *group);
void task_group_close(TaskGroup *group);
