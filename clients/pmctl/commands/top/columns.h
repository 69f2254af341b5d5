#pragma once

/* Which of a table's series fit on the screen. */

#include "clients/pmctl/model/daemon-status.h"

typedef struct ColumnRange {
    size_t first, end;
    int width;
} ColumnRange;

/* With a gutter, and room for the mark of the sort order. */
int series_column_width(const SeriesInfo *series);
/* As many as fit in `room`, from as near the first as still shows `chosen`. */
ColumnRange fit_columns(const SeriesList *series, size_t chosen, int room);
