#pragma once

/* A series is the counts of one event over time: for each lane of the machine, or for each cgroup and process.
 * Its key holds across reloads and boots, so that unlike counts are never joined and like ones always are. */

#include "daemon/store/machine-counts.h"

typedef struct SeriesKey {
    const char *event;
    /* Empty for the event's own series. A metric whose events share another group than the one that feeds their own
     * series has series of its own, so that its parts are counted at the same instants. */
    const char *metric;
    Scope scope;
    /* What is counted on each PMU, as words of the form PMU=CODE. CODE is "?" where the PMU cannot count it. */
    const char *meaning;
} SeriesKey;

typedef struct Series {
    SeriesKey key;         /* Owns its strings. */
    Spans lives;           /* When a source fed it. */
    unsigned holds;        /* How many sources feed it, or are about to. */
    uint64_t epoch;        /* Changes whenever other counters come to stand behind the totals. */
    size_t target_slot;    /* For SCOPE_CGROUP: its index in each target's counts. */
    MachineCounts machine; /* For the other scopes. */
} Series;

int series_new(const SeriesKey *key, Series **ret);
void series_free(Series *series);
DEFINE_CLEANUP(Series *, series_free);

static inline bool series_is_fed(const Series *series) {
    return spans_last_end(&series->lives) == TIME_NEVER;
}

/* Whether they have the same names and PMUs, and count the same wherever both count. */
bool series_keys_agree(const SeriesKey *a, const SeriesKey *b);
/* Takes the meaning of a key that agrees, if it knows more. */
int series_refine_meaning(Series *series, const char *meaning);
bool meaning_has_pmu(const char *meaning, const char *pmu);
