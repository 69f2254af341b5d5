#pragma once

/* Finds the short stretches in which an event ran far above its usual rate. A coarse grid's peaks say where to look,
 * and the daemon is then asked for those places as finely as it keeps them. */

#include "clients/pmctl/model/grid.h"

enum {
    /* A burst's peak is at least this many times the usual peak of its CPU or cgroup. */
    BURST_FACTOR = 2,
    BURSTS_PER_EVENT = 5,
};

typedef struct Burst {
    const char *event;
    /* It lies within these. They are as sharp as the history is fine at that age. */
    int64_t start_us, end_us;
    const char *hottest; /* The CPU or cgroup with the highest peak. */
    const char *places;  /* It and the other CPUs that burst with it, as a list. */
    double peak, usual;  /* Rates of the hottest. */
    double extra;        /* The count above the usual, over all its places. */
    bool estimated;
    const char *cgroup, *service; /* The path and title of the cgroup that did most of the extra, or NULL. */
} Burst;

typedef LIST(Burst) BurstList;

/* Searches the query's events over its range. The result is by event, and within one the highest first. */
int bursts_find(Connection *connection, const DaemonStatus *status, const FrameQuery *query, Arena *arena,
                BurstList *ret, Error *error);
Quantity format_burst_length(const Burst *burst);
/* NULL when memory runs out. */
json_t *bursts_json(const BurstList *bursts, Rollup by);
