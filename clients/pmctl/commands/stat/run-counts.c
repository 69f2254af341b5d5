#include "clients/pmctl/commands/stat/run-counts.h"

#include <assert.h>
#include <math.h>

#include "clients/pmctl/text/number.h"
#include "clients/pmctl/text/table.h"
#include "common/base/text.h"
#include "common/protocol/varlink.h"

int run_output_open(RunOutput *output, const Invocation *call, Error *error) {
    int r = option_format(call, &output->format, error);
    if (r < 0)
        return r;
    const char *path = option_text(call, "output");
    if (!path) {
        output->stream = output->format == OUTPUT_TEXT ? stderr : stdout;
        return 0;
    }
    r = pending_file_open(&output->file, path, error);
    output->stream = output->file.stream;
    return r;
}

void run_output_close(RunOutput *output) {
    pending_file_done(&output->file);
    output->stream = NULL;
}

static double seconds(uint64_t ns) {
    return (double)ns / NS_PER_SECOND;
}

static double coverage_of(const RunEvent *event) {
    return event->enabled_ns > 0 ? (double)event->running_ns / (double)event->enabled_ns : NAN;
}

bool run_metric_evaluate(RunMetric *metric, const Formula *formula, const RunEvent *inputs, uint64_t elapsed_ns) {
    double rates[FORMULA_MAX_INPUTS];
    bool estimated = false;
    assert(formula->inputs.count <= FORMULA_MAX_INPUTS);
    for (size_t i = 0; i < formula->inputs.count; i++) {
        if (isnan(inputs[i].count) || inputs[i].note)
            return false;
        rates[i] = inputs[i].count / seconds(elapsed_ns);
        estimated |= is_estimate(coverage_of(&inputs[i]));
    }
    metric->value = formula_evaluate(formula, rates);
    metric->estimated = estimated;
    return true;
}

static double raw_of(const RunEvent *event) {
    return isnan(event->count) ? NAN : event->raw;
}

static const char *or_empty(const char *text) {
    return text ? text : "";
}

static Quantity format_total(double count, const char *unit) {
    return or_empty(unit)[0] && count < 1000 ? format_number(count) : format_count(count);
}

static void add_event_row(Table *table, const RunEvent *event, uint64_t elapsed_ns) {
    bool estimated = is_estimate(coverage_of(event));
    table_text(table, event->name);
    table_text(table, mark_estimate(format_total(event->count, event->unit), estimated).text);
    table_text(table, event->unit);
    table_text(table, mark_estimate(format_rate(event->count / seconds(elapsed_ns), event->unit), estimated).text);
    table_text(table, format_total(raw_of(event), event->unit).text);
    table_text(table, event->enabled_ns > 0 ? format_duration(event->enabled_ns).text : "-");
    table_text(table, event->enabled_ns > 0 ? format_duration(event->running_ns).text : "-");
    table_text(table, format_coverage(coverage_of(event)).text);
}

static int print_events(const RunCounts *counts, FILE *stream, Error *error) {
    static const char *const headings[] = {"EVENT", "SCALED", "UNIT", "PER SEC", "RAW", "ENABLED", "RUNNING", "COV"};
    CLEANUP(table_done) Table table = {0};
    for (size_t i = 0; i < ELEMENTS(headings); i++)
        table_column(&table, headings[i], i == 0 || i == 2 ? ALIGN_LEFT : ALIGN_RIGHT);
    LIST_EACH(event, counts->events)
        add_event_row(&table, &event, counts->elapsed_ns);
    return table_print(&table, stream, error);
}

static int print_metrics(const RunCounts *counts, FILE *stream, Error *error) {
    if (counts->metrics.count == 0)
        return 0;
    CLEANUP(table_done) Table table = {0};
    table_column(&table, "METRIC", ALIGN_LEFT);
    table_column(&table, "VALUE", ALIGN_RIGHT);
    table_column(&table, "UNIT", ALIGN_LEFT);
    LIST_EACH(metric, counts->metrics) {
        table_text(&table, metric.name);
        table_text(&table, mark_estimate(format_metric(metric.value, metric.unit), metric.estimated).text);
        table_text(&table, text_equal(or_empty(metric.unit), "%") ? NULL : metric.unit);
    }
    fputc('\n', stream);
    return table_print(&table, stream, error);
}

/* Events with the same note share one line. */
static void print_event_note(const RunCounts *counts, size_t index, FILE *stream) {
    const char *note = counts->events.items[index].note;
    CLEANUP(buffer_done) Buffer line = {0};
    for (size_t i = 0; i < counts->events.count; i++) {
        if (!text_equal(or_empty(counts->events.items[i].note), note))
            continue;
        if (i < index)
            return;
        buffer_printf(&line, "%s%s", i > index ? ", " : "", counts->events.items[i].name);
    }
    buffer_printf(&line, ": %s", note);
    print_wrapped(stream, 0, buffer_text(&line));
}

static void print_notes(const RunCounts *counts, FILE *stream) {
    bool any_estimate = false, any_note = counts->notes.count > 0;
    LIST_EACH(event, counts->events) {
        any_estimate |= !isnan(event.count) && is_estimate(coverage_of(&event));
        any_note |= or_empty(event.note)[0] != '\0';
    }
    if (any_estimate || any_note)
        fputc('\n', stream);
    if (any_estimate)
        fputs("~ marks an estimate: the event had a counter for only a part of the time.\n", stream);
    for (size_t i = 0; i < counts->events.count; i++)
        if (or_empty(counts->events.items[i].note)[0])
            print_event_note(counts, i, stream);
    LIST_EACH(note, counts->notes)
        print_wrapped(stream, 0, note);
}

static int print_as_text(const RunCounts *counts, FILE *stream, Error *error) {
    CLEANUP(buffer_done) Buffer words = {0};
    for (char **word = counts->program; *word; word++)
        buffer_printf(&words, "%s%s", word == counts->program ? "" : " ", *word);
    fputc('\n', stream);
    print_field(stream, 9, "Command", "%s", buffer_text(&words));
    print_field(stream, 9, "Counted", "%s", counts->scope);
    print_field(stream, 9, "Elapsed", "%.3f s, exit status %d", seconds(counts->elapsed_ns), counts->exit_status);
    fputc('\n', stream);

    int r = print_events(counts, stream, error);
    if (r >= 0)
        r = print_metrics(counts, stream, error);
    print_notes(counts, stream);
    return r;
}

static void print_csv_row(FILE *stream, const char *name, const char *unit, const double numbers[static 5]) {
    print_csv_text(stream, name);
    for (size_t i = 0; i < 5; i++) {
        fputc(',', stream);
        print_csv_number(stream, numbers[i]);
    }
    fputc(',', stream);
    print_csv_text(stream, or_empty(unit));
    fputc('\n', stream);
}

static void print_as_csv(const RunCounts *counts, FILE *stream) {
    /* CSV has no place for what qualifies the counts, or says why one is missing. */
    LIST_EACH(note, counts->notes)
        print_notice("%s", note);
    LIST_EACH(event, counts->events)
        if (event.note)
            print_notice("%s: %s", event.name, event.note);
    fputs("event,count,raw,enabled_seconds,running_seconds,coverage,unit\n", stream);
    LIST_EACH(event, counts->events)
        print_csv_row(stream, event.name, event.unit,
                      (double[]){event.count, raw_of(&event), seconds(event.enabled_ns), seconds(event.running_ns),
                                 coverage_of(&event)});
    LIST_EACH(metric, counts->metrics)
        print_csv_row(stream, metric.name, metric.unit, (double[]){metric.value, NAN, NAN, NAN, NAN});
}

static json_t *event_json(const RunEvent *event) {
    return json_pack("{s:o, s:o, s:o, s:o, s:f, s:f, s:o, s:o}", "event", json_text(event->name), "unit",
                     json_text(or_empty(event->unit)), "count", json_number(event->count), "raw",
                     json_number(raw_of(event)), "enabled_seconds", seconds(event->enabled_ns), "running_seconds",
                     seconds(event->running_ns), "coverage", json_number(coverage_of(event)), "note",
                     json_text(event->note));
}

static json_t *metric_json(const RunMetric *metric) {
    return json_pack("{s:o, s:o, s:o, s:b}", "metric", json_text(metric->name), "unit",
                     json_text(or_empty(metric->unit)), "value", json_number(metric->value), "estimated",
                     metric->estimated);
}

static int print_as_json(const RunCounts *counts, FILE *stream, Error *error) {
    CLEANUP(json_decref)
    json_t *document =
        json_pack("{s:[], s:s, s:f, s:i, s:[], s:[], s:[]}", "command", "scope", counts->scope, "elapsed_seconds",
                  seconds(counts->elapsed_ns), "exit_status", counts->exit_status, "events", "metrics", "notes");
    int failed = 0;
    for (char **word = counts->program; *word; word++)
        failed |= json_array_append_new(json_object_get(document, "command"), json_text(*word));
    LIST_EACH(event, counts->events)
        failed |= json_array_append_new(json_object_get(document, "events"), event_json(&event));
    LIST_EACH(metric, counts->metrics)
        failed |= json_array_append_new(json_object_get(document, "metrics"), metric_json(&metric));
    LIST_EACH(note, counts->notes)
        failed |= json_array_append_new(json_object_get(document, "notes"), json_text(note));
    return failed ? error_no_memory(error) : print_json(stream, TAKE(document), error);
}

int run_counts_print(const RunCounts *counts, RunOutput *output, Error *error) {
    int r = 0;
    if (output->format == OUTPUT_JSON)
        r = print_as_json(counts, output->stream, error);
    else if (output->format == OUTPUT_CSV)
        print_as_csv(counts, output->stream);
    else
        r = print_as_text(counts, output->stream, error);
    if (r < 0)
        return r;
    return output->file.stream ? pending_file_save(&output->file, error) : output_flush(output->stream, error);
}
