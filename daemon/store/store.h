#pragma once

/* The store owns the timeline and every series. Sources write to it, through this header and charging.h; all others
 * get a const pointer, and only read.
 *
 * Invariants:
 * - Rows are contiguous in time, and every series numbers them as the timeline does.
 * - A series or a target outlives whatever fed it, until no kept row has anything of it or the memory limit ends it.
 * - A total never falls.
 * - A pointer to a lane, a series' counts or an exported target's holds while `generation` stays the same. */

#include "daemon/store/charges.h"
#include "daemon/store/lane.h"
#include "daemon/store/ranges.h"

/* Zero is an empty store. It needs store_fit() and store_start() before its first row. */
typedef struct Store {
    Timeline timeline;
    Retention retention;
    uint64_t memory_limit;
    uint64_t row_end_ns; /* Where the row under way ends, once a tick has said so. TIME_NEVER until then. */
    uint64_t resumed_ns; /* The end of the last suspend. */
    uint64_t generation;
    uint64_t archived_from_ns; /* Where history on disk begins, or 0 without any. */

    Measures measures;
    uint64_t measures_generation;
    Ratios ratios;
    Series **series;
    size_t series_count;

    Lanes cpus;
    Lanes uncore;
    uint64_t cpus_epoch; /* Grows whenever the set of wanted CPUs changes. */
    Tally *scratch;      /* For merges. */
    size_t scratch_width;

    Targets targets;
    size_t top_processes; /* How many a row keeps. */
    Charges charges[TIER_COUNT];
    Spans outages[GAP_COUNT]; /* By reason, when nothing was charged to any target. No two overlap. */
    Arena group_arena;
    StringList group_names; /* By slot. */
} Store;

#define SERIES_EACH(item, store) \
    for (Series * item, **item##_at = (store)->series; \
         item##_at && item##_at < (store)->series + (store)->series_count && ((item) = *item##_at); item##_at++)

void store_done(Store *store);

static inline void store_done_cleanup(Store *store) {
    store_done(store);
}

/* For readers: */

static inline const Lanes *store_lanes(const Store *store, Scope scope) {
    return scope == SCOPE_UNCORE ? &store->uncore : &store->cpus;
}

/* Where history begins, in memory or on disk. */
static inline uint64_t store_oldest(const Store *store) {
    uint64_t in_memory_ns = timeline_oldest(&store->timeline);
    return store->archived_from_ns > 0 ? MIN(store->archived_from_ns, in_memory_ns) : in_memory_ns;
}

/* NULL when there is none. */
Series *store_find_series(const Store *store, const SeriesKey *key);
/* The series of these names that is fed now, or NULL. */
const Series *store_fed_series_of(const Store *store, const char *event, const char *metric, Scope scope);

static inline const Series *store_fed_series(const Store *store, const char *event, Scope scope) {
    return store_fed_series_of(store, event, "", scope);
}

/* The index of a group in each target's `times`, or -1. */
int store_group_slot(const Store *store, const char *name);
/* All that is set aside for history. */
uint64_t store_bytes(const Store *store);

/* Changing what is counted takes two steps, so that a reload changes everything or nothing. First, what can fail: */

/* Finds or makes the series, and keeps it until store_release_series(). */
int store_hold_series(Store *store, const SeriesKey *key, Series **ret);
/* Gives the slot, or negative errno. */
int store_add_group(Store *store, const char *name);
int store_add_lane(Store *store, Scope scope, const Lane *lane);
/* Makes room for the series that are held, on all lanes, for this retention beside the present one. */
int store_make_room(Store *store, const Retention *retention);

/* Then, what cannot: */

void store_release_series(Series *series);
/* The series that are held are fed from now on, and the others no longer. Takes `measures`, and `ratios`,
 * which ratios_hold() made of them. */
void store_switch_series(Store *store, Measures *measures, Ratios *ratios, uint64_t now_ns);

/* Makes room for this retention, changes to it, and gives back the room that it does not need. After a failure the
 * old retention holds. */
int store_fit(Store *store, const Retention *retention, uint64_t memory_limit);

/* Time: */

void store_start(Store *store, uint64_t now_ns);
/* Returns whether the wall clock has stepped. All history then moves with it. */
bool store_follow_wall_clock(Store *store, int64_t wall_offset_ns);
/* A tick says where the row ends, has the sources read, and commits. Rows that are older than `settling_ns` are then
 * merged into the coarser tiers. */
void store_end_row(Store *store, uint64_t end_ns);
void store_commit(Store *store, uint64_t settling_ns);
/* Right after a commit: adds a row in which the machine was suspended. */
void store_note_suspend(Store *store, uint64_t end_ns);
/* Lets go of the series and targets that are over. For once a second. */
void store_expire(Store *store, uint64_t now_ns);
