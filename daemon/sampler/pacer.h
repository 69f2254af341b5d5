#pragma once

/* Chooses the interval: as configured, or for `auto` the shortest that keeps sweeps under `max_overhead`. */

#include "daemon/config/config.h"

enum {
    PACER_WINDOW = 15
};

typedef struct Pacer {
    uint64_t interval_ns;
    uint64_t shortest_ns;
    uint64_t longest_ns;
    double max_overhead;

    uint64_t sweeps_ns[PACER_WINDOW];
    uint64_t sweep_count;
    uint64_t cheap_since_ns; /* Since when a shorter interval would have done, or 0. */
    uint64_t patience_ns;
} Pacer;

/* Zero is a valid start. An automatic interval survives a reload. */
void pacer_configure(Pacer *pacer, const Config *config);
/* `other_overhead` is the share of `max_overhead`'s CPU that is taken besides sweeps. */
void pacer_observe(Pacer *pacer, uint64_t sweep_ns, double other_overhead, uint64_t now_ns);
/* Of the latest sweeps. A median, since one sweep that was preempted says nothing about the cost. */
uint64_t pacer_usual_sweep_ns(const Pacer *pacer);
