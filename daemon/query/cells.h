#pragma once

/* The value of an event or a metric in each column, over one slice of history. */

#include "daemon/query/columns.h"

/* With neither an event nor a metric, it is absent everywhere. */
typedef struct Subject {
    const char *name;
    const WantedEvent *event;
    const PlannedMetric *metric;
} Subject;

typedef struct Cell {
    double value; /* NAN for none, */
    double peak;  /* and this too. */
    double coverage;
    Gap gap;
} Cell;

/* Fills a cell for each column. Returns how many cells of history it went through. */
size_t cells_evaluate(const Sampler *sampler, const Subject *subject, const Columns *columns, const Slice *slice,
                      Cell *cells);
