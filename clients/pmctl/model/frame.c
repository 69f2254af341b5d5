#include "clients/pmctl/model/frame.h"

#include "clients/pmctl/model/fields.h"
#include "common/base/json.h"

static int flush_frame(FrameReader *reader, Error *error) {
    if (reader->next_series == 0)
        return 0;
    reader->next_series = 0;
    return reader->handle(&reader->frame, reader->userdata, error);
}

void frame_reader_done(FrameReader *reader) {
    json_decref(TAKE(reader->columns));
    free(reader->frame.columns);
    free(reader->frame.cells);
    reader->frame = (Frame){0};
    reader->next_series = 0;
}

static int take_columns(FrameReader *reader, json_t *columns, Error *error) {
    int r = flush_frame(reader, error);
    if (r != 0)
        return r;
    frame_reader_done(reader);

    size_t count = json_array_size(columns);
    Frame *frame = &reader->frame;
    frame->columns = calloc(count + 1, sizeof(FrameColumn));
    frame->cells = calloc(count * reader->series->count + 1, sizeof(FrameCell));
    if (!frame->columns || !frame->cells)
        return error_no_memory(error);
    reader->columns = json_incref(columns);
    frame->column_count = count;
    frame->series_count = reader->series->count;
    for (size_t i = 0; i < count; i++)
        frame->columns[i] = column_of(json_array_get(columns, i));
    return 0;
}

static void begin_frame(Frame *frame, const json_t *slice) {
    frame->start_us = field_integer(slice, "start_us");
    frame->end_us = field_integer(slice, "end_us");
    for (size_t i = 0; i < frame->column_count * frame->series_count; i++)
        frame->cells[i] = CELL_ABSENT;
}

static int take_slice(FrameReader *reader, const json_t *slice, Error *error) {
    Frame *frame = &reader->frame;
    int series = series_find(reader->series, field_text(slice, "event"));
    if (series < 0)
        return 0;
    if ((size_t)series < reader->next_series || field_integer(slice, "start_us") != frame->start_us) {
        int r = flush_frame(reader, error);
        if (r != 0)
            return r;
    }
    if (reader->next_series == 0)
        begin_frame(frame, slice);
    reader->next_series = (size_t)series + 1;

    const json_t *values = json_object_get(slice, "values"), *coverage = json_object_get(slice, "coverage");
    const json_t *lows = json_object_get(slice, "lows"), *highs = json_object_get(slice, "highs");
    const json_t *peaks = json_object_get(slice, "peaks"), *gaps = json_object_get(slice, "gaps");
    const json_t *lifetimes = json_object_get(slice, "lifetimes");
    for (size_t i = 0; i < frame->column_count; i++) {
        double lifetime = lifetimes ? json_number_value(json_array_get(lifetimes, i)) : 1;
        /* The socket gives the measured share of the whole time. */
        double measured = json_number_value(json_array_get(coverage, i));
        frame_cells(frame, i)[series] = (FrameCell){
            .value = number_or_nan(json_array_get(values, i)),
            .peak = number_or_nan(json_array_get(peaks, i)),
            .low = (float)number_or_nan(json_array_get(lows, i)),
            .high = (float)number_or_nan(json_array_get(highs, i)),
            .coverage = lifetime > 0 ? (float)MIN(measured / lifetime, 1) : 0,
            .lifetime = (float)lifetime,
            .gap = gap_parse(json_string_value(json_array_get(gaps, i))),
        };
    }
    return 0;
}

int frame_reader_take(FrameReader *reader, const json_t *reply, bool last, Error *error) {
    json_t *columns = json_object_get(reply, "columns");
    const json_t *slices = json_object_get(reply, "slices");
    int r = json_is_array(columns) ? take_columns(reader, columns, error) : 0;
    for (size_t i = 0; r == 0 && i < json_array_size(slices); i++)
        r = take_slice(reader, json_array_get(slices, i), error);
    return r == 0 && (last || field_flag(reply, "complete")) ? flush_frame(reader, error) : r;
}

static int set_time(json_t *parameters, const char *name, int64_t time_us, bool is_given) {
    return is_given ? json_object_set_new(parameters, name, json_integer(time_us)) : 0;
}

static int set_rows(json_t *parameters, const FrameQuery *query) {
    int failed = query->cgroup ? json_object_set_new(parameters, "cgroup", json_text(query->cgroup)) : 0;
    if (query->top == 0 || query->series.count == 0)
        return failed;
    const char *rank_by = query->rank_by;
    if (!rank_by || series_find(&query->series, rank_by) < 0)
        rank_by = query->series.items[series_default_ranking(&query->series)].name;
    failed |= json_object_set_new(parameters, "top", json_integer((json_int_t)query->top));
    return failed | json_object_set_new(parameters, "rank_by", json_string(rank_by));
}

int query_send(Connection *connection, const char *method, const FrameQuery *query, Error *error) {
    CLEANUP(json_decref)
    json_t *parameters = json_pack("{s:[], s:s, s:s*, s:b}", "events", "by", ROLLUP_NAMES[query->by], "cpus",
                                   query->cpus, "peaks", query->peaks && rollup_has_peaks(query->by));
    bool has_range = query->start_us != 0 || query->end_us != 0;
    int failed = set_time(parameters, "start_us", query->start_us, has_range);
    failed |= set_time(parameters, "end_us", query->end_us, has_range);
    failed |= set_time(parameters, "step_us", query->step_us, query->step_us > 0);
    failed |= set_rows(parameters, query);
    LIST_EACH(series, query->series)
        failed |= json_array_append_new(json_object_get(parameters, "events"), json_string(series.name));
    return failed ? error_no_memory(error) : connection_send(connection, method, TAKE(parameters), true, error);
}

int query_run(Connection *connection, const char *method, const FrameQuery *query, int timeout_ms, FrameHandler handle,
              void *userdata, Error *error) {
    CLEANUP(frame_reader_done) FrameReader reader = {.series = &query->series, .handle = handle, .userdata = userdata};
    int r = query_send(connection, method, query, error);
    for (bool more = true; r == 0 && more; more = connection->continues) {
        CLEANUP(json_decref) json_t *reply = NULL;
        r = connection_receive(connection, timeout_ms, &reply, error);
        if (r == 0)
            r = frame_reader_take(&reader, reply, !connection->continues, error);
    }
    return MIN(r, 0);
}

int query_history(Connection *connection, const FrameQuery *query, FrameHandler handle, void *userdata, Error *error) {
    return query_run(connection, "History", query, CONNECTION_TIMEOUT_MS, handle, userdata, error);
}
