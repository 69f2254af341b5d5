#pragma once

/* The answer to History or Watch. It is made in small pieces, so that no query holds up a tick. */

#include "daemon/control/call.h"
#include "daemon/query/cells.h"

enum {
    STREAM_MAX_SINGLE_REPLY_VALUES = 16384
};

/* What was asked for. Times are on the sampler's clock. */
typedef struct Query {
    Arena arena;
    StringList names; /* Empty for all. */
    bool with_metrics;
    bool with_peaks;
    bool is_watch;
    Rollup rollup;
    const CpuList *only;
    uint64_t from_ns;
    uint64_t until_ns;
    uint64_t step_ns;
} Query;

/* After a failure too, free `query->arena`. */
int query_parse(Call *call, const Sampler *sampler, bool is_watch, Query *query);
/* The layout that the query's names belong to. */
const Layout *query_layout(const Query *query, const Sampler *sampler);

typedef struct Stream Stream;

int stream_new(Call *call, const Sampler *sampler, bool is_watch, Stream **ret);
void stream_free(Stream *stream);

typedef enum StreamState {
    STREAM_WORKING, /* Call again. */
    STREAM_WAITING, /* Call again after a tick. */
    STREAM_ENDED,
} StreamState;

/* Does a piece of work. It may leave a reply in `call`, and does when it ends, unless memory has run out. */
StreamState stream_advance(Stream *stream, const Sampler *sampler, Call *call);
