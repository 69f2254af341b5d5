#include "clients/pmctl/commands/top/window.h"

#include "common/base/text.h"

void window_done(Window *window) {
    grid_done(&window->grid);
    free(window->wanted);
    *window = (Window){0};
}

void query_describe(const FrameQuery *query, Buffer *buffer) {
    buffer_printf(buffer, "%s %s\n", ROLLUP_NAMES[query->by], query->cpus ? query->cpus : "");
    buffer_printf(buffer, "%s\n%ju %s\n", query->cgroup ? query->cgroup : "", (uintmax_t)query->top,
                  query->rank_by ? query->rank_by : "");
    LIST_EACH(series, query->series)
        buffer_printf(buffer, "%s %s\n", series.name, series.formula ? series.formula : "");
}

static int aim(Window *window, const FrameQuery *query, const Grid *shape, bool whole) {
    CLEANUP(buffer_done) Buffer wanted = {0};
    query_describe(query, &wanted);
    buffer_printf(&wanted, "%jd %zu %jd", (intmax_t)shape->step_us, shape->bins, whole ? (intmax_t)shape->start_us : 0);
    if (wanted.failed)
        return -ENOMEM;
    if (!window->wanted || !text_equal(window->wanted, buffer_text(&wanted))) {
        window_done(window);
        *window = (Window){.grid = *shape, .wanted = TAKE(wanted.data), .whole = whole};
        window->grid.series_count = query->series.count;
    }
    window->query = *query;
    if (shape->start_us != window->grid.start_us) {
        grid_move(&window->grid, shape->start_us);
        window->settled_start_us = MAX(window->settled_start_us, shape->start_us);
        window->settled_end_us = MIN(window->settled_end_us, grid_time(shape, shape->bins));
        window->fetched_at_us = 0;
    }
    return 0;
}

int window_aim_columns(Window *window, const FrameQuery *query, const Axis *axis) {
    Grid shape = {.start_us = axis->start_us, .step_us = axis->step_us, .bins = (size_t)axis->bins};
    return aim(window, query, &shape, false);
}

int window_aim_focus(Window *window, const DaemonStatus *status, const FrameQuery *query, const Axis *axis) {
    int64_t start_us = axis->focus_start_us, end_us = axis->focus_end_us, kept_us = kept_step_at(status, start_us);
    /* The daemon gives the steps whose middle is in the range, and a shorter range may hold none. */
    if (end_us - start_us < kept_us * 3 / 4) {
        start_us = floor_to(start_us + (end_us - start_us) / 2, kept_us);
        end_us = start_us + kept_us;
    }
    return aim(window, query, &(Grid){.start_us = start_us, .step_us = end_us - start_us, .bins = 1}, true);
}

static int fetch_whole(Window *window, Connection *connection, Error *error) {
    FrameQuery query = window->query;
    query.start_us = window->grid.start_us;
    query.end_us = grid_time(&window->grid, 1);
    CLEANUP(grid_done) Grid fresh = {0};
    int r = grid_load_whole(&fresh, connection, &query, error);
    if (r < 0)
        return r;
    Grid old = window->grid;
    window->grid = fresh;
    fresh = old;
    return 0;
}

static int fetch_columns(Window *window, Connection *connection, const DaemonStatus *status, int64_t start_us,
                         int64_t end_us, Error *error) {
    if (start_us >= end_us)
        return 0;
    FrameQuery query = window->query;
    query.step_us = window->grid.step_us;
    /* A kept step that is longer than a column can reach in from outside. */
    int64_t kept_us = kept_step_at(status, start_us - US_PER_SECOND);
    int64_t margin_us = kept_us > query.step_us ? ceil_to(kept_us, query.step_us) : 0;
    query.start_us = start_us - margin_us;
    query.end_us = end_us + margin_us;
    return query_history(connection, &query, grid_add_frame, &window->grid, error);
}

int window_fill(Window *window, Connection *connection, const DaemonStatus *status, Error *error) {
    const Grid *grid = &window->grid;
    int64_t start_us = grid->start_us, end_us = grid_time(grid, grid->bins);
    if (grid->series_count == 0 || window->fetched_at_us == status->now_us)
        return 0;
    if (window->settled_start_us >= window->settled_end_us)
        window->settled_start_us = window->settled_end_us = start_us;

    int r = 0;
    if (!window->whole) {
        r = fetch_columns(window, connection, status, start_us, window->settled_start_us, error);
        if (r >= 0)
            r = fetch_columns(window, connection, status, window->settled_end_us, end_us, error);
    } else if (window->settled_end_us < end_us) {
        r = fetch_whole(window, connection, error);
    }
    if (r < 0)
        return r;
    window->settled_start_us = start_us;
    window->settled_end_us = MIN(start_us + floor_to(status->settled_us - start_us, grid->step_us), end_us);
    window->fetched_at_us = status->now_us;
    return 0;
}
