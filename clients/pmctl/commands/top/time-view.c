#include <assert.h>

#include "clients/pmctl/commands/top/time-view.h"

/* The daemon's last sample ended no earlier than this. */
static int64_t sampled_until(const Horizon *horizon) {
    return horizon->now_us - horizon->interval_us;
}

static int64_t choose_step(const TimeView *view, const Horizon *horizon, int bins) {
    int64_t span_us = MIN(view->span_us, horizon->now_us - horizon->oldest_us);
    int64_t step_us = view->step_us > 0 ? view->step_us : MAX(span_us / bins, view->refresh_us);
    return round_step(MAX(step_us, horizon->interval_us));
}

static int64_t focus_middle(const TimeView *view) {
    return view->focus_start_us + (view->focus_end_us - view->focus_start_us) / 2;
}

Axis time_view_axis(const TimeView *view, const Horizon *horizon, int bins) {
    assert(bins > 0);
    int64_t step_us = choose_step(view, horizon, bins);
    int64_t end_us = ceil_to(sampled_until(horizon), step_us);
    Axis axis = {.step_us = step_us, .bins = bins, .cursor = -1};
    if (!view->frozen) {
        int64_t length_us = MAX(view->refresh_us, horizon->interval_us);
        axis.start_us = end_us - bins * step_us;
        axis.focus_end_us = floor_to(sampled_until(horizon), length_us);
        axis.focus_start_us = axis.focus_end_us - length_us;
        return axis;
    }

    int64_t cursor_us = floor_to(focus_middle(view), step_us);
    end_us = MIN(end_us, ceil_to(view->end_us, step_us));
    /* The columns scroll just far enough to hold the cursor. */
    end_us = MIN(MAX(end_us, cursor_us + step_us), cursor_us + bins * step_us);
    axis.start_us = end_us - bins * step_us;
    axis.cursor = (int)((cursor_us - axis.start_us) / step_us);
    assert(axis.cursor >= 0 && axis.cursor < bins);
    axis.focus_start_us = view->focus_start_us;
    axis.focus_end_us = view->focus_end_us;
    return axis;
}

void time_view_freeze(TimeView *view, const Axis *axis) {
    view->frozen = true;
    view->step_us = axis->step_us;
    view->end_us = axis_time(axis, axis->bins);
    view->focus_start_us = axis->focus_start_us;
    view->focus_end_us = axis->focus_end_us;
}

static void focus_on_column(TimeView *view, int64_t time_us) {
    view->focus_start_us = floor_to(time_us, view->step_us);
    view->focus_end_us = view->focus_start_us + view->step_us;
}

void time_view_move(TimeView *view, const Axis *axis, const Horizon *horizon, int columns) {
    int64_t time_us = axis_time(axis, (view->frozen ? axis->cursor : axis->bins) + columns);
    if (time_us >= sampled_until(horizon)) {
        view->frozen = false;
        return;
    }
    time_view_freeze(view, axis);
    focus_on_column(view, MAX(time_us, horizon->oldest_us));
}

void time_view_zoom(TimeView *view, const Axis *axis, const Horizon *horizon, bool in) {
    int64_t step_us = in ? shorter_step(axis->step_us) : round_step(axis->step_us + 1);
    bool shows_all = axis->bins * axis->step_us >= 2 * (horizon->now_us - horizon->oldest_us) + US_PER_MINUTE;
    if (in ? step_us < horizon->interval_us : shows_all)
        return;
    view->step_us = step_us;
    if (!view->frozen)
        return;
    focus_on_column(view, MAX(MIN(focus_middle(view), sampled_until(horizon) - 1), horizon->oldest_us));
    /* The cursor stays in its column of the screen. */
    view->end_us = view->focus_start_us + (axis->bins - axis->cursor) * step_us;
}

void time_view_show(TimeView *view, const Axis *axis, int64_t start_us, int64_t end_us, int64_t step_us) {
    view->frozen = true;
    view->step_us = step_us;
    view->focus_start_us = start_us;
    view->focus_end_us = end_us;
    view->end_us = focus_middle(view) + axis->bins / 2 * step_us;
}

bool time_view_go_to(TimeView *view, const Axis *axis, const Horizon *horizon, int64_t time_us) {
    if (time_us < horizon->oldest_us || time_us > horizon->now_us)
        return false;
    int64_t start_us = floor_to(MIN(time_us, sampled_until(horizon) - 1), axis->step_us);
    time_view_show(view, axis, start_us, start_us + axis->step_us, axis->step_us);
    return true;
}
