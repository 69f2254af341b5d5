#pragma once

/* Lists the cgroups that some globs match, again and again. The walk runs on a thread of its own, and the longer it
 * takes, the less often. */

#include "common/base/buffer.h"
#include "common/cgroup/tree.h"
#include "daemon/runtime/worker.h"

typedef struct ListedCgroup {
    uint64_t inode;    /* 0 for the root. A new cgroup at an old path has another. */
    uint64_t usage_ns; /* The CPU time that it has used. 0 unless the list is crowded. */
    const char *path;
} ListedCgroup;

typedef struct CgroupListing {
    int error; /* With one, the list is not whole, and says nothing about who has gone. */
    Buffer records;
} CgroupListing;

/* A parent comes before its children. `*offset` starts as 0. Returns false after the last. */
bool cgroup_listing_next(const CgroupListing *listing, size_t *offset, ListedCgroup *ret);

typedef void (*CgroupListener)(const CgroupListing *listing, void *userdata);
typedef struct CgroupWatcher CgroupWatcher;

int cgroup_watcher_new(sd_event *loop, CgroupListener listener, void *userdata, CgroupWatcher **ret);
/* The listener hears nothing more. */
void cgroup_watcher_free(CgroupWatcher *watcher);

/* Says what to list, and starts a walk. The listener gets no listing of what was asked before. Both arguments are
 * borrowed until the next call. Without a `root`, every listing is empty. A list of more than `room` is crowded. */
void cgroup_watcher_aim(CgroupWatcher *watcher, const char *root, const StringList *globs, uint64_t room);
/* For once a second. Starts a walk, unless walks would then take more than this share of one CPU. */
void cgroup_watcher_poll(CgroupWatcher *watcher, double max_overhead);
/* Waits for the walk under way. For the start, when there is no tick to hold up. */
void cgroup_watcher_wait(CgroupWatcher *watcher);
/* The share of one CPU that its walks take. */
double cgroup_watcher_overhead(const CgroupWatcher *watcher);
