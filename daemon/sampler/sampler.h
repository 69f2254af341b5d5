#pragma once

/* The sampler keeps time for the sources: on each tick it has them read, and ends a row of the store. Between ticks it
 * follows hotplug, ends pauses, and has closed counters opened. */

#include "daemon/runtime/ticker.h"
#include "daemon/runtime/worker.h"
#include "daemon/status/status.h"

typedef struct Sampler Sampler;

/* One wish for a pause. Its holder keeps it in place until sampler_release(). */
typedef struct PauseLease {
    struct PauseLease *next;
    uint64_t until_ns; /* TIME_NEVER for no end. */
    bool active;
} PauseLease;

/* All of it is borrowed, and must outlive the sampler. */
typedef struct SamplerOptions {
    sd_event *loop;
    Store *store; /* Empty. */
    Worker *worker;
    const Access *access;         /* For the start, which may wait. */
    const Access *ticking_access; /* For all later opens, which must not. */
    void (*on_tick)(void *userdata);
    void (*on_second)(void *userdata);
    void *userdata;
} SamplerOptions;

/* Returns with the counters open. It borrows `setup` until the next sampler_switch() that succeeds. */
int sampler_new(const SamplerOptions *options, const Setup *setup, uint64_t descriptor_budget, Sampler **ret,
                Error *error);
void sampler_free(Sampler *sampler);

/* For ticker_run_loop(). */
Ticker *sampler_ticker(const Sampler *sampler);

/* It is always in the same place. What is worked out only on request is as of the last sampler_describe(). */
const Status *sampler_status(const Sampler *sampler);
/* Brings all of the status up to date, which takes a look at every counter. */
const Status *sampler_describe(Sampler *sampler);

/* While a new plan is tried, our pinned groups would stand in its way. They stay closed until the second call. */
void sampler_yield_pinned(Sampler *sampler);
void sampler_reclaim_pinned(Sampler *sampler);
/* Goes over to another setup. After a failure the old one is still at work. */
int sampler_switch(Sampler *sampler, const Setup *setup, uint64_t descriptor_budget, Error *error);

/* Tells the store of a step of the wall clock. Each tick does so too. */
void sampler_follow_wall_clock(Sampler *sampler);
/* Ends the row under way now, as before a stop. */
void sampler_end_row(Sampler *sampler);
/* Brings the totals up to date, unless they are at most this old. */
void sampler_freshen(Sampler *sampler, uint64_t max_age_ns);
/* Brings them up to date, unless clients have had too many such reads of late. Returns whether it did. */
bool sampler_read_for_client(Sampler *sampler);

/* Without a `lease`, the sampler keeps the pause itself. */
void sampler_pause(Sampler *sampler, PauseLease *lease, uint64_t until_ns);
void sampler_release(Sampler *sampler, PauseLease *lease);
void sampler_release_all(Sampler *sampler);
