#include "clients/pmctl/commands/hotspots/output.h"

#include "clients/pmctl/commands/hotspots/folded.h"
#include "clients/pmctl/commands/hotspots/sampled-event.h"
#include "clients/pmctl/commands/hotspots/trust.h"
#include "clients/pmctl/text/function-name.h"
#include "clients/pmctl/text/number.h"
#include "clients/pmctl/text/table.h"
#include "clients/pmctl/text/timestamp.h"
#include "common/protocol/varlink.h"

enum {
    LABEL_WIDTH = 9
};

static const struct {
    const char *name, *phrase;
} PERIOD_SOURCES[] = {
    [PERIOD_FROM_DAEMON] = {"daemon", "from pmud's rate"},
    [PERIOD_FROM_COUNT] = {"count", "from a short count"},
    [PERIOD_FROM_USER] = {"user", "as given"},
};

static Quantity format_period(const HotspotsRun *run, uint64_t period) {
    if (event_is_clock(run->request.event))
        return format_duration(MAX(period / NS_PER_US, 1) * NS_PER_US);
    return format_count((double)period);
}

static void print_summary(const HotspotsRun *run, FILE *stream) {
    const Recording *recording = &run->recording;
    uint64_t rounded_ns = MAX((recording->duration_ns + 50 * NS_PER_MS) / (100 * NS_PER_MS), 1) * 100 * NS_PER_MS;
    Message raised = {0};
    if (recording->last_period != recording->first_period)
        raised = message_printf(", raised to %s as the load rose", format_period(run, recording->last_period).text);

    print_field(stream, LABEL_WIDTH, "Sampled", "%s in %s, for %s", run->request.event->name,
                run->request.target->title, format_duration(rounded_ns).text);
    print_field(stream, LABEL_WIDTH, "Samples", "%s taken, %s lost; chance moves a share by up to %.1f points",
                format_count((double)recording->tally.samples).text, format_count((double)trust_lost_samples(run)).text,
                100 * trust_margin(run));
    print_field(stream, LABEL_WIDTH, "Period", "%s, %s%s", format_period(run, recording->first_period).text,
                PERIOD_SOURCES[run->period_source].phrase, raised.text);
    print_field(stream, LABEL_WIDTH, "Event", "%s", trust_describe_precision(run));
    LIST_EACH(note, run->notes)
        print_field(stream, LABEL_WIDTH, "Note", "%s", note);
}

static void add_row(Table *table, const FunctionShare *row) {
    table_cell(table, "%.1f%%", 100 * row->share);
    if (row->process_count > 1)
        table_cell(table, "%s:%d +%zu", row->process->name, row->process->pid, row->process_count - 1);
    else
        table_cell(table, "%s:%d", row->process->name, row->process->pid);
    table_text(table, basename(row->location->object));
    table_text(table, function_name_shorten(row->location->function).text);
}

int hotspots_print_text(const HotspotsRun *run, size_t top, Error *error) {
    CLEANUP(table_done) Table table = {0};
    table_column(&table, "SHARE", ALIGN_RIGHT);
    table_column(&table, "PROCESS", ALIGN_LEFT);
    table_column(&table, "OBJECT", ALIGN_LEFT);
    table_column(&table, "FUNCTION", ALIGN_LEFT);
    double rest = 0;
    for (size_t i = 0; i < run->functions.count; i++) {
        if (i < top)
            add_row(&table, &run->functions.items[i]);
        else
            rest += run->functions.items[i].share;
    }
    if (run->functions.count > top) {
        table_cell(&table, "%.1f%%", 100 * rest);
        table_text(&table, NULL);
        table_text(&table, NULL);
        table_cell(&table, "(%zu more)", run->functions.count - top);
    }
    print_summary(run, stdout);
    putchar('\n');
    return table_print(&table, stdout, error);
}

static int print_stack(const char *frames, double events, UNUSED void *userdata) {
    printf("%s %.0f\n", frames, events);
    return 0;
}

int hotspots_print_stacks(const HotspotsRun *run, Error *error) {
    print_summary(run, stderr);
    return fold_stacks(&run->recording.tally, print_stack, NULL) < 0 ? error_no_memory(error) : 0;
}

static int append_stack(const char *frames, double events, void *userdata) {
    json_t *stack = json_pack("{s:s, s:I}", "stack", frames, "events", (json_int_t)events);
    return json_array_append_new(userdata, stack) < 0 ? -ENOMEM : 0;
}

static json_t *function_json(const FunctionShare *row) {
    Message process = message_printf("%s:%d", row->process->name, row->process->pid);
    return json_pack("{s:o, s:o, s:o, s:f, s:I, s:I, s:b}", "name", json_text(row->location->function), "object",
                     json_text(row->location->object), "process", json_text(process.text), "share", row->share,
                     "samples", (json_int_t)row->samples, "processes", (json_int_t)row->process_count, "named",
                     row->location->is_named);
}

json_t *hotspots_json(const HotspotsRun *run, size_t top) {
    const Recording *recording = &run->recording;
    json_t *functions = json_array(), *notes = json_array();
    for (size_t i = 0; i < MIN(run->functions.count, top); i++)
        functions = json_push(functions, function_json(&run->functions.items[i]));
    LIST_EACH(note, run->notes)
        notes = json_push(notes, json_text(note));

    CLEANUP(json_decref)
    json_t *document =
        json_pack("{s:o, s:o, s:s, s:f, s:I, s:I, s:f, s:b, s:o, s:I, s:I, s:s, s:o, s:o}", "event",
                  json_text(run->request.event->name), "target", json_text(run->request.target->title), "time",
                  format_rfc3339((int64_t)(recording->first_sample_wall_ns / NS_PER_US)).text, "seconds",
                  (double)recording->duration_ns / NS_PER_SECOND, "samples", (json_int_t)recording->tally.samples,
                  "lost", (json_int_t)trust_lost_samples(run), "margin", trust_margin(run), "precise",
                  trust_is_precise(run), "coverage", json_number(recording->totals.coverage), "period",
                  (json_int_t)recording->first_period, "last_period", (json_int_t)recording->last_period, "period_from",
                  PERIOD_SOURCES[run->period_source].name, "notes", notes, "functions", functions);
    if (!document || !run->request.with_stacks)
        return TAKE(document);
    if (json_object_set_new(document, "stacks", json_array()) < 0 ||
        fold_stacks(&recording->tally, append_stack, json_object_get(document, "stacks")) < 0)
        return NULL;
    return TAKE(document);
}
