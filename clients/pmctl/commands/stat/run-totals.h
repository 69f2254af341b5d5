#pragma once

/* The daemon's totals before and after a command's run. Their difference is the run's count only if
 *   - each was read when it was asked for, so that the two enclose the run;
 *   - the same counters were behind both (the event's `epoch`); and
 *   - nothing went unmeasured in between (its `unmeasured_seconds`).
 * A daemon of release 0.1 tells none of this. Its clock and its history are checked instead. */

#include "clients/pmctl/model/selection.h"

typedef struct TotalsReading {
    json_t *reply; /* Owned. */
    bool is_from_old_daemon;
    bool is_stale;    /* An old daemon that was busy gave its last reading. */
    int64_t asked_us; /* On our own CLOCK_BOOTTIME. */
} TotalsReading;

typedef struct RunTotals {
    /* Set by the caller, and borrowed. */
    Arena *arena;
    const char *cpus; /* NULL for all. */
    const DaemonStatus *status_before;

    /* Filled in by run_totals_begin() and run_totals_end(). */
    TotalsReading before, after;
    DaemonStatus status_after;
    uint64_t elapsed_ns;
    SeriesList events; /* All that have values after the run, as a metric can need one that is not shown. */
    Gap *gaps;         /* For each of those, what the history says was missed. */
} RunTotals;

int run_totals_begin(RunTotals *totals, Connection *connection, Error *error);
int run_totals_end(RunTotals *totals, Connection *connection, Error *error);
void run_totals_done(RunTotals *totals);

/* An event's or a metric's entry in the reading, or NULL. */
const json_t *reading_event(const TotalsReading *reading, const char *name);
const json_t *reading_metric(const TotalsReading *reading, const char *name);

/* Whether `epoch` and `unmeasured_seconds` are the same in two entries, or are in neither. */
bool entries_are_continuous(const json_t *before, const json_t *after);

/* Why the difference of an event's totals is not its count over the run. NULL if it is. */
const char *run_totals_flaw(const RunTotals *totals, const char *name);
