#pragma once

/* The value of an event or a metric in one column, from the sums of one slice. It is arithmetic alone. */

#include "daemon/query/columns.h"

typedef struct Cell {
    double value;    /* For an event, per second of the time that was measured. NAN for none, */
    double peak;     /* and this too. */
    double coverage; /* The measured share of the time in which the column existed. */
    double lifetime; /* The share of the slice in which it existed. Below 1 only for a cgroup or a process. */
    Gap gap;
    Range range; /* Of a ratio, if it was asked for. */
} Cell;

/* The rows that give one value for each item and column. */
typedef struct Slice {
    Span span;
    Gap hole; /* Why nothing is kept of a part of it. */
    LaneSums lanes;
    TargetSums targets;
} Slice;

Cell cell_evaluate(const Slice *slice, const Inputs *inputs, const QueryItem *item, const Column *column);
