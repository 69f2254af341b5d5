#include "clients/pmctl/cli/commands.h"
#include "clients/pmctl/model/bursts.h"
#include "clients/pmctl/model/fields.h"
#include "clients/pmctl/text/table.h"
#include "clients/pmctl/text/timestamp.h"
#include "clients/pmctl/view/finding-text.h"
#include "clients/pmctl/view/rates.h"
#include "clients/pmctl/view/request.h"
#include "common/base/text.h"

enum {
    STEPS_IN_TEXT = 40
};

static ClockStyle clock_style_of(const Request *request) {
    return clock_style_for(request->query.start_us, request->query.end_us, request->status.now_us);
}

static int print_rates(Request *request, const Invocation *call, OutputFormat format, Error *error) {
    FrameQuery *query = &request->query;
    if (query->step_us == 0 && format == OUTPUT_TEXT)
        query->step_us =
            round_step(MAX((query->end_us - query->start_us) / STEPS_IN_TEXT, request->status.interval_us));
    RatePrinter printer = {
        .query = query,
        .format = format,
        .one_document = true,
        .clock = clock_style_of(request),
    };
    int r = request_ranking(request, call, &printer.ranked, error);
    if (r < 0)
        return r;
    if (format == OUTPUT_TEXT && !option_given(call, "events"))
        rates_fit_terminal(query, printer.ranked);
    rates_begin(&printer);
    r = query_history(&request->connection, query, rates_print, &printer, error);
    if (r < 0)
        return r;
    rates_end(&printer);
    if (printer.frames == 0)
        print_notice("there is no sample in that time; pmud takes one every %s",
                     format_span(request->status.interval_us).text);
    return 0;
}

static void add_burst_row(Table *table, const Burst *burst, ClockStyle clock) {
    clock.with_milliseconds = true;
    table_text(table, burst->incident->event);
    table_text(table, format_clock(burst->incident->start_us, clock).text);
    table_text(table, format_incident_length(burst->incident).text);
    table_text(table, mark_estimate(format_number(burst->peak), burst->incident->estimated).text);
    table_text(table, format_number(burst->usual).text);
    table_text(table, mark_estimate(format_number(burst->extra), burst->incident->estimated).text);
    table_text(table, burst->culprit ? burst->culprit->service : NULL);
    if (text_equal(burst->places, burst->hottest))
        table_text(table, burst->hottest);
    else
        table_cell(table, "%s (highest: %s)", burst->places, burst->hottest);
}

static int print_burst_table(const Request *request, const BurstList *bursts, Error *error) {
    static const char *const numbers[] = {"WITHIN", "PEAK/s", "USUAL/s", "EXTRA"};
    if (bursts->count == 0) {
        printf("No bursts were measured from %s to %s: no peak was over %d times the usual one.\n",
               format_moment(request->query.start_us).text, format_moment(request->query.end_us).text, BURST_FACTOR);
        return 0;
    }
    CLEANUP(table_done) Table table = {0};
    table_column(&table, "EVENT", ALIGN_LEFT);
    table_column(&table, "TIME", ALIGN_LEFT);
    for (size_t i = 0; i < ELEMENTS(numbers); i++)
        table_column(&table, numbers[i], ALIGN_RIGHT);
    table_column(&table, "SERVICE", ALIGN_LEFT);
    table_column(&table, ROLLUP_HEADINGS[request->query.by], ALIGN_LEFT);
    LIST_EACH(burst, *bursts)
        add_burst_row(&table, &burst, clock_style_of(request));
    return table_print(&table, stdout, error);
}

static int print_bursts(Request *request, const Invocation *call, OutputFormat format, Error *error) {
    FrameQuery *query = &request->query;
    if (!series_is_rate(&query->series.items[series_default_ranking(&query->series)]))
        return usage_error(error, "--bursts needs an event: metrics and gauges have no peaks");

    BurstList bursts = {0};
    CLEANUP(findings_done) Findings findings = {0};
    int r = findings_fetch(&findings, &request->connection, query->start_us, query->end_us, error);
    if (r < 0)
        return r;
    if (bursts_list(&findings, query, call->arena, &bursts) < 0)
        return error_no_memory(error);
    if (format == OUTPUT_JSON)
        return print_json(stdout, bursts_json(&bursts, query->by), error);
    return print_burst_table(request, &bursts, error);
}

static int read_step(const Invocation *call, int64_t *ret_us, Error *error) {
    uint64_t step_ns = 0;
    int r = option_duration(call, "step", &step_ns, error);
    if (r >= 0 && option_given(call, "step") && step_ns < NS_PER_MS)
        return usage_error(error, "--step must be at least 1ms");
    *ret_us = (int64_t)(step_ns / NS_PER_US);
    return r;
}

/* The disk can have weeks. */
static int64_t default_range_us(const DaemonStatus *status) {
    int64_t range_us = US_PER_DAY;
    FIELD_EACH(tier, json_object_get(status->reply, "history"), "tiers")
        range_us = MAX(range_us, field_integer(tier, "retention_us"));
    return range_us + US_PER_MINUTE;
}

static int print_history(const Invocation *call, Error *error) {
    CLEANUP(request_done) Request request = REQUEST_EMPTY;
    request.looks_back = true;
    FrameQuery *query = &request.query;
    OutputFormat format = OUTPUT_TEXT;
    bool bursts = option_given(call, "bursts");
    int r = option_format(call, &format, error);
    if (r >= 0 && bursts)
        r = options_refuse(call, (const char *[]){"csv", "step", "sort", "top", NULL}, "--bursts", error);
    if (r >= 0)
        r = read_step(call, &query->step_us, error);
    if (r >= 0)
        r = request_open(&request, call, format == OUTPUT_TEXT && !bursts ? ROLLUP_MACHINE : ROLLUP_CPU,
                         format != OUTPUT_CSV, error);
    if (r >= 0)
        r = request_range(&request, call, error);
    if (r < 0)
        return r;
    if (!option_given(call, "since"))
        query->start_us = MAX(query->start_us, query->end_us - default_range_us(&request.status));

    if (bursts && (query->by == ROLLUP_POD || query->by == ROLLUP_PROCESS))
        return usage_error(error, "bursts are found by cpu, machine and cgroup, not by %s: 'pmctl why' names the %s",
                           ROLLUP_NAMES[query->by], ROLLUP_NAMES[query->by]);
    query->peaks = bursts || option_given(call, "peaks");
    if (query->peaks && !rollup_has_peaks(query->by))
        return usage_error(error, "peaks are kept by cpu, machine, cgroup and process, not by %s",
                           ROLLUP_NAMES[query->by]);
    if (query->peaks && query->by == ROLLUP_MACHINE && query->cpus)
        return usage_error(error, "peaks are kept for each CPU and for all, not for the sum of some");
    return bursts ? print_bursts(&request, call, format, error) : print_rates(&request, call, format, error);
}

static int run_history(const Invocation *call, Error *error) {
    /* Rates are printed as they come, so they cannot start again. */
    return option_given(call, "bursts") ? retry_across_reloads(print_history, call, error) : print_history(call, error);
}

const Command command_history = {
    .name = "history",
    .summary = "Print past rates, or find bursts in them",
    .usage = "[-e LIST] [--since WHEN] [--step DUR] [--by WHAT] [--csv]\n"
             "--bursts [-e LIST] [--since WHEN] [--until WHEN]",
    .description = "Prints the rates of the last day, or of a range. Text shows the whole machine in\n"
                   "about 40 steps. CSV and JSON show each CPU, as finely as kept.\n"
                   "CSV has the header time,cpu,event,rate,coverage; a gap has an empty rate.\n"
                   "\n"
                   "--bursts lists when and on which CPUs an event ran far above its usual rate.",
    .options =
        (const Option[]){
            OPTION_EVENTS,
            OPTION_SINCE,
            OPTION_UNTIL,
            OPTION_AT,
            {.name = "step", .argument = "DUR", .help = "merge samples into steps of this length"},
            OPTION_BY,
            OPTION_CPUS,
            OPTION_CGROUP,
            OPTION_TOP,
            OPTION_SORT,
            {.name = "peaks", .help = "add each step's peak rate, and a ratio's low and high"},
            {.name = "bursts", .help = "list the highest bursts of each event"},
            OPTION_CSV,
            OPTION_JSON,
            {0},
        },
    .reads_files = true,
    .run = run_history,
};
