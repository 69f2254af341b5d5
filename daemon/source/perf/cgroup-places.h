#pragma once

/* Decides which of the listed cgroups get counters: those that [cgroups] matches, and past `max` the busiest. */

#include "daemon/cgroup/watcher.h"
#include "daemon/source/namer.h"
#include "daemon/source/places.h"

typedef struct Applicant {
    uint64_t inode;
    uint64_t usage_ns;
    Place place;
    bool is_matched;
    bool awaits_name; /* A pod's log may yet change that. */
    bool is_refused;  /* It cannot be counted, and takes no place. */
} Applicant;

/* Zero is an empty one. */
typedef struct CgroupPlaces {
    Applicant *items; /* By inode. */
    size_t count;
    size_t capacity;
    Applicant *spare; /* For the next listing. */
    size_t spare_capacity;
    uint64_t listed_ns;
} CgroupPlaces;

/* After a failure nothing has changed. */
int cgroup_places_assign(CgroupPlaces *places, const CgroupListing *listing, Namer *namer, const StringList *patterns,
                         uint64_t max);
/* NULL when it was not listed. */
Applicant *cgroup_places_find(const CgroupPlaces *places, uint64_t inode);
/* For new patterns. Who holds a place keeps it if it still matches. */
void cgroup_places_forget_matches(CgroupPlaces *places);
void cgroup_places_done(CgroupPlaces *places);
