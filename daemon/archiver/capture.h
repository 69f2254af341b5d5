#pragma once

/* Chooses the store's rows that go to disk, and takes each once.
 *
 * The tiers nest on disk, so that the finer can be deleted without leaving a part of a row: a block of seconds lies
 * within one minute, and a block of samples is made of whole seconds. */

#include "daemon/archiver/batch.h"
#include "daemon/incidents/incidents.h"

enum {
    /* How many rows of seconds back an incident can still get its samples. */
    SAMPLED_REACH = 512
};

/* Zero is a valid start. */
typedef struct Capture {
    uint64_t next_row[TIER_COUNT];   /* Of seconds and minutes. */
    uint64_t until_ns;               /* All before this is taken. */
    uint64_t sampled[SAMPLED_REACH]; /* By a row of seconds, modulo the size: one more than it, once its samples are. */
} Capture;

/* For once a second. It takes a few blocks at most, unless it `is_last`. Returns whether a commit is due. */
bool capture_rows(Capture *capture, const Store *store, const Incidents *incidents, uint64_t interval_ns, bool is_last,
                  Batch *batch);
