#pragma once

/* The one way to read history: a query goes through a range of time, slice by slice, and gives a cell for each of its
 * items and columns.
 *
 * It works in small pieces, so that it holds up no tick. Between two calls the store may change in any way: a query
 * keeps no pointer into it, and a slice that has begun keeps its items. */

#include "daemon/query/cursor.h"
#include "daemon/query/shown.h"

typedef struct QueryRequest {
    StringList names; /* Empty for all that is counted. */
    bool with_metrics;
    bool with_ranges;
    Rollup rollup;
    const CpuList *only; /* NULL for all. */
    Span range;          /* A row is in it if its middle is. */
    uint64_t step_ns;    /* 0 for each row as fine as it is kept. */
    /* It follows the present. Its columns are then the targets of each slice, and not all of the range. */
    bool is_live;

    /* For cgroups, pods and processes, as ShownRules has them: */
    const char *cgroup;
    size_t top;
    const char *rank_by;
    bool keeps_columns; /* They only grow, even where they would be those of each slice. */
} QueryRequest;

/* Set `request`, whose lists it borrows, and `cursor.archive`. Leave the rest zero. */
typedef struct Query {
    QueryRequest request;
    Cursor cursor;

    /* These are valid once a call has said QUERY_HAS_SLICE, and until the next call. */
    Inputs inputs;
    Slice slice;
    Columns columns;
    uint64_t columns_serial; /* Grows whenever they may have changed. */

    Inputs machine_inputs; /* These two are for cgroups, pods and processes. */
    Shown shown;
    Arena columns_arena;
    uint64_t columns_made_for;
    uint64_t measures_generation;
    uint64_t step_end_ns; /* Of the slice under way. */
    bool has_begun;
    bool is_in_slice;
} Query;

typedef enum QueryProgress {
    QUERY_WORKING,
    QUERY_HAS_SLICE,
    QUERY_AWAITS_DISK,
    QUERY_RAN_DRY, /* No row is left, so far. The items and columns are valid. */
} QueryProgress;

/* Up to where a live query may go. */
typedef struct QueryHorizon {
    uint64_t rows_ns;  /* Rows that end later may still change. */
    uint64_t steps_ns; /* Steps that end later may get more rows. */
} QueryHorizon;

#define QUERY_NO_HORIZON ((QueryHorizon){TIME_NEVER, TIME_NEVER})

/* Does a piece of work, and adds to `*work` how many cells of history it went through. Returns a QueryProgress or
 * a negative errno. */
int query_advance(Query *query, const Store *store, QueryHorizon horizon, size_t *work, Error *error);
/* Goes back to `time_ns`, and keeps the columns that it has found. */
void query_rewind(Query *query, uint64_t time_ns);
void query_done(Query *query);

static inline void query_done_cleanup(Query *query) {
    query_done(query);
}

static inline Cell query_cell(const Query *query, size_t item, size_t column) {
    return cell_evaluate(&query->slice, &query->inputs, &query->inputs.items.items[item],
                         &query->columns.items[column]);
}
