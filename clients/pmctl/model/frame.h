#pragma once

/* Turns the replies of History and Watch into frames: all values of one stretch of time. */

#include "clients/pmctl/model/cell.h"
#include "clients/pmctl/model/column.h"
#include "clients/pmctl/model/selection.h"

typedef struct FrameQuery {
    SeriesList series;
    Rollup by;
    const char *cpus;         /* NULL for all. */
    int64_t start_us, end_us; /* Both 0 for all that is kept, and for Watch. */
    int64_t step_us;          /* 0 for the finest. */
    bool peaks;
    /* For cgroups, pods and processes: */
    const char *cgroup;  /* NULL for all. */
    uint64_t top;        /* 0 for all. */
    const char *rank_by; /* The series that decides the top. NULL for the usual one. */
} FrameQuery;

typedef struct Frame {
    int64_t start_us, end_us;
    FrameColumn *columns;
    size_t column_count, series_count;
    FrameCell *cells;
} Frame;

/* The column's cells, in the order of the query's series. */
static inline FrameCell *frame_cells(const Frame *frame, size_t column) {
    return frame->cells + column * frame->series_count;
}

/* Returns 0 to go on, a positive number to stop, or negative errno. The frame is only lent. */
typedef int (*FrameHandler)(const Frame *frame, void *userdata, Error *error);

/* Set the first three, and leave the rest zero. */
typedef struct FrameReader {
    const SeriesList *series;
    FrameHandler handle;
    void *userdata;

    json_t *columns;
    Frame frame;
    size_t next_series; /* 0 while the frame is empty. */
} FrameReader;

/* Returns what the handler did. `last` marks the end of a stream. */
int frame_reader_take(FrameReader *reader, const json_t *reply, bool last, Error *error);
void frame_reader_done(FrameReader *reader);

static inline void frame_reader_done_cleanup(FrameReader *reader) {
    frame_reader_done(reader);
}

/* `method` is History or Watch. */
int query_send(Connection *connection, const char *method, const FrameQuery *query, Error *error);
/* Sends it and hands on each frame, until the end or until the handler stops, which spoils the connection. */
int query_run(Connection *connection, const char *method, const FrameQuery *query, int timeout_ms, FrameHandler handle,
              void *userdata, Error *error);
int query_history(Connection *connection, const FrameQuery *query, FrameHandler handle, void *userdata, Error *error);
