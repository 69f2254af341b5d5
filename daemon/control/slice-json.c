#include "daemon/control/slice-json.h"

#include "common/protocol/varlink.h"

static json_t *target_column_json(const Column *column) {
    const TargetName *name = column->target->name;
    CLEANUP(json_decref) json_t *object = json_pack("{ss}", "id", column->id);
    for (size_t i = 0; object && i < name->label_count; i++)
        if (json_object_set_new(object, name->labels[i].name, json_string(name->labels[i].value)) < 0)
            return NULL;
    if (column->parent && json_object_set_new(object, "parent", json_string(column->parent->name->id)) < 0)
        return NULL;
    return TAKE(object);
}

static json_t *lanes_column_json(const Column *column, const LaneSums *sums) {
    CpuList cpus = {0};
    CLEANUP(buffer_done) Buffer text = {0};
    LIST_EACH(lane, column->cpus)
        cpu_list_add(&cpus, sums->lanes[lane].key.place.cpu);
    cpu_list_format(&cpus, &text);
    return text.failed ? NULL : json_pack("{ss ss}", "id", column->id, "cpus", buffer_text(&text));
}

json_t *columns_json(const Query *query) {
    json_t *columns = json_array();
    LIST_EACH(column, query->columns)
        columns = json_push(columns, column.target ? target_column_json(&column)
                                                   : lanes_column_json(&column, &query->slice.lanes));
    return columns;
}

static json_t *value_json(const Cell *cell) {
    return json_number(cell->value);
}

static json_t *peak_json(const Cell *cell) {
    return json_number(cell->peak);
}

/* A part must not round to the whole. */
static json_t *low_json(const Cell *cell) {
    return json_number(cell->range.is_known ? cell->range.low : NAN);
}

static json_t *high_json(const Cell *cell) {
    return json_number(cell->range.is_known ? cell->range.high : NAN);
}

static json_t *share_json(double share) {
    return json_real(share < 1 ? MIN(share, 0.999999) : 1);
}

/* On the socket it is a share of the slice, as it is for a CPU. */
static json_t *coverage_json(const Cell *cell) {
    return share_json(cell->coverage * cell->lifetime);
}

static json_t *lifetime_json(const Cell *cell) {
    return share_json(cell->lifetime);
}

static json_t *gap_json(const Cell *cell) {
    return cell->gap == GAP_NONE ? json_null() : json_string(gap_name(cell->gap));
}

static int set_array(json_t *slice, const char *name, const Cell *cells, size_t count,
                     json_t *(*make)(const Cell *cell)) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        array = json_push(array, make(&cells[i]));
    return json_object_set_new(slice, name, array);
}

json_t *slice_json(const Query *query, size_t item, bool with_peaks, int64_t start_us, int64_t end_us) {
    const QueryItem *asked = &query->inputs.items.items[item];
    const size_t count = query->columns.count;
    CLEANUP(free) Cell *cells = calloc(count + 1, sizeof(*cells));
    CLEANUP(json_decref)
    json_t *slice =
        json_pack("{ss sI sI}", "event", asked->name, "start_us", (json_int_t)start_us, "end_us", (json_int_t)end_us);
    if (!cells || !slice)
        return NULL;
    bool has_gaps = false, has_lifetimes = false;
    for (size_t i = 0; i < count; i++) {
        cells[i] = query_cell(query, item, i);
        has_gaps |= cells[i].gap != GAP_NONE;
        has_lifetimes |= cells[i].lifetime < 1;
    }

    int failed = set_array(slice, "values", cells, count, value_json);
    failed |= set_array(slice, "coverage", cells, count, coverage_json);
    if (with_peaks && !asked->formula)
        failed |= set_array(slice, "peaks", cells, count, peak_json);
    if (asked->has_range) {
        failed |= set_array(slice, "lows", cells, count, low_json);
        failed |= set_array(slice, "highs", cells, count, high_json);
    }
    if (has_gaps)
        failed |= set_array(slice, "gaps", cells, count, gap_json);
    if (has_lifetimes)
        failed |= set_array(slice, "lifetimes", cells, count, lifetime_json);
    return failed ? NULL : TAKE(slice);
}
