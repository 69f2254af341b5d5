#pragma once

/* The daemon's bursts as rows of a table, seen from a CPU, the machine or a cgroup. */

#include "clients/pmctl/model/findings.h"
#include "clients/pmctl/model/frame.h"

enum {
    BURSTS_PER_EVENT = 5
};

/* Its text belongs to the incident or to the arena. */
typedef struct Burst {
    const Incident *incident;
    const char *hottest; /* The CPU or cgroup with the highest peak. */
    const char *places;  /* It and the other CPUs that burst with it, as a list. */
    double peak, usual;  /* Rates of the hottest. */
    double extra;        /* The count above the usual, over all its places. */
    const Cause *culprit;
} Burst;

typedef LIST(Burst) BurstList;

/* Whether it is of one of the query's series, and on one of its CPUs. This is a filter for findings_gather(). */
bool incident_fits_query(const Incident *incident, const void *query);
/* Those that fit the query, by event, and within one the highest first. Returns 0 or -ENOMEM. */
int bursts_list(const Findings *findings, const FrameQuery *query, Arena *arena, BurstList *ret);
/* NULL when memory runs out. */
json_t *bursts_json(const BurstList *bursts, Rollup by);
