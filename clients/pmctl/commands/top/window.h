#pragma once

/* A grid that follows what the screen wants, and asks the daemon only for what it lacks. Aiming needs no daemon and
 * drops whatever no longer fits, so a window never holds one thing's numbers under another's name. */

#include "clients/pmctl/commands/top/time-view.h"
#include "clients/pmctl/model/grid.h"

/* Zero is an empty window. */
typedef struct Window {
    Grid grid;
    FrameQuery query; /* Its series and CPUs are borrowed from the last aim. */
    char *wanted;     /* All that the grid's meaning depends on, as text. */
    bool whole;
    /* What was fetched and can no longer change. */
    int64_t settled_start_us, settled_end_us;
    int64_t fetched_at_us;
} Window;

/* One aims at the axis's columns, the other at its focus as one bin. They return 0 or -ENOMEM. */
int window_aim_columns(Window *window, const FrameQuery *query, const Axis *axis);
int window_aim_focus(Window *window, const DaemonStatus *status, const FrameQuery *query, const Axis *axis);
int window_fill(Window *window, Connection *connection, const DaemonStatus *status, Error *error);
void window_done(Window *window);

/* Text that differs whenever the answer to the query would be about other things. The range is left out. */
void query_describe(const FrameQuery *query, Buffer *buffer);
