#pragma once

/* What a query asks for, and the series that it takes to answer. */

#include "common/events/formula.h"
#include "daemon/store/store.h"

/* An event or a metric. An event is taken as a formula with one input. */
typedef struct QueryItem {
    const char *name;
    Scope scope;
    const Formula *formula; /* NULL for an event. */
    uint64_t until_ns;      /* It has no values after this. */
    size_t input_count;     /* 0 when it has none at all. */
    size_t inputs[FORMULA_MAX_INPUTS];
    bool has_range;
    size_t range_input;
} QueryItem;

typedef struct QueryInput {
    SeriesKey key; /* With a metric, the event's own series serves in the rows that the metric's lacks. */
    bool is_gauge;
    bool is_range; /* Of `item`. See range-sums.h. */
    size_t item;
} QueryInput;

/* It shares nothing with the store. Zero is an empty one. */
typedef struct Inputs {
    Arena arena;
    LIST(QueryItem) items;
    LIST(QueryInput) list;
} Inputs;

/* Without `names`: every event that is counted and fits the rollup, and with `with_metrics` every such metric too. */
int inputs_find(const Store *store, const StringList *names, bool with_metrics, Rollup rollup, Inputs *ret);
void inputs_done(Inputs *inputs);

/* Consecutive rows of a run that one series serves. `series` is NULL where none does. */
typedef struct InputRows {
    const Series *series;
    RowRun run;
} InputRows;

/* Takes the first such rows off `rest`, which must not be empty. */
InputRows input_take_rows(const QueryInput *input, const Store *store, RowRun *rest);
