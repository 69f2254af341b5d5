#pragma once

/* The labels that cgroups, pods and processes have. */

#include "common/cgroup/names.h"
#include "common/protocol/rules.h"
#include "daemon/store/target-name.h"

/* Each gives NULL when memory runs out. */
TargetName *target_name_of_cgroup(const CgroupNames *names);
/* The pod that the cgroup is in. The store has no such target: a query adds one up. */
TargetName *target_name_of_pod(const TargetName *cgroup);
/* It has the names of its `cgroup`, which may be NULL. */
TargetName *target_name_of_process(const char *id, const TargetName *cgroup);

/* Whether the process has the names of this cgroup, or like it none. */
bool target_name_is_in(const TargetName *process, const TargetName *cgroup);
/* The names of a cgroup, or of the one that a process is in. They borrow from `name`. */
CgroupNames target_cgroup_names(const TargetName *name);

/* A process is as significant as its largest part of any event. Of a handful of events, no part is large. */
static inline double process_significance(double count, double of_all_processes) {
    const double handful = 32;
    return count / (of_all_processes + handful);
}
