#pragma once

/* The sampler's insides, and what its files ask of each other. */

#include "daemon/runtime/ticker.h"
#include "daemon/sampler/hotplug.h"
#include "daemon/sampler/pacer.h"
#include "daemon/sampler/sampler.h"
#include "daemon/source/source.h"

enum {
    MAX_SOURCES = 4
};

struct Sampler {
    SamplerOptions options;
    Store *store;
    Status status;
    SourceContext context;
    Source *sources[MAX_SOURCES];
    size_t source_count;

    Ticker *ticker;
    Pacer pacer;
    uint64_t tick_due_ns;
    bool has_new_rhythm; /* The wall clock has stepped since the tick was set. */
    uint64_t second_due_ns;
    int64_t suspended_ns; /* os_suspended_ns(), as far as the store has it. */

    Hotplug hotplug;
    uint64_t fitted_changes; /* The hotplug's `changes` that everything has room for. */
    bool saw_hotplug;

    PauseLease *leases;
    PauseLease unheld_lease;
    uint64_t pause_noted_ns; /* The store knows of the pause up to here. */

    bool has_closed_counters;
    bool has_unread_counters; /* So the next scrape reads first, however recent the last read. */
    uint64_t extra_reads_paid_ns;
};

#define SOURCES_EACH(source, sampler) \
    for (Source * source, **source##_at = (sampler)->sources; \
         source##_at < (sampler)->sources + (sampler)->source_count && ((source) = *source##_at); source##_at++)

/* tick.c */
void sampler_wake(void *userdata);
void sampler_read(Sampler *sampler, bool ends_row);
void sampler_close(Sampler *sampler, Gap reason, bool only_pinned);
void sampler_open(Sampler *sampler, Opening *opening);
/* Opens what is closed, for a short while at most, and sets the timer. */
void sampler_open_and_schedule(Sampler *sampler);
void sampler_schedule_first_tick(Sampler *sampler);

/* switch.c. What fails here is tried again a second later, and the counters go on meanwhile. */
void sampler_follow_hotplug(Sampler *sampler);

/* pause.c */
void sampler_end_expired_pauses(Sampler *sampler, uint64_t now_ns);
