#pragma once

/* Frames laid on equal steps of time ("bins"), for charts. A frame longer than a step fills each bin that it covers. */

#include <assert.h>

#include "clients/pmctl/model/frame.h"

/* A track is all the cells of one column, such as one CPU's. An empty grid has a shape, and is otherwise zero. */
typedef struct Grid {
    /* The shape. It stays while there are tracks, except through grid_move(). */
    int64_t start_us, step_us;
    size_t bins, series_count;

    FrameColumn *columns; /* One for each track, in the order first seen. Each holds a reference to its source. */
    size_t track_count;
    FrameCell *cells;
    int64_t frame_start_us, frame_end_us; /* Of the latest frame that filled a bin. */
} Grid;

/* The cells of one series in time, `bins` of them. */
static inline FrameCell *grid_cells(const Grid *grid, size_t track, size_t series) {
    assert(track < grid->track_count && series < grid->series_count);
    return grid->cells + (track * grid->series_count + series) * grid->bins;
}

static inline int64_t grid_time(const Grid *grid, size_t bin) {
    return grid->start_us + (int64_t)bin * grid->step_us;
}

/* `track_count` if there is none. Columns mostly come in the order of the tracks, so the search begins at `likely`. */
size_t grid_find_track(const Grid *grid, const char *id, size_t likely);

/* A FrameHandler, for a Grid. */
int grid_add_frame(const Frame *frame, void *userdata, Error *error);
/* Moves the window by whole steps. It keeps what stays in view, and drops tracks with nothing left. */
void grid_move(Grid *grid, int64_t start_us);
/* Fills an empty grid from the query's range, in round steps that make at most about `max_bins`. */
int grid_load(Grid *grid, Connection *connection, const FrameQuery *query, int64_t finest_us, size_t max_bins,
              Error *error);
/* Fills an empty grid with one bin: the query's whole range. */
int grid_load_whole(Grid *grid, Connection *connection, const FrameQuery *query, Error *error);
void grid_done(Grid *grid);

static inline void grid_done_cleanup(Grid *grid) {
    grid_done(grid);
}
