#include "clients/pmctl/commands/report/sheet.h"

#include "clients/pmctl/model/fields.h"
#include "clients/pmctl/model/ranking.h"
#include "clients/pmctl/text/timestamp.h"
#include "common/base/json.h"
#include "common/base/text.h"

/* Edges of frames and of findings differ by rounding, and by less than this. */
static const int64_t SLACK_US = US_PER_MS;

typedef struct SheetWriter {
    const FrameQuery *query;
    const RowChoice *choice;
    json_t *columns, *frames; /* Owned, as is the next. */
    json_t *column_indexes;   /* By id. */
    size_t widest;
    int64_t end_us; /* Of the last frame. */
} SheetWriter;

typedef enum Layer {
    LAYER_VALUES,
    LAYER_HIGHS,
    LAYER_LOWS,
    LAYER_OWN,
    LAYER_COVERAGE,
    LAYER_LIFETIMES,
    LAYER_GAPS,
    LAYER_COUNT,
} Layer;

static const char *const LAYER_NAMES[LAYER_COUNT] = {"values", "highs", "lows", "own", "coverage", "lifetimes", "gaps"};

static void writer_done_cleanup(SheetWriter *writer) {
    json_decref(writer->columns);
    json_decref(writer->frames);
    json_decref(writer->column_indexes);
}

/* Null where the page can tell it from the value. */
static json_t *entry_json(const Row *row, size_t series, Layer layer) {
    const FrameCell *cell = &row->cells[series];
    double extreme = layer == LAYER_LOWS ? cell->low : fmax(cell->peak, cell->high);
    switch (layer) {
    case LAYER_HIGHS:
    case LAYER_LOWS:
        return json_number(fabs(extreme - cell->value) > 1e-3 * fabs(cell->value) ? extreme : NAN);
    case LAYER_OWN:
        return json_number(row->has_nested ? row->own : NAN);
    case LAYER_COVERAGE:
        return json_number(!isnan(cell->value) && is_estimate(cell->coverage) ? floor(cell->coverage * 100.0) / 100
                                                                              : NAN);
    case LAYER_LIFETIMES:
        return json_number(cell->lifetime < 1 && !row->column->cpus ? cell->lifetime : NAN);
    case LAYER_GAPS:
        return cell->gap > GAP_ABSENT ? json_string(gap_name(cell->gap)) : json_null();
    default:
        return json_number(cell->value);
    }
}

static int add_layer(json_t *object, const RowList *rows, size_t series, Layer layer) {
    CLEANUP(json_decref) json_t *entries = json_array();
    bool is_needed = layer == LAYER_VALUES;
    LIST_EACH(row, *rows) {
        json_t *entry = entry_json(&row, series, layer);
        is_needed |= !json_is_null(entry);
        entries = json_push(entries, entry);
    }
    return is_needed ? json_object_set(object, LAYER_NAMES[layer], entries) : 0;
}

static size_t index_in(const Frame *frame, const Row *row) {
    return (size_t)(row->column - frame->columns);
}

static void keep_first(const Frame *frame, const RowList *rows, size_t count, bool *is_kept) {
    for (size_t i = 0; i < MIN(rows->count, count); i++)
        is_kept[index_in(frame, &rows->items[i])] = true;
}

/* A short burst may be high only in its peak. Where there is no event to choose by, ratios serve. */
static void choose_rows(const SheetWriter *writer, const Frame *frame, RowList *rows, bool *is_kept) {
    const SeriesList *series = &writer->query->series;
    bool has_events = series_is_rate(&series->items[series_default_ranking(series)]);
    bool keeps_all = !rollup_is_attributed(writer->query->by) || rows->count <= writer->choice->top + 1;
    for (size_t i = 0; !keeps_all && i < series->count; i++) {
        if (has_events && !series_is_rate(&series->items[i]))
            continue;
        rows_rank(rows, series, i, SORT_HIGHEST);
        keep_first(frame, rows, writer->choice->top, is_kept);
        rows_sort_by_peak(rows, i);
        keep_first(frame, rows, (writer->choice->top + 1) / 2, is_kept);
    }
    LIST_EACH(row, *rows) {
        bool *kept = &is_kept[index_in(frame, &row)];
        *kept |= keeps_all || column_is_other(row.column);
        LIST_EACH(id, writer->choice->always)
            *kept |= text_equal(id, row.column->id);
    }
}

static int compare_positions(const void *left, const void *right) {
    const Row *a = left, *b = right;
    return (a->column > b->column) - (a->column < b->column);
}

/* `rows` are all of the frame's, and `kept` has room for those that are kept. */
static json_t *series_json(const SheetWriter *writer, const Frame *frame, size_t series, RowList *rows,
                           const bool *is_kept, RowList kept) {
    const FrameQuery *query = writer->query;
    bool has_total = rollup_is_attributed(query->by) && series_is_rate(&query->series.items[series]);
    if (rollup_is_attributed(query->by)) {
        for (size_t i = 0; i < rows->count; i++)
            rows->items[i].has_nested = false;
        rows_rank(rows, &query->series, series, SORT_HIGHEST);
        qsort(rows->items, rows->count, sizeof(Row), compare_positions);
    }
    double total = 0;
    LIST_EACH(row, *rows) {
        total += isnan(row.own) ? 0 : row.own;
        if (is_kept[index_in(frame, &row)])
            kept.items[kept.count++] = row;
    }

    CLEANUP(json_decref) json_t *object = json_object();
    int failed = has_total ? json_object_set_new(object, "total", json_number(total)) : 0;
    for (Layer layer = 0; layer < LAYER_COUNT; layer++)
        failed |= add_layer(object, &kept, series, layer);
    return failed ? NULL : TAKE(object);
}

/* Adds the column to the sheet's if it is new. */
static json_t *column_index_json(SheetWriter *writer, const FrameColumn *column, Arena *arena) {
    json_t *known = json_object_get(writer->column_indexes, column->id);
    if (known)
        return json_incref(known);
    CLEANUP(json_decref) json_t *index = json_integer((json_int_t)json_array_size(writer->columns));
    json_t *described = json_pack("{s:s, s:s, s:s*}", "id", column->id, "title", column_title(column, arena), "service",
                                  column->service);
    if (json_array_append_new(writer->columns, described) < 0 ||
        json_object_set(writer->column_indexes, column->id, index) < 0)
        return NULL;
    return TAKE(index);
}

static json_t *frame_json(SheetWriter *writer, const Frame *frame, RowList *rows, Arena *arena) {
    bool *is_kept = arena_alloc(arena, frame->column_count, sizeof(bool));
    RowList room = {arena_alloc(arena, rows->count, sizeof(Row)), 0};
    if (!is_kept || !room.items)
        return NULL;
    choose_rows(writer, frame, rows, is_kept);

    json_t *indexes = json_array(), *series = json_array();
    for (size_t i = 0; i < frame->column_count; i++)
        if (is_kept[i])
            indexes = json_push(indexes, column_index_json(writer, &frame->columns[i], arena));
    for (size_t i = 0; i < frame->series_count; i++)
        series = json_push(series, series_json(writer, frame, i, rows, is_kept, room));
    bool is_cut = json_array_size(indexes) < rows->count;
    return json_pack("{s:I, s:I, s:o, s:b, s:o}", "start_us", (json_int_t)frame->start_us, "end_us",
                     (json_int_t)frame->end_us, "rows", indexes, "cut", is_cut, "series", series);
}

static int add_frame(const Frame *frame, void *userdata, Error *error) {
    SheetWriter *writer = userdata;
    CLEANUP(arena_done) Arena arena = {0};
    RowList rows;
    if (rows_of_frame(frame, &arena, &rows) < 0)
        return error_no_memory(error);
    /* Time that two frames share would be counted twice. */
    if (rows.count == 0 || frame->start_us + SLACK_US < writer->end_us)
        return 0;
    writer->end_us = frame->end_us;
    writer->widest = MAX(writer->widest, rows.count);
    if (json_array_append_new(writer->frames, frame_json(writer, frame, &rows, &arena)) < 0)
        return error_no_memory(error);
    return 0;
}

int sheet_load(Connection *connection, const FrameQuery *query, const StretchList *stretches, const RowChoice *choice,
               json_t **ret, Error *error) {
    CLEANUP(writer_done)
    SheetWriter writer = {query, choice, json_array(), json_array(), json_object(), .end_us = INT64_MIN};
    LIST_EACH(stretch, *stretches) {
        FrameQuery part = *query;
        /* Where only minutes are kept, the last frame may reach into this stretch or beyond it. */
        part.start_us = MAX(stretch.start_us, writer.end_us);
        part.end_us = stretch.end_us;
        part.step_us = stretch.step_us;
        int r = part.start_us < part.end_us ? query_history(connection, &part, add_frame, &writer, error) : 0;
        if (r < 0)
            return r;
    }

    json_t *names = json_array();
    LIST_EACH(series, query->series)
        names = json_push(names, json_string(series.name));
    *ret = json_pack("{s:s, s:o, s:O, s:I, s:O}", "by", ROLLUP_NAMES[query->by], "series", names, "columns",
                     writer.columns, "widest", (json_int_t)writer.widest, "frames", writer.frames);
    return *ret ? 0 : error_no_memory(error);
}

Stretch sheet_snap(const json_t *sheet, Stretch stretch) {
    Stretch snapped = stretch;
    int64_t first_us = stretch.start_us + SLACK_US, last_us = stretch.end_us - SLACK_US;
    FIELD_EACH(frame, sheet, "frames") {
        int64_t start_us = field_integer(frame, "start_us"), end_us = field_integer(frame, "end_us");
        if (start_us <= first_us && first_us < end_us)
            snapped.start_us = start_us;
        if (start_us < last_us && last_us <= end_us)
            snapped.end_us = end_us;
    }
    return snapped;
}
