#include "clients/pmctl/model/grid.h"

#include <assert.h>

#include "clients/pmctl/timestamp.h"
#include "common/cpu-list.h"
#include "common/text.h"

int track_cpu(const Track *track) {
    uint64_t cpu = 0;
    return parse_u64(track->column.id, &cpu) == 0 && cpu < CPU_LIMIT ? (int)cpu : 0;
}

Track *grid_find_track(const Grid *grid, const char *id, size_t likely) {
    for (size_t i = 0; i < grid->track_count; i++) {
        Track *track = &grid->tracks[(likely + i) % grid->track_count];
        if (text_equal(track->column.id, id))
            return track;
    }
    return NULL;
}

static Track *add_track(Grid *grid, const Column *column) {
    size_t count = grid->series_count * grid->bins;
    CLEANUP(free) Cell *cells = calloc(count, sizeof(Cell));
    Track *tracks = cells ? reallocarray(grid->tracks, grid->track_count + 1, sizeof(Track)) : NULL;
    if (!tracks)
        return NULL;
    for (size_t i = 0; i < count; i++)
        cells[i] = CELL_ABSENT;
    json_incref(column->source);
    grid->tracks = tracks;
    tracks[grid->track_count] = (Track){*column, TAKE(cells)};
    return &tracks[grid->track_count++];
}

/* A column can change under its id, as a cgroup's does when its parent comes to be counted. */
static Track *track_for(Grid *grid, const Column *column, size_t likely) {
    Track *track = grid_find_track(grid, column->id, likely);
    if (!track)
        return add_track(grid, column);
    json_incref(column->source);
    json_decref(track->column.source);
    track->column = *column;
    return track;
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
        const Cell *cells = frame_cells(frame, i);
        assert(frame->series_count == grid->series_count);
        if (cells_are_absent(cells, frame->series_count))
            continue;
        Track *track = track_for(grid, &frame->columns[i], i);
        if (!track)
            return error_no_memory(error);
        for (size_t series = 0; series < grid->series_count; series++)
            for (size_t bin = first; bin < end; bin++)
                track->cells[series * grid->bins + bin] = cells[series];
    }
    return 0;
}

static void shift_cells(Cell *cells, size_t count, int64_t shift) {
    size_t kept = count - MIN((size_t)llabs(shift), count), fresh = count - kept;
    memmove(cells + (shift < 0 ? fresh : 0), cells + (shift < 0 ? 0 : fresh), kept * sizeof(Cell));
    for (size_t i = 0; i < fresh; i++)
        cells[shift < 0 ? i : kept + i] = CELL_ABSENT;
}

static void track_done(Track *track) {
    json_decref(track->column.source);
    free(track->cells);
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
        if (cells_are_absent(grid->tracks[track].cells, grid->series_count * grid->bins))
            track_done(&grid->tracks[track]);
        else
            grid->tracks[kept++] = grid->tracks[track];
    }
    grid->track_count = kept;
}

int grid_load(Grid *grid, Connection *connection, const Query *query, int64_t finest_us, size_t max_bins,
              Error *error) {
    Query stepped = *query;
    int64_t step_us = round_step(MAX((query->end_us - query->start_us) / (int64_t)max_bins, finest_us));
    stepped.step_us = step_us;
    grid->step_us = step_us;
    grid->start_us = floor_to(query->start_us, step_us);
    grid->bins = (size_t)MAX((query->end_us - grid->start_us + step_us - 1) / step_us, 1);
    grid->series_count = query->series.count;
    return query->series.count > 0 ? query_history(connection, &stepped, grid_add_frame, grid, error) : 0;
}

void grid_done(Grid *grid) {
    for (size_t i = 0; i < grid->track_count; i++)
        track_done(&grid->tracks[i]);
    free(grid->tracks);
    *grid = (Grid){0};
}
