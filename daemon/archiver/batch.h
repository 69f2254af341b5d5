#pragma once

/* What one commit writes. The loop gathers it, and it then belongs to a job until that is done. */

#include "daemon/archive/block.h"

typedef struct RawBlock {
    Tier tier;
    Span span;
    bool is_tail; /* Samples that are in no row of seconds yet. It takes the place of the last such block. */
    Buffer raw;
} RawBlock;

/* Zero is an empty one. */
typedef struct Batch {
    RawBlock *blocks;
    size_t count;
    size_t bytes;
    json_t *incidents; /* By id as text: the incident, or null for one to delete. */
    json_t *facts;     /* By name. */
} Batch;

/* Each returns 0 or -ENOMEM. */
int batch_add_rows(Batch *batch, const Store *store, RowRun run, bool is_tail);
/* These two take the reference to the value, which is NULL if memory has run out. */
int batch_set_incident(Batch *batch, int64_t id, json_t *incident);
int batch_set_fact(Batch *batch, const char *name, json_t *value);
void batch_done(Batch *batch);

static inline bool batch_is_empty(const Batch *batch) {
    return batch->count == 0 && !batch->incidents && !batch->facts;
}
