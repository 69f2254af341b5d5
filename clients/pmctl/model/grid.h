#pragma once

/* Frames laid on equal steps of time ("bins"), for charts. A frame longer than a step fills each bin that it covers. */

#include "clients/pmctl/model/frame.h"

typedef struct Track {
    Column column; /* Holds a reference to its source. */
    Cell *cells;
} Track;

/* Set the first four, and leave the rest zero. */
typedef struct Grid {
    int64_t start_us, step_us;
    size_t bins, series_count;

    Track *tracks; /* In the order in which they were first seen. */
    size_t track_count;
    int64_t frame_start_us, frame_end_us; /* Of the latest frame that filled a bin. */
} Grid;

/* The cells of one series in time, `bins` of them. */
static inline Cell *grid_cells(const Grid *grid, size_t track, size_t series) {
    return grid->tracks[track].cells + series * grid->bins;
}

static inline int64_t grid_time(const Grid *grid, size_t bin) {
    return grid->start_us + (int64_t)bin * grid->step_us;
}

/* The number of a track that is one CPU. */
int track_cpu(const Track *track);
/* NULL if there is none. Columns mostly come in the order of the tracks, so the search begins at `likely`. */
Track *grid_find_track(const Grid *grid, const char *id, size_t likely);

/* A FrameHandler, for a Grid. */
int grid_add_frame(const Frame *frame, void *userdata, Error *error);
/* Moves the window by whole steps. It keeps what stays in view, and drops tracks with nothing left. */
void grid_move(Grid *grid, int64_t start_us);
/* Fills an empty grid from the query's range, in round steps that make at most about `max_bins`. */
int grid_load(Grid *grid, Connection *connection, const Query *query, int64_t finest_us, size_t max_bins, Error *error);
void grid_done(Grid *grid);

static inline void grid_done_cleanup(Grid *grid) {
    grid_done(grid);
}
