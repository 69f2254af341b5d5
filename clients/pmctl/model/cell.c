#include "clients/pmctl/model/cell.h"

#include "common/base/text.h"

Quantity format_cell(const FrameCell *cell, const SeriesInfo *series, bool peak) {
    if (!cell_is_gap(cell))
        return mark_estimate(format_series_value(series, cell_height(cell, peak)), cell_is_estimate(cell));
    Quantity reason;
    text_format(reason.text, sizeof(reason.text), "%s", gap_name(cell->gap));
    return reason;
}

Quantity format_beside(const FrameCell *cell, const SeriesInfo *series, double value) {
    return mark_estimate(format_series_value(series, value), cell_is_estimate(cell));
}

Quantity format_peak(const FrameCell *cell, const SeriesInfo *series) {
    return format_beside(cell, series, cell->peak);
}

double lowest_coverage(const FrameCell *cells, size_t count) {
    double lowest = NAN;
    for (size_t i = 0; i < count; i++)
        if (!isnan(cells[i].value) || cell_is_gap(&cells[i]))
            lowest = fmin(lowest, cells[i].coverage);
    return lowest;
}

bool cells_are_absent(const FrameCell *cells, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!cell_is_absent(&cells[i]))
            return false;
    return true;
}
