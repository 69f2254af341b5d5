#pragma once

/* Finds the short stretches in which an event ran far above its usual rate. A coarse grid's peaks say where to look,
 * and the daemon is then asked for those places as finely as it keeps them. */

#include "clients/pmctl/model/grid.h"

enum {
    /* A burst's peak is at least this many times the usual peak of its CPU or cgroup. */
    BURST_FACTOR = 3,
    BURSTS_PER_EVENT = 5,
    /* Enough for a usual rate, and cheap at 512 CPUs. */
    BURST_SEARCH_BINS = 60,
};

typedef struct Burst {
    const Series *series;
    /* It lies within these. They are as sharp as the history is fine at that age. */
    int64_t start_us, end_us;
    const char *hottest; /* The CPU or cgroup with the highest peak. */
    const char *places;  /* It and the other CPUs that burst with it, as a list. */
    double peak, usual;  /* Rates of the hottest. */
    double extra;        /* The count above the usual, over all its places. */
    bool estimated;
} Burst;

typedef LIST(Burst) BurstList;

/* `grid` holds the answer to `query`, with peaks. The result is by series, and within one the highest first. */
int bursts_find(Connection *connection, const Query *query, const Grid *grid, Arena *arena, BurstList *ret,
                Error *error);
/* NULL when memory runs out. */
json_t *bursts_json(const BurstList *bursts, Rollup by);
