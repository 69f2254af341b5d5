#include "clients/pmctl/commands/stat/stat-run.h"

#include "clients/pmctl/cli/child.h"
#include "clients/pmctl/commands/stat/run-counts.h"
#include "clients/pmctl/commands/stat/run-totals.h"
#include "clients/pmctl/model/fields.h"
#include "clients/pmctl/view/request.h"
#include "common/base/text.h"

typedef struct DaemonRun {
    Arena *arena;
    Request request;
    RunTotals totals;
    RunCounts counts;
} DaemonRun;

static void daemon_run_done_cleanup(DaemonRun *run) {
    request_done(&run->request);
    run_totals_done(&run->totals);
}

static RunEvent count_event(const DaemonRun *run, const char *name) {
    const json_t *before = reading_event(&run->totals.before, name), *after = reading_event(&run->totals.after, name);
    RunEvent event = {
        .name = name, .unit = field_text(after, "unit"), .count = NAN, .note = run_totals_flaw(&run->totals, name)};
    if (event.note)
        return event;

    double count = field_number(after, "count") - field_number(before, "count");
    int64_t enabled_us = field_integer(after, "enabled_us") - field_integer(before, "enabled_us");
    int64_t running_us = field_integer(after, "running_us") - field_integer(before, "running_us");
    if (isnan(count) || count < 0 || enabled_us < 0) {
        event.note = "no count, as pmud began its totals anew during the run";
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
    const json_t *before = reading_metric(&run->totals.before, series->name);
    const json_t *after = reading_metric(&run->totals.after, series->name);
    RunMetric metric = {.name = series->name, .unit = series->unit, .value = NAN};
    Formula formula;
    Error ignored;
    /* A metric can have counters of its own, which its events do not vouch for. */
    if (!entries_are_continuous(before, after) ||
        !text_equal(field_text(before, "formula"), field_text(after, "formula")) ||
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
    counts->elapsed_ns = run->totals.elapsed_ns;
    counts->scope = request->query.cpus ? arena_printf(run->arena, "all work on CPUs %s", request->query.cpus)
                                        : "the whole machine; --task counts the command alone";
    bool ok = counts->scope != NULL;
    LIST_EACH(series, request->query.series)
        ok = ok && (series.formula ? LIST_APPEND(run->arena, counts->metrics, compute_metric(run, &series))
                                   : LIST_APPEND(run->arena, counts->events, count_event(run, series.name)));
    if (with_notice && request->status.notices.count > 0)
        ok = ok && LIST_APPEND(run->arena, counts->notes, request->status.notices.items[0]);
    if (run->totals.before.is_from_old_daemon)
        ok = ok &&
             LIST_APPEND(
                 run->arena, counts->notes,
                 "The running pmud is an older one, which does not show every reload that breaks a count. Restart it.");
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
    run.totals =
        (RunTotals){.arena = call->arena, .cpus = run.request.query.cpus, .status_before = &run.request.status};
    if (r >= 0)
        r = run_totals_begin(&run.totals, &run.request.connection, error);
    if (r < 0)
        return r;

    /* A run can last for days, and the daemon has only so many connections to give. */
    connection_close(&run.request.connection);
    int status = child_run(&child, error);
    if (status < 0)
        return status;
    run.counts.exit_status = status;
    r = connection_open(&run.request.connection, call->socket, error);
    if (r >= 0)
        r = run_totals_end(&run.totals, &run.request.connection, error);
    if (r < 0)
        return error_context(error, EIO, "the command ended with status %d, but its counts are lost", status);
    if (gather_counts(&run, !option_given(call, "events")) < 0)
        return error_no_memory(error);
    r = run_counts_print(&run.counts, &output, error);
    return r < 0 ? r : status;
}
