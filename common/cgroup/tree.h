#pragma once

/* Finds cgroups in the v2 hierarchy. */

#include "common/base/error.h"
#include "common/base/string-list.h"
#include "common/cgroup/names.h"

enum {
    CGROUP_MAX_DEPTH = 16
};

/* At most one is set. */
typedef struct CgroupRoot {
    const char *path;
    const char *problem;
} CgroupRoot;

/* For perf events. */
int cgroup_root_find(CgroupRoot *ret, Error *error);
/* At `mount`, or where it usually is for NULL. Only perf events need their controller on v2. */
int cgroup_root_find_at(const char *mount, bool for_perf, CgroupRoot *ret, Error *error);
/* Whether it is the root only of a cgroup namespace, so that the host's other cgroups are out of sight. */
bool cgroup_root_is_private(const char *root);

/* The words that `[cgroups] match` takes beside globs. */
#define CGROUP_MATCH_SERVICES "services"
#define CGROUP_MATCH_CONTAINERS "containers"

bool cgroup_is_matched(const StringList *patterns, const char *raw_path, const CgroupNames *names);
/* The globs to walk for these patterns. */
const StringList *cgroup_globs_for(const StringList *patterns);
extern const StringList CGROUP_GLOBS_FOR_ALL;

/* `path` starts at the cgroup root, with a "/". A negative result ends the walk and is returned. */
typedef int (*CgroupVisitor)(const char *path, uint64_t inode, void *userdata);

/* Visits each cgroup that a glob matches, once, a parent before its children. It does not allocate.
 * `*` stays within one level, and `**` stands for any number of levels. */
int cgroup_tree_walk(const char *root, const StringList *globs, CgroupVisitor visit, void *userdata);
