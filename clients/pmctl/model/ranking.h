#pragma once

/* The rows of a table in order, each with its share of the whole. */

#include "clients/pmctl/model/grid.h"

typedef enum SortOrder {
    SORT_HIGHEST,
    SORT_LOWEST,
    SORT_BY_NAME,
    SORT_ORDER_COUNT,
} SortOrder;

typedef struct Row {
    const FrameColumn *column;
    const FrameCell *cells; /* One for each series. */
    /* The ranked value. For a cgroup's rate, less that of the counted cgroups inside it. NAN when unknown. */
    double own;
    /* Of the sum over all rows, so that nothing is in two shares. NAN unless the series is a rate. */
    double share;
    bool has_nested;
} Row;

typedef LIST(Row) RowList;

/* These borrow from their source, and leave out columns that were not counted at that time. They return 0 or
 * -ENOMEM. The grid has one bin. */
int rows_of_frame(const Frame *frame, Arena *arena, RowList *ret);
int rows_of_grid(const Grid *grid, Arena *arena, RowList *ret);

/* Sets `own` and `share` from one series, and sorts. Rows with no value come last, and (other) after them. */
void rows_rank(RowList *rows, const SeriesList *series, size_t ranked, SortOrder order);
void rows_sort_by_peak(RowList *rows, size_t ranked);
Quantity format_row_share(const Row *row, size_t ranked);
