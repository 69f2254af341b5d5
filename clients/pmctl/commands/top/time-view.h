#pragma once

/* Which time the charts show, and which stretch of it the numbers are for. */

#include "clients/pmctl/text/timestamp.h"

/* What the daemon has. */
typedef struct Horizon {
    int64_t oldest_us, now_us, interval_us;
} Horizon;

typedef struct TimeView {
    int64_t refresh_us; /* How long a stretch the live numbers are for. */
    int64_t span_us;    /* What the charts should cover while `step_us` is 0. */
    int64_t step_us;    /* Of one column, once the user has chosen. */
    bool frozen;
    /* While frozen: */
    int64_t end_us;
    int64_t focus_start_us, focus_end_us;
} TimeView;

typedef struct Axis {
    int64_t start_us, step_us;
    int bins;
    int cursor; /* The bin of the focus, or -1 when live. */
    int64_t focus_start_us, focus_end_us;
} Axis;

static inline int64_t axis_time(const Axis *axis, int bin) {
    return axis->start_us + bin * axis->step_us;
}

Axis time_view_axis(const TimeView *view, const Horizon *horizon, int bins);

/* `axis` is the one on the screen. */
void time_view_freeze(TimeView *view, const Axis *axis);
/* Moving past the newest column goes back to live. */
void time_view_move(TimeView *view, const Axis *axis, const Horizon *horizon, int columns);
void time_view_zoom(TimeView *view, const Axis *axis, const Horizon *horizon, bool in);
/* Freezes with that stretch in focus, in the middle of columns of `step_us`. */
void time_view_show(TimeView *view, const Axis *axis, int64_t start_us, int64_t end_us, int64_t step_us);
/* The same for the column that holds a moment. False if the history does not. */
bool time_view_go_to(TimeView *view, const Axis *axis, const Horizon *horizon, int64_t time_us);
