#pragma once

/* The groups that count for one cgroup, and how their reads go to the store. */

#include "daemon/source/perf/group.h"

typedef struct CgroupGroup {
    Group group;
    Series *const *series; /* The layout's. */
    Target *target;
    size_t time_slot;
    uint64_t ran_ns; /* The last read before which the cgroup had run. */
} CgroupGroup;

/* One layout at work. Zero is an empty one. */
typedef struct CgroupGroups {
    CgroupGroup *items; /* In the layout's order. */
    size_t count;
} CgroupGroups;

/* The store must know the groups' names. The counters start closed, and missing from now on. After a failure too, call
 * cgroup_groups_done(). */
int cgroup_groups_init(CgroupGroups *groups, const Layout *layout, Series *const *series, SourceContext *context,
                       Target *target, int cgroup_fd);
int cgroup_groups_fit(const CgroupGroups *groups);
void cgroup_groups_sweep(const CgroupGroups *groups, Sweep *sweep);
/* Takes the open counters that count the same. */
void cgroup_groups_take_over(const CgroupGroups *groups, const CgroupGroups *old);
void cgroup_groups_done(CgroupGroups *groups);
