#pragma once

/* The cgroups that are being counted, and those that went a moment ago and await their last scrape. */

#include "daemon/cgroup/names.h"
#include "daemon/source/perf/machine-source.h"
#include "daemon/plan/setup.h"

typedef struct Cgroup {
    struct Cgroup *next;
    Arena arena;
    const char *raw_path;
    CgroupNames names;
    uint64_t inode; /* As listed. A new cgroup at an old path has another. */
    int fd;         /* Owned; -1 once it is gone. */
    Meter *meter;
    Meter *successor; /* During a reload. */
    bool seen;
    bool scraped; /* Since it went. */
    uint64_t gone_ns;
} Cgroup;

typedef struct Cgroups {
    Cgroup *first; /* Oldest first. */
    uint64_t counted;
    uint64_t left_out;
    int error; /* Of the last scan. */
} Cgroups;

#define CGROUPS_EACH(cgroup, cgroups) for (Cgroup *cgroup = (cgroups)->first; cgroup; (cgroup) = (cgroup)->next)

static inline bool cgroup_is_gone(const Cgroup *cgroup) {
    return cgroup->fd < 0;
}

/* Picks up new cgroups, and lets go of those that went. Returns whether the list has changed. */
bool cgroups_scan(Cgroups *cgroups, const Setup *setup, Sweep *sweep);
void cgroups_note_scrape(const Cgroups *cgroups);
void cgroups_done(Cgroups *cgroups, Sweep *sweep);
