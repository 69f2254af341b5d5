#include "clients/pmctl/commands/top/columns.h"

#include "clients/pmctl/model/cell.h"
#include "clients/pmctl/text/output.h"

enum {
    WIDEST_COLUMN = 24
};

int series_column_width(const SeriesInfo *series) {
    int width = display_width(series->name) + 2;
    return MIN(MAX(width, CELL_WIDTH + 1), WIDEST_COLUMN);
}

ColumnRange fit_columns(const SeriesList *series, size_t chosen, int room) {
    ColumnRange range = {chosen, chosen + 1, series_column_width(&series->items[chosen])};
    while (range.first > 0 && range.width + series_column_width(&series->items[range.first - 1]) <= room)
        range.width += series_column_width(&series->items[--range.first]);
    while (range.end < series->count && range.width + series_column_width(&series->items[range.end]) <= room)
        range.width += series_column_width(&series->items[range.end++]);
    return range;
}
