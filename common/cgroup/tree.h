#pragma once

/* Finds cgroups in the v2 hierarchy. */

#include "common/base/error.h"
#include "common/base/string-list.h"

enum {
    CGROUP_MAX_DEPTH = 16
};

/* At most one is set. */
typedef struct CgroupRoot {
    const char *path;
    const char *problem;
} CgroupRoot;

int cgroup_root_find(CgroupRoot *ret, Error *error);

/* `path` starts at the cgroup root, with a "/". A negative result ends the walk and is returned. */
typedef int (*CgroupVisitor)(const char *path, uint64_t inode, void *userdata);

/* Visits each cgroup that a glob matches, once, a parent before its children. It does not allocate.
 * `*` stays within one level, and `**` stands for any number of levels. */
int cgroup_tree_walk(const char *root, const StringList *globs, CgroupVisitor visit, void *userdata);
