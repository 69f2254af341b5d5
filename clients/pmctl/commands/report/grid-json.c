#include "clients/pmctl/commands/report/grid-json.h"

#include <assert.h>

#include "clients/pmctl/model/ranking.h"
#include "clients/pmctl/text/output.h"

typedef struct GridWriter {
    Arena arena;
    const Grid *grid;
    const FrameQuery *query;
    size_t *order;  /* Of the tracks. */
    double *shares; /* Of the series in hand, by track and bin. */
} GridWriter;

typedef enum Layer {
    LAYER_VALUES,
    LAYER_PEAKS,
    LAYER_COVERAGE,
    LAYER_GAPS,
    LAYER_SHARES,
    LAYER_COUNT,
} Layer;

static const char *const LAYER_NAMES[LAYER_COUNT] = {"values", "peaks", "coverage", "gaps", "shares"};

static void writer_done_cleanup(GridWriter *writer) {
    arena_done(&writer->arena);
}

static int compare_tracks(const void *left, const void *right, void *userdata) {
    const FrameColumn *columns = userdata;
    return strverscmp(columns[*(const size_t *)left].id, columns[*(const size_t *)right].id);
}

static bool find_shares(GridWriter *writer, size_t series) {
    const Grid *grid = writer->grid;
    SeriesList one = {&writer->query->series.items[series], 1};
    RowList rows = {arena_alloc(&writer->arena, grid->track_count + 1, sizeof(Row)), grid->track_count};
    for (size_t bin = 0; rows.items && bin < grid->bins; bin++) {
        for (size_t track = 0; track < grid->track_count; track++)
            rows.items[track] = (Row){.column = &grid->columns[track], .cells = grid_cells(grid, track, series) + bin};
        rows_rank(&rows, &one, 0, SORT_BY_NAME);
        LIST_EACH(row, rows)
            writer->shares[(size_t)(row.column - grid->columns) * grid->bins + bin] = row.share;
    }
    return rows.items != NULL;
}

/* Whether the cell has more for this layer than the page assumes where the layer is left out. */
static bool layer_tells_of(Layer layer, const FrameCell *cell) {
    if (layer == LAYER_PEAKS)
        return !isnan(cell->peak);
    if (layer == LAYER_COVERAGE)
        return !isnan(cell->value) && is_estimate(cell->coverage);
    assert(layer == LAYER_GAPS);
    return cell_is_gap(cell) || cell_is_partial(cell);
}

static bool layer_is_needed(const GridWriter *writer, size_t series, Layer layer) {
    const Grid *grid = writer->grid;
    if (layer == LAYER_VALUES)
        return true;
    /* Only nested cgroups have shares that do not follow from the values. */
    if (layer == LAYER_SHARES)
        return writer->query->by == ROLLUP_CGROUP && series_is_rate(&writer->query->series.items[series]);
    for (size_t track = 0; track < grid->track_count; track++) {
        for (size_t bin = 0; bin < grid->bins; bin++) {
            if (layer_tells_of(layer, grid_cells(grid, track, series) + bin))
                return true;
        }
    }
    return false;
}

static json_t *entry_json(const GridWriter *writer, size_t track, size_t series, size_t bin, Layer layer) {
    const FrameCell *cell = grid_cells(writer->grid, track, series) + bin;
    switch (layer) {
    case LAYER_PEAKS:
        return json_number(cell->peak);
    case LAYER_COVERAGE:
        return is_estimate(cell->coverage) ? json_number(cell->coverage) : json_integer(1);
    case LAYER_GAPS:
        return cell_is_gap(cell) || cell_is_partial(cell) ? json_string(gap_name(cell->gap)) : json_null();
    case LAYER_SHARES:
        return json_number(writer->shares[track * writer->grid->bins + bin]);
    default:
        return json_number(cell->value);
    }
}

static json_t *layer_json(const GridWriter *writer, size_t series, Layer layer) {
    CLEANUP(json_decref) json_t *tracks = json_array();
    int failed = 0;
    for (size_t i = 0; i < writer->grid->track_count; i++) {
        json_t *bins = json_array();
        for (size_t bin = 0; bin < writer->grid->bins; bin++)
            failed |= json_array_append_new(bins, entry_json(writer, writer->order[i], series, bin, layer));
        failed |= json_array_append_new(tracks, bins);
    }
    return failed ? NULL : TAKE(tracks);
}

static json_t *series_json(GridWriter *writer, size_t series) {
    CLEANUP(json_decref) json_t *object = json_pack("{s:s}", "name", writer->query->series.items[series].name);
    for (Layer layer = 0; layer < LAYER_COUNT; layer++) {
        if (!layer_is_needed(writer, series, layer))
            continue;
        if ((layer == LAYER_SHARES && !find_shares(writer, series)) ||
            json_object_set_new(object, LAYER_NAMES[layer], layer_json(writer, series, layer)) < 0)
            return NULL;
    }
    return TAKE(object);
}

static json_t *column_json(const FrameColumn *column, Arena *arena) {
    return json_pack("{s:s, s:s, s:s*, s:s*}", "id", column->id, "title", column_title(column, arena), "cpus",
                     column->cpus, "parent", column->parent);
}

json_t *grid_json(const Grid *grid, const FrameQuery *query) {
    CLEANUP(writer_done) GridWriter writer = {.grid = grid, .query = query};
    writer.order = arena_alloc(&writer.arena, grid->track_count + 1, sizeof(size_t));
    writer.shares = arena_alloc(&writer.arena, grid->track_count * grid->bins + 1, sizeof(double));
    if (!writer.order || !writer.shares)
        return NULL;
    for (size_t i = 0; i < grid->track_count; i++)
        writer.order[i] = i;
    qsort_r(writer.order, grid->track_count, sizeof(size_t), compare_tracks, grid->columns);

    CLEANUP(json_decref)
    json_t *object = json_pack("{s:s, s:I, s:I, s:I, s:[], s:[]}", "by", ROLLUP_NAMES[query->by], "start_us",
                               (json_int_t)grid->start_us, "step_us", (json_int_t)grid->step_us, "bins",
                               (json_int_t)grid->bins, "columns", "series");
    int failed = 0;
    for (size_t i = 0; i < grid->track_count; i++)
        failed |= json_array_append_new(json_object_get(object, "columns"),
                                        column_json(&grid->columns[writer.order[i]], &writer.arena));
    for (size_t series = 0; series < grid->series_count; series++)
        failed |= json_array_append_new(json_object_get(object, "series"), series_json(&writer, series));
    return failed ? NULL : TAKE(object);
}
