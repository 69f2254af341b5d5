#include "daemon/query/query.h"

#include "daemon/query/range-sums.h"

enum {
    /* About a millisecond. */
    CELLS_PER_PIECE = 128 * 1024
};

static bool is_by_target(const Query *query) {
    return rollup_is_attributed(query->request.rollup);
}

static TargetKind kind_of(const Query *query) {
    return query->request.rollup == ROLLUP_PROCESS ? TARGET_KIND_PROCESS : TARGET_KIND_CGROUP;
}

/* A range can have thousands of processes, and a slice has few of them. */
static bool has_columns_of_range(const Query *query) {
    return !query->request.is_live && query->request.top == 0 && kind_of(query) == TARGET_KIND_CGROUP;
}

static int follow_measures(Query *query, const Store *store) {
    const QueryRequest *request = &query->request;
    if (query->has_begun && query->measures_generation == store->measures_generation)
        return 0;
    inputs_done(&query->inputs);
    query->measures_generation = store->measures_generation;
    inputs_done(&query->machine_inputs);
    int r = inputs_find(store, &request->names, request->with_metrics, request->rollup, &query->inputs);
    if (r >= 0 && request->with_ranges)
        r = inputs_add_ranges(&query->inputs, store);
    return r >= 0 && is_by_target(query) ? inputs_of_machine(&query->inputs, &query->machine_inputs) : r;
}

static int follow_columns(Query *query) {
    const Slice *slice = &query->slice;
    uint64_t changes = is_by_target(query) ? query->shown.rows.changes : slice->lanes.changes;
    if (query->columns_serial > 0 && query->columns_made_for == changes)
        return 0;
    arena_done(&query->columns_arena);
    query->columns = (Columns){0};
    query->columns_made_for = changes;
    query->columns_serial++;
    if (is_by_target(query))
        return columns_of_shown(&query->columns_arena, &query->shown, &query->columns);
    return columns_of_lanes(&query->columns_arena, &slice->lanes, query->request.rollup, query->request.only,
                            &query->columns);
}

/* So that the columns seldom change, they are at first all the targets that the store has for the range. */
static int list_first_targets(Query *query, const Store *store) {
    Span span = query->request.range;
    span.end_ns = MAX(span.end_ns, span.start_ns + 1);
    return target_sums_list(&query->slice.targets, store, TARGET_KIND_CGROUP, span, true);
}

static int begin_slice(Query *query, const Store *store) {
    int r = follow_measures(query, store);
    if (r < 0)
        return r;
    size_t input_count = query->inputs.list.count;
    bool is_first = !query->has_begun;
    query->has_begun = true;
    query->slice.hole = GAP_NONE;
    r = lane_sums_begin(&query->slice.lanes, store, input_count);
    if (r < 0 || !is_by_target(query))
        return r;
    target_sums_begin(&query->slice.targets, input_count);
    return is_first && has_columns_of_range(query) ? list_first_targets(query, store) : 0;
}

static uint64_t step_end_of(const Query *query, const Timeline *timeline, Span row) {
    uint64_t step_ns = query->request.step_ns;
    if (step_ns == 0)
        return span_middle(row) + 1;
    /* A step longer than all time since the Unix epoch asks for the whole range, also if that begins before it. */
    if (step_ns > 24 * NS_PER_HOUR && (int64_t)step_ns > timeline_wall_ns(timeline, timeline->end_ns))
        return TIME_NEVER;
    return timeline_next_step(timeline, span_middle(row), step_ns);
}

/* Adds the next rows of the slice under way to the first, but no more than are a piece of work. */
static RowRun extend_run(const Query *query, const Found *first, Span range) {
    const Store *store = first->store;
    size_t width = store->cpus.count + store->uncore.count;
    if (is_by_target(query))
        width += store->targets.count * store->targets.count_slots;
    size_t most = CELLS_PER_PIECE / (width * query->inputs.list.count + 64) + 1;
    RowRun run = first->run, next = {0};
    for (range.start_ns = first->span.end_ns; run.count < most; run.count++) {
        const Span *row = timeline_find(&store->timeline, range, query->request.step_ns, &next);
        if (!row || span_middle(*row) >= MIN(query->step_end_ns, first->until_ns) || next.tier != run.tier)
            break;
        range.start_ns = row->end_ns;
    }
    return run;
}

static void move_to(Query *query, uint64_t time_ns) {
    query->slice.span.end_ns = query->request.range.start_ns = time_ns;
    query->cursor.has_moved = true;
}

static int add_run(Query *query, const Store *store, bool is_live, RowRun run, size_t *work) {
    Slice *slice = &query->slice;
    const Inputs *of_lanes = is_by_target(query) ? &query->machine_inputs : &query->inputs;
    ssize_t lane_cells = lane_sums_add(&slice->lanes, of_lanes, store, is_live, run), target_cells = 0;
    if (is_by_target(query))
        target_cells = target_sums_add(&slice->targets, &query->inputs, store, is_live, kind_of(query), run);
    if (lane_cells < 0 || target_cells < 0)
        return -ENOMEM;
    *work += (size_t)(lane_cells + target_cells);
    move_to(query, timeline_run_span(&store->timeline, run).end_ns);
    return 0;
}

static void add_hole(Query *query, const Found *found) {
    Slice *slice = &query->slice;
    const Span span = {found->span.start_ns, MIN(found->span.end_ns, query->step_end_ns)};
    slice->hole = gap_worse(slice->hole, found->hole);
    if (is_by_target(query))
        target_sums_add_hole(&slice->targets, span_seconds(span), found->hole);
    move_to(query, span.end_ns);
}

/* A hole that begins a slice takes all the steps that it fills, as a coarse row would. */
static uint64_t step_end_of_hole(const Query *query, const Timeline *timeline, Span hole) {
    uint64_t step_ns = query->request.step_ns;
    if (step_ns == 0)
        return hole.end_ns;
    uint64_t first_end_ns = step_end_of(query, timeline, (Span){hole.start_ns, hole.start_ns});
    if (first_end_ns >= hole.end_ns)
        return first_end_ns;
    return timeline_next_step(timeline, hole.end_ns, step_ns) - step_ns;
}

static bool is_in_step(const Query *query, const Found *found) {
    return (found->hole != GAP_NONE ? found->span.start_ns : span_middle(found->span)) < query->step_end_ns;
}

static int show_targets(Query *query) {
    const QueryRequest *request = &query->request;
    if (!is_by_target(query))
        return 0;
    if (!has_columns_of_range(query))
        target_sums_prune(&query->slice.targets);
    const ShownRules rules = {request->rollup, request->cgroup, request->top, request->rank_by,
                              request->keeps_columns || has_columns_of_range(query)};
    return shown_make(&query->shown, &query->slice, &query->inputs, &query->machine_inputs, &rules);
}

static int end_slice(Query *query) {
    query->is_in_slice = false;
    if (query->slice.hole != GAP_NONE)
        lane_sums_note_hole(&query->slice.lanes, query->slice.hole);
    int r = show_targets(query);
    if (r >= 0)
        r = follow_columns(query);
    return r < 0 ? r : QUERY_HAS_SLICE;
}

static int run_dry(Query *query, const Store *store) {
    bool is_first = !query->has_begun;
    int r = is_first ? begin_slice(query, store) : 0;
    if (r >= 0 && is_first)
        r = show_targets(query);
    if (r >= 0)
        r = follow_columns(query);
    return r < 0 ? r : QUERY_RAN_DRY;
}

/* `found` is NULL when the range has no more. */
static int take(Query *query, const Store *store, const Found *found, Span range, QueryHorizon horizon, size_t *work) {
    if (!query->is_in_slice) {
        if (!found)
            return run_dry(query, store);
        query->step_end_ns = found->hole != GAP_NONE ? step_end_of_hole(query, &store->timeline, found->span)
                                                     : step_end_of(query, &store->timeline, found->span);
        if (query->request.step_ns > 0 && query->step_end_ns > horizon.steps_ns)
            return run_dry(query, store);
        int r = begin_slice(query, store);
        if (r < 0)
            return r;
        query->slice.span = found->span;
        query->is_in_slice = true;
    }
    if (!found || !is_in_step(query, found))
        return end_slice(query);
    if (found->hole != GAP_NONE) {
        add_hole(query, found);
        return QUERY_WORKING;
    }
    int r = add_run(query, found->store, found->store == store, extend_run(query, found, range), work);
    return r < 0 ? r : QUERY_WORKING;
}

int query_advance(Query *query, const Store *store, QueryHorizon horizon, size_t *work, Error *error) {
    const QueryRequest *request = &query->request;
    const Span range = {request->range.start_ns, MIN(request->range.end_ns, horizon.rows_ns)};
    Found found;
    query->cursor.with_targets = is_by_target(query);
    int r = cursor_find(&query->cursor, store, range, request->step_ns, &found, error);
    if (r < 0)
        return r == -EAGAIN ? QUERY_AWAITS_DISK : r;
    r = take(query, store, r > 0 ? &found : NULL, range, horizon, work);
    return r < 0 ? error_no_memory(error) : r;
}

void query_rewind(Query *query, uint64_t time_ns) {
    query->request.range.start_ns = time_ns;
    query->is_in_slice = false;
    cursor_rewind(&query->cursor);
}

void query_done(Query *query) {
    cursor_done(&query->cursor);
    inputs_done(&query->inputs);
    inputs_done(&query->machine_inputs);
    shown_done(&query->shown);
    lane_sums_done(&query->slice.lanes);
    target_sums_done(&query->slice.targets);
    arena_done(&query->columns_arena);
}
