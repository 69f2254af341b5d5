#include "clients/pmctl/model/culprit.h"

#include "clients/pmctl/model/ranking.h"
#include "clients/pmctl/text/timestamp.h"
#include "common/base/text.h"

typedef struct Comparison {
    Arena arena;
    Grid before, during;
} Comparison;

static void comparison_done_cleanup(Comparison *comparison) {
    arena_done(&comparison->arena);
    grid_done(&comparison->before);
    grid_done(&comparison->during);
}

static int load_rows(Connection *connection, const FrameQuery *query, Grid *grid, Arena *arena, RowList *ret,
                     Error *error) {
    int r = grid_load_whole(grid, connection, query, error);
    if (r < 0)
        return r;
    if (rows_of_grid(grid, arena, ret) < 0)
        return error_no_memory(error);
    rows_rank(ret, &query->series, 0, SORT_BY_NAME);
    return 0;
}

/* A cgroup that was not there did nothing. */
static double own_rate(const RowList *rows, const char *id) {
    LIST_EACH(row, *rows)
        if (text_equal(row.column->id, id))
            return row.own;
    return 0;
}

int culprit_find(Connection *connection, const DaemonStatus *status, Burst *burst, Arena *arena, Error *error) {
    CLEANUP(comparison_done) Comparison comparison = {0};
    SeriesList all;
    if (select_all(status, ROLLUP_CGROUP, false, &comparison.arena, &all) < 0)
        return error_no_memory(error);
    int series = series_find(&all, burst->event);
    if (series < 0)
        return 0;

    RowList before = {0}, during = {0};
    int64_t length_us = burst->end_us - burst->start_us;
    FrameQuery query = {{&all.items[series], 1}, ROLLUP_CGROUP, .start_us = burst->start_us, .end_us = burst->end_us};
    int r = load_rows(connection, &query, &comparison.during, &comparison.arena, &during, error);
    query.end_us = burst->start_us;
    query.start_us -= MAX(5 * length_us, US_PER_MINUTE);
    if (r >= 0)
        r = load_rows(connection, &query, &comparison.before, &comparison.arena, &before, error);
    /* With no past to compare with, the busiest service would be blamed for its usual work. */
    if (r < 0 || before.count == 0)
        return r;

    const FrameColumn *culprit = NULL;
    double most = burst->extra / 2;
    LIST_EACH(row, during) {
        double extra = (row.own - own_rate(&before, row.column->id)) * (double)length_us / US_PER_SECOND;
        if (extra > 0 && extra >= most) {
            most = extra;
            culprit = row.column;
        }
    }
    if (!culprit)
        return 0;
    const char *title = column_title(culprit, &comparison.arena);
    burst->cgroup = arena_strdup(arena, culprit->id);
    burst->service = title ? arena_strdup(arena, title) : NULL;
    return burst->cgroup && burst->service ? 0 : error_no_memory(error);
}
