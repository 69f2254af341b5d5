#include "clients/pmctl/commands/stat/stat-run.h"

#include "clients/pmctl/cli/child.h"
#include "clients/pmctl/commands/stat/run-counts.h"
#include "clients/pmctl/model/fields.h"
#include "clients/pmctl/model/grid.h"
#include "clients/pmctl/text/timestamp.h"
#include "clients/pmctl/view/request.h"
#include "common/base/text.h"

typedef struct DaemonRun {
    Arena *arena;
    Request request;
    DaemonStatus status_after;
    json_t *before, *after; /* Replies to Totals. */
    SeriesList events;      /* Every event, as a metric can need one that is not shown. */
    Gap *losses;            /* For each of those, why a part of the run went uncounted. */
    RunCounts counts;
} DaemonRun;

static void daemon_run_done_cleanup(DaemonRun *run) {
    request_done(&run->request);
    daemon_status_done(&run->status_after);
    json_decref(run->before);
    json_decref(run->after);
}

static int read_totals(DaemonRun *run, json_t **ret, Error *error) {
    return connection_call(&run->request.connection, "Totals", json_pack("{s:s*}", "cpus", run->request.query.cpus),
                           ret, error);
}

static int note_losses(const Frame *frame, void *userdata, UNUSED Error *error) {
    DaemonRun *run = userdata;
    for (size_t i = 0; frame->column_count > 0 && i < frame->series_count; i++)
        if (gap_loses_counts(frame->cells[i].gap))
            run->losses[i] = frame->cells[i].gap;
    return 0;
}

/* Totals stand still in a gap, and so do their times. Only the history and the state show that there was one. */
static int find_losses(DaemonRun *run, Error *error) {
    const DaemonStatus *before = &run->request.status, *after = &run->status_after;
    FrameQuery query = {.by = ROLLUP_MACHINE, .cpus = run->request.query.cpus, .step_us = US_PER_HOUR};
    query.start_us = after->now_us - (int64_t)(run->counts.elapsed_ns / NS_PER_US);
    query.end_us = after->now_us;
    if (select_all(after, ROLLUP_MACHINE, false, run->arena, &run->events) < 0 ||
        !(run->losses = arena_alloc(run->arena, run->events.count + 1, sizeof(Gap))))
        return error_no_memory(error);
    for (size_t i = 0; i < run->events.count; i++)
        run->losses[i] = before->paused || after->paused                     ? GAP_PAUSED
                         : text_equal(run->events.items[i].state, "starved") ? GAP_STARVED
                                                                             : GAP_NONE;
    query.series = run->events;
    return query.series.count > 0 ? query_history(&run->request.connection, &query, note_losses, run, error) : 0;
}

static int read_after(DaemonRun *run, const char *path, Error *error) {
    Connection *connection = &run->request.connection;
    int r = connection_open(connection, path, error);
    if (r >= 0)
        r = read_totals(run, &run->after, error);
    if (r >= 0)
        r = daemon_status_ask(&run->status_after, connection, error);
    if (r < 0)
        return r;
    int64_t elapsed_us = field_integer(run->after, "clock_us") - field_integer(run->before, "clock_us");
    if (run->status_after.pid != run->request.status.pid || elapsed_us < 0)
        return error_set(error, ESTALE, "pmud was restarted meanwhile");
    run->counts.elapsed_ns = (uint64_t)elapsed_us * NS_PER_US;
    return find_losses(run, error);
}

/* NULL if the reply has none. */
static const json_t *find_total(const json_t *reply, const char *list, const char *key, const char *name) {
    FIELD_EACH(total, reply, list)
        if (scope_of(total) != SCOPE_CGROUP && text_equal(field_text(total, key), name))
            return total;
    return NULL;
}

static const char *describe_loss(Gap gap) {
    return gap == GAP_PAUSED    ? "no count, as pmud was paused during the run"
           : gap == GAP_STARVED ? "no count, as others held the counters during the run"
                                : "no count, as a reading failed during the run";
}

static RunEvent count_event(const DaemonRun *run, const char *name) {
    const json_t *before = find_total(run->before, "events", "event", name);
    const json_t *after = find_total(run->after, "events", "event", name);
    RunEvent event = {.name = name, .unit = field_text(after, "unit"), .count = NAN};
    int index = series_find(&run->events, name);
    double count = field_number(after, "count") - field_number(before, "count");
    int64_t enabled_us = field_integer(after, "enabled_us") - field_integer(before, "enabled_us");
    int64_t running_us = field_integer(after, "running_us") - field_integer(before, "running_us");

    if (index >= 0 && run->losses[index] != GAP_NONE) {
        event.note = describe_loss(run->losses[index]);
    } else if (index >= 0 && run->events.items[index].snapshot) {
        event.note = "a gauge has no count";
    } else if (index < 0 || !(count >= 0) || enabled_us < 0) {
        event.note = "pmud did not count it from the run's start to its end";
    } else if (running_us <= 0) {
        event.note = "it had no counter during this short run";
    } else {
        event.count = count;
        event.raw = field_number(after, "raw") - field_number(before, "raw");
        event.enabled_ns = (uint64_t)enabled_us * NS_PER_US;
        event.running_ns = (uint64_t)running_us * NS_PER_US;
    }
    return event;
}

static RunMetric compute_metric(const DaemonRun *run, const SeriesInfo *series) {
    const json_t *before = find_total(run->before, "metrics", "name", series->name);
    const json_t *after = find_total(run->after, "metrics", "name", series->name);
    RunMetric metric = {.name = series->name, .unit = series->unit, .value = NAN};
    Formula formula;
    Error ignored;
    if (!text_equal(field_text(before, "formula"), field_text(after, "formula")) ||
        formula_parse(run->arena, field_text(after, "formula"), &formula, &ignored) < 0)
        return metric;

    RunEvent inputs[FORMULA_MAX_INPUTS];
    for (size_t i = 0; i < formula.inputs.count; i++) {
        /* The daemon has counts for the metric itself: from the group that holds all its events. */
        double count = number_or_nan(json_array_get(json_object_get(after, "counts"), i)) -
                       number_or_nan(json_array_get(json_object_get(before, "counts"), i));
        inputs[i] = count_event(run, formula.inputs.items[i]);
        inputs[i].count = count >= 0 ? count : NAN;
    }
    run_metric_evaluate(&metric, &formula, inputs, run->counts.elapsed_ns);
    return metric;
}

static int gather_counts(DaemonRun *run, bool with_notice) {
    const Request *request = &run->request;
    RunCounts *counts = &run->counts;
    counts->scope = request->query.cpus ? arena_printf(run->arena, "all work on CPUs %s", request->query.cpus)
                                        : "the whole machine; --task counts the command alone";
    bool ok = counts->scope != NULL;
    LIST_EACH(series, request->query.series)
        ok = ok && (series.formula ? LIST_APPEND(run->arena, counts->metrics, compute_metric(run, &series))
                                   : LIST_APPEND(run->arena, counts->events, count_event(run, series.name)));
    if (with_notice && request->status.notices.count > 0)
        ok = ok && LIST_APPEND(run->arena, counts->notes, request->status.notices.items[0]);
    return ok ? 0 : -ENOMEM;
}

int stat_run(const Invocation *call, Error *error) {
    CLEANUP(daemon_run_done)
    DaemonRun run = {.arena = call->arena, .request = REQUEST_EMPTY, .counts.program = call->program};
    CLEANUP(run_output_close) RunOutput output = {0};
    CLEANUP(child_done) Child child = {0};
    int r = request_open(&run.request, call, ROLLUP_MACHINE, true, error);
    if (r >= 0)
        r = run_output_open(&output, call, error);
    if (r >= 0)
        r = child_prepare(&child, call->program, error);
    if (r >= 0)
        r = read_totals(&run, &run.before, error);
    if (r < 0)
        return r;

    /* A run can last for days, and the daemon has only so many connections to give. */
    connection_close(&run.request.connection);
    int status = child_run(&child, error);
    if (status < 0)
        return status;
    run.counts.exit_status = status;
    r = read_after(&run, call->socket, error);
    if (r < 0)
        return error_context(error, EIO, "the command ended with status %d, but its counts are lost", status);
    if (gather_counts(&run, !option_given(call, "events")) < 0)
        return error_no_memory(error);
    r = run_counts_print(&run.counts, &output, error);
    return r < 0 ? r : status;
}
