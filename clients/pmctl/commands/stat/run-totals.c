#include "clients/pmctl/commands/stat/run-totals.h"

#include "clients/pmctl/model/fields.h"
#include "clients/pmctl/model/frame.h"
#include "clients/pmctl/text/exit-codes.h"
#include "clients/pmctl/text/timestamp.h"
#include "common/base/text.h"

static const char COUNTERS_CHANGED[] =
    "no count, as pmud did not count it on the same counters from the run's start to its end";

static int64_t boot_time_us(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * US_PER_SECOND + now.tv_nsec / (int64_t)NS_PER_US;
}

static int take_reading(TotalsReading *reading, Connection *connection, const char *cpus, Error *error) {
    reading->asked_us = boot_time_us();
    int r = connection_call(connection, "Totals", json_pack("{s:s*, s:b}", "cpus", cpus, "fresh", true),
                            &reading->reply, error);
    if (r != -EOPNOTSUPP)
        return r;

    reading->is_from_old_daemon = true;
    r = connection_call(connection, "Totals", json_pack("{s:s*}", "cpus", cpus), &reading->reply, error);
    int64_t read_us = field_integer(reading->reply, "clock_us");
    reading->is_stale = read_us < reading->asked_us || read_us > boot_time_us();
    return r;
}

int run_totals_begin(RunTotals *totals, Connection *connection, Error *error) {
    return take_reading(&totals->before, connection, totals->cpus, error);
}

static int note_gaps(const Frame *frame, void *userdata, UNUSED Error *error) {
    RunTotals *totals = userdata;
    for (size_t i = 0; frame->column_count > 0 && i < frame->series_count; i++) {
        Gap gap = frame_cells(frame, 0)[i].gap;
        if (gap_loses_counts(gap) || (gap == GAP_ABSENT && totals->gaps[i] == GAP_NONE))
            totals->gaps[i] = gap;
    }
    return 0;
}

static int64_t run_start_us(const RunTotals *totals) {
    return totals->status_after.now_us - (int64_t)(totals->elapsed_ns / NS_PER_US);
}

static int find_gaps(RunTotals *totals, Connection *connection, Error *error) {
    if (select_all(&totals->status_after, ROLLUP_MACHINE, false, totals->arena, &totals->events) < 0 ||
        !(totals->gaps = arena_alloc(totals->arena, totals->events.count, sizeof(Gap))))
        return error_no_memory(error);
    FrameQuery query = {
        .series = totals->events,
        .by = ROLLUP_MACHINE,
        .cpus = totals->cpus,
        .start_us = run_start_us(totals),
        .end_us = totals->status_after.now_us,
        .step_us = US_PER_HOUR,
    };
    if (query.series.count == 0 || query.start_us >= query.end_us)
        return 0;
    int r = query_history(connection, &query, note_gaps, totals, error);
    /* The history only puts a name to a loss that the totals show, so a reload after the run need not cost the counts.
     */
    return r == -ERROR_RELOADED && !totals->after.is_from_old_daemon ? 0 : r;
}

int run_totals_end(RunTotals *totals, Connection *connection, Error *error) {
    int r = take_reading(&totals->after, connection, totals->cpus, error);
    if (r >= 0)
        r = daemon_status_ask(&totals->status_after, connection, error);
    if (r < 0)
        return r;
    int64_t elapsed_us =
        field_integer(totals->after.reply, "clock_us") - field_integer(totals->before.reply, "clock_us");
    if (totals->status_after.pid != totals->status_before->pid || elapsed_us < 0)
        return error_set(error, ESTALE, "pmud was restarted meanwhile");
    if (totals->before.is_stale || totals->after.is_stale)
        elapsed_us = totals->after.asked_us - totals->before.asked_us;
    totals->elapsed_ns = (uint64_t)elapsed_us * NS_PER_US;
    return find_gaps(totals, connection, error);
}

void run_totals_done(RunTotals *totals) {
    json_decref(totals->before.reply);
    json_decref(totals->after.reply);
    daemon_status_done(&totals->status_after);
}

static const json_t *find_entry(const json_t *reply, const char *list, const char *key, const char *name) {
    FIELD_EACH(entry, reply, list)
        if (scope_of(entry) != SCOPE_CGROUP && text_equal(field_text(entry, key), name))
            return entry;
    return NULL;
}

const json_t *reading_event(const TotalsReading *reading, const char *name) {
    return find_entry(reading->reply, "events", "event", name);
}

const json_t *reading_metric(const TotalsReading *reading, const char *name) {
    return find_entry(reading->reply, "metrics", "name", name);
}

bool entries_are_continuous(const json_t *before, const json_t *after) {
    return field_integer(before, "epoch") == field_integer(after, "epoch") &&
           json_number_value(json_object_get(before, "unmeasured_seconds")) ==
               json_number_value(json_object_get(after, "unmeasured_seconds"));
}

static const char *describe_loss(Gap gap) {
    switch (gap) {
    case GAP_PAUSED:
        return "no count, as pmud was paused during the run";
    case GAP_STARVED:
        return "no count, as others held the counters during the run";
    case GAP_INVALID:
    case GAP_FAILED:
        return "no count, as a reading failed during the run";
    default:
        return "no count, as a part of the run went unmeasured: pmud was paused, had no counter, or could not read it";
    }
}

static const char *flaw_from_old_daemon(const RunTotals *totals, Gap gap) {
    if (gap_loses_counts(gap))
        return describe_loss(gap);
    if (totals->before.is_stale || totals->after.is_stale)
        return "no count, as the running pmud is an older one and gave readings that do not enclose the run; restart "
               "it";
    if (run_start_us(totals) < totals->status_after.oldest_us)
        return "no count, as the running pmud is an older one and its history is too short to rule out a pause; "
               "restart it";
    bool same_cpus = json_equal(json_object_get(totals->status_before->reply, "cpus"),
                                json_object_get(totals->status_after.reply, "cpus"));
    return gap == GAP_ABSENT || !same_cpus ? COUNTERS_CHANGED : NULL;
}

const char *run_totals_flaw(const RunTotals *totals, const char *name) {
    const json_t *before = reading_event(&totals->before, name), *after = reading_event(&totals->after, name);
    int index = series_find(&totals->events, name);
    if (index >= 0 && totals->events.items[index].snapshot)
        return "a gauge has no count";
    if (totals->status_before->paused || totals->status_after.paused)
        return describe_loss(GAP_PAUSED);
    if (index < 0 || !before || !after)
        return COUNTERS_CHANGED;
    if (text_equal(totals->events.items[index].state, "starved"))
        return describe_loss(GAP_STARVED);

    Gap gap = totals->gaps[index];
    if (totals->before.is_from_old_daemon)
        return flaw_from_old_daemon(totals, gap);
    if (field_integer(before, "epoch") != field_integer(after, "epoch"))
        return COUNTERS_CHANGED;
    return entries_are_continuous(before, after) ? NULL : describe_loss(gap);
}
