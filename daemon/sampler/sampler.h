#pragma once

/* The only part of the daemon that touches a counter. On each tick it reads every group and ends a row of history.
 * The servers read its fields, and change nothing but through these calls. */

#include "daemon/source/perf/cgroup-source.h"
#include "daemon/sampler/pacer.h"
#include "daemon/runtime/ticker.h"

/* One wish for a pause. Its holder keeps it in place until sampler_release(). */
typedef struct PauseLease {
    struct PauseLease *next;
    uint64_t until_ns; /* UINT64_MAX for no end. */
    bool active;
} PauseLease;

typedef struct SamplerHooks {
    void (*on_tick)(void *userdata);
    void (*on_second)(void *userdata);
    void *userdata;
} SamplerHooks;

typedef struct Sampler {
    const Setup *setup; /* Borrowed. */
    const Access *access;
    SamplerHooks hooks;
    Ticker *ticker;

    Sites sites;
    Timeline timeline;
    Retention retention;
    Meter *machine;
    Cgroups cgroups;
    Ledger ledger;
    Pacer pacer;
    /* Grows whenever a site, group, track or cgroup comes, goes or moves: pointers into them are then stale. */
    uint64_t generation;
    uint64_t fitted_changes; /* The sites' `changes` that everything has room for. */
    bool needs_fit;

    PauseLease *leases;
    PauseLease unheld_lease;
    bool paused;
    uint64_t row_paused_ns; /* Of the row under way, up to `pause_counted_ns`. */
    uint64_t pause_counted_ns;

    uint64_t started_ns;
    uint64_t tick_due_ns;
    uint64_t chores_due_ns;
    uint64_t read_ns;  /* Of the latest sweep, or 0. */
    uint64_t whole_ns; /* History up to here waits for no estimate. */
    uint64_t extra_reads_paid_ns;
    bool saw_hotplug;
    bool has_closed_counters;
    bool is_opening;

    uint64_t sweeps;
    uint64_t sweeps_ns;
    uint64_t missed_ticks;
} Sampler;

/* Returns with the counters open. */
int sampler_new(sd_event *loop, const Setup *setup, const Access *access, uint64_t descriptor_budget, Sampler **ret,
                Error *error);
void sampler_free(Sampler *sampler);

/* Closes our pinned groups, which would stand in the way of a new plan's trials. They open again by themselves. */
void sampler_yield_pinned(Sampler *sampler);
/* Goes over to another setup. After a failure the old one is still at work. */
int sampler_switch(Sampler *sampler, const Setup *setup, uint64_t descriptor_budget, Error *error);

/* Brings the totals up to date, unless they are at most this old. */
void sampler_freshen(Sampler *sampler, uint64_t max_age_ns);
/* Brings them up to date, unless clients have had too many such reads of late. */
void sampler_read_for_client(Sampler *sampler);

/* Without a `lease`, the sampler keeps the pause itself. */
void sampler_pause(Sampler *sampler, PauseLease *lease, uint64_t until_ns);
void sampler_release(Sampler *sampler, PauseLease *lease);
void sampler_release_all(Sampler *sampler);
/* When the last pause ends. */
uint64_t sampler_paused_until(const Sampler *sampler);

/* For the files that make up the sampler: */
Sweep sampler_sweep_at(Sampler *sampler, uint64_t now_ns);
void sampler_read(Sampler *sampler, uint64_t now_ns, bool ends_row);
void sampler_close(Sampler *sampler, Gap reason, bool only_pinned);
/* Opens what is closed, for a short while at most, and sets the timer. */
void sampler_carry_on(Sampler *sampler);
void sampler_end_expired_pauses(Sampler *sampler, uint64_t now_ns);
