#include "clients/pmctl/model/grid.h"

#include <assert.h>

#include "clients/pmctl/text/timestamp.h"
#include "common/base/text.h"

static size_t track_length(const Grid *grid) {
    return grid->series_count * grid->bins;
}

size_t grid_find_track(const Grid *grid, const char *id, size_t likely) {
    for (size_t i = 0; i < grid->track_count; i++) {
        size_t track = (likely + i) % grid->track_count;
        if (text_equal(grid->columns[track].id, id))
            return track;
    }
    return grid->track_count;
}

static bool add_track(Grid *grid) {
    FrameColumn *columns = reallocarray(grid->columns, grid->track_count + 1, sizeof(FrameColumn));
    if (!columns)
        return false;
    grid->columns = columns;
    FrameCell *cells = reallocarray(grid->cells, grid->track_count + 1, track_length(grid) * sizeof(FrameCell));
    if (!cells)
        return false;
    grid->cells = cells;
    size_t track = grid->track_count++;
    columns[track] = (FrameColumn){0};
    for (size_t i = 0; i < track_length(grid); i++)
        grid_cells(grid, track, 0)[i] = CELL_ABSENT;
    return true;
}

/* A column can change under its id, as a cgroup's does when its parent comes to be counted. */
static void replace_column(FrameColumn *kept, const FrameColumn *column) {
    json_incref(column->source);
    json_decref(kept->source);
    *kept = *column;
}

/* The bins whose middle lies in the frame, or else the one that the frame's middle lies in. */
static void find_bins(const Grid *grid, const Frame *frame, size_t *ret_first, size_t *ret_end) {
    int64_t step = grid->step_us, from = frame->start_us - grid->start_us, to = frame->end_us - grid->start_us;
    int64_t first = floor_to(from + step / 2, step) / step, end = floor_to(to + step / 2, step) / step;
    if (first >= end) {
        first = floor_to(from + (to - from) / 2, step) / step;
        end = first + 1;
    }
    *ret_first = (size_t)MAX(first, 0);
    *ret_end = (size_t)MIN(MAX(end, 0), (int64_t)grid->bins);
}

int grid_add_frame(const Frame *frame, void *userdata, Error *error) {
    Grid *grid = userdata;
    size_t first, end;
    find_bins(grid, frame, &first, &end);
    if (first >= end)
        return 0;
    grid->frame_start_us = frame->start_us;
    grid->frame_end_us = frame->end_us;

    for (size_t i = 0; i < frame->column_count; i++) {
        const FrameCell *cells = frame_cells(frame, i);
        assert(frame->series_count == grid->series_count);
        if (cells_are_absent(cells, frame->series_count))
            continue;
        size_t track = grid_find_track(grid, frame->columns[i].id, i);
        if (track == grid->track_count && !add_track(grid))
            return error_no_memory(error);
        replace_column(&grid->columns[track], &frame->columns[i]);
        for (size_t series = 0; series < grid->series_count; series++)
            for (size_t bin = first; bin < end; bin++)
                grid_cells(grid, track, series)[bin] = cells[series];
    }
    return 0;
}

/* A positive `shift` moves the window to later times, and so the cells toward the start. */
static void shift_cells(FrameCell *cells, size_t count, int64_t shift) {
    size_t fresh = MIN((size_t)llabs(shift), count), kept = count - fresh;
    FrameCell *emptied = cells;
    if (shift > 0) {
        memmove(cells, cells + fresh, kept * sizeof(FrameCell));
        emptied = cells + kept;
    } else {
        memmove(cells + fresh, cells, kept * sizeof(FrameCell));
    }
    for (size_t i = 0; i < fresh; i++)
        emptied[i] = CELL_ABSENT;
}

void grid_move(Grid *grid, int64_t start_us) {
    int64_t shift = (start_us - grid->start_us) / grid->step_us;
    if (shift == 0)
        return;
    grid->start_us = start_us;
    grid->frame_start_us = grid->frame_end_us = 0;

    size_t kept = 0;
    for (size_t track = 0; track < grid->track_count; track++) {
        for (size_t series = 0; series < grid->series_count; series++)
            shift_cells(grid_cells(grid, track, series), grid->bins, shift);
        if (cells_are_absent(grid_cells(grid, track, 0), track_length(grid))) {
            json_decref(grid->columns[track].source);
            continue;
        }
        memmove(grid_cells(grid, kept, 0), grid_cells(grid, track, 0), track_length(grid) * sizeof(FrameCell));
        grid->columns[kept++] = grid->columns[track];
    }
    grid->track_count = kept;
}

int grid_load(Grid *grid, Connection *connection, const FrameQuery *query, int64_t finest_us, size_t max_bins,
              Error *error) {
    FrameQuery stepped = *query;
    int64_t step_us = round_step(MAX((query->end_us - query->start_us) / (int64_t)max_bins, finest_us));
    stepped.step_us = step_us;
    grid->step_us = step_us;
    grid->start_us = floor_to(query->start_us, step_us);
    grid->bins = (size_t)MAX((query->end_us - grid->start_us + step_us - 1) / step_us, 1);
    grid->series_count = query->series.count;
    return query->series.count > 0 ? query_history(connection, &stepped, grid_add_frame, grid, error) : 0;
}

int grid_load_whole(Grid *grid, Connection *connection, const FrameQuery *query, Error *error) {
    FrameQuery whole = *query;
    /* The daemon cuts steps at multiples of their length, and no multiple of this one is in the range. */
    whole.step_us = MAX(llabs(query->start_us), llabs(query->end_us)) + 2 * US_PER_DAY;
    grid->start_us = query->start_us;
    grid->step_us = MAX(query->end_us - query->start_us, 1);
    grid->bins = 1;
    grid->series_count = query->series.count;
    return query->series.count > 0 ? query_history(connection, &whole, grid_add_frame, grid, error) : 0;
}

void grid_done(Grid *grid) {
    for (size_t i = 0; i < grid->track_count; i++)
        json_decref(grid->columns[i].source);
    free(grid->columns);
    free(grid->cells);
    *grid = (Grid){0};
}
