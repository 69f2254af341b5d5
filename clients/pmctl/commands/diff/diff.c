#include "clients/pmctl/cli/commands.h"
#include "clients/pmctl/commands/diff/comparison.h"
#include "clients/pmctl/text/table.h"
#include "clients/pmctl/text/time-parse.h"
#include "clients/pmctl/view/request.h"
#include "common/base/text.h"

enum {
    /* Of services, in text. All of the machine's are shown. */
    MOST_ROWS = 40
};

static const uint64_t DEFAULT_WINDOW_NS = 5 * NS_PER_MINUTE;

static const char *const SIGNIFICANCE_NAMES[] = {
    [DIFFERENCE_CLEAR] = "changed",   [DIFFERENCE_NOISE] = "noise", [DIFFERENCE_UNJUDGED] = "unknown",
    [DIFFERENCE_STARTED] = "started", [DIFFERENCE_ENDED] = "ended",
};

static const char *const SIGNIFICANCE_NOTES[] = {
    [DIFFERENCE_CLEAR] = NULL,
    [DIFFERENCE_NOISE] = "within the noise",
    [DIFFERENCE_UNJUDGED] = "too little was measured to tell",
    [DIFFERENCE_STARTED] = "it started",
    [DIFFERENCE_ENDED] = "it ended",
};

static int choose_windows(const DaemonStatus *status, const Invocation *call, uint64_t window_ns, Windows *ret,
                          Error *error) {
    int64_t at_us = 0, window_us = (int64_t)(window_ns / NS_PER_US);
    if (parse_time(option_text(call, "at"), status->now_us, &at_us, error) < 0)
        return error_context(error, ERROR_USAGE, "--at");
    if (at_us >= status->now_us)
        return usage_error(error, "there is nothing after --at (%s) yet", format_moment(at_us).text);
    if (at_us <= status->oldest_us)
        return error_set(error, ENODATA, "there is nothing before --at (%s): the history begins at %s",
                         format_moment(at_us).text, format_moment(status->oldest_us).text);
    *ret = (Windows){MAX(at_us - window_us, status->oldest_us), at_us, MIN(at_us + window_us, status->now_us)};
    return 0;
}

static double proportion_of(const Difference *difference, double amount) {
    return difference->before.value != 0 ? amount / fabs(difference->before.value) : NAN;
}

static Quantity format_change(const Difference *difference) {
    double change = proportion_of(difference, difference->after.value - difference->before.value);
    Quantity text = {"-"};
    if (change >= 9)
        text_format(text.text, sizeof(text.text), "x%s", format_number(change + 1).text);
    else if (!isnan(change))
        text_format(text.text, sizeof(text.text), "%+.0f%%", fabs(change) < 0.005 ? 0 : 100 * change);
    return text;
}

static void add_row(Table *table, const Difference *difference) {
    CLEANUP(buffer_done) Buffer unit = {0};
    series_append_unit(&difference->series, &unit);
    table_text(table, difference->title);
    table_text(table, difference->series.name);
    table_text(table, format_cell(&difference->before, &difference->series, false).text);
    table_text(table, format_cell(&difference->after, &difference->series, false).text);
    table_text(table, buffer_text(&unit) + (buffer_text(&unit)[0] == ' '));
    table_text(table, format_change(difference).text);
    table_text(table, SIGNIFICANCE_NOTES[difference->significance]);
}

static Quantity format_window(int64_t length_us) {
    return format_span(length_us < US_PER_SECOND ? length_us : floor_to(length_us + US_PER_SECOND / 2, US_PER_SECOND));
}

static int print_text(const DifferenceList *differences, const Windows *windows, Error *error) {
    CLEANUP(table_done) Table table = {0};
    table_column(&table, "WHERE", ALIGN_LEFT);
    table_column(&table, "EVENT", ALIGN_LEFT);
    table_column(&table, "BEFORE", ALIGN_RIGHT);
    table_column(&table, "AFTER", ALIGN_RIGHT);
    table_column(&table, "", ALIGN_LEFT);
    table_column(&table, "CHANGE", ALIGN_RIGHT);
    table_column(&table, "", ALIGN_LEFT);
    size_t shown = 0, left_out = 0, noise_left_out = 0;
    LIST_EACH(difference, *differences) {
        if (!difference.cgroup || shown++ < MOST_ROWS) {
            add_row(&table, &difference);
        } else {
            left_out++;
            noise_left_out += difference.significance == DIFFERENCE_NOISE;
        }
    }

    print_line(stdout,
               "The %s before %s against the %s after it:", format_window(windows->at_us - windows->start_us).text,
               format_moment(windows->at_us).text, format_window(windows->end_us - windows->at_us).text);
    int r = table_print(&table, stdout, error);
    if (r >= 0 && left_out > 0)
        printf("\n%zu smaller rows are left out, %zu of them within the noise; --json lists all.\n", left_out,
               noise_left_out);
    return r;
}

static json_t *difference_json(const Difference *difference) {
    double before = difference->before.value, after = difference->after.value;
    return json_pack("{s:s?, s:s?, s:s, s:o, s:o, s:o, s:o, s:b, s:s}", "cgroup", difference->cgroup, "service",
                     difference->cgroup ? difference->title : NULL, "event", difference->series.name, "before",
                     json_number(before), "after", json_number(after), "change",
                     json_number(proportion_of(difference, after - before)), "noise",
                     json_number(proportion_of(difference, difference->noise)), "estimated",
                     cell_is_estimate(&difference->before) || cell_is_estimate(&difference->after), "verdict",
                     SIGNIFICANCE_NAMES[difference->significance]);
}

static json_t *differences_json(const DifferenceList *differences, const Windows *windows) {
    json_t *changes = json_array();
    LIST_EACH(difference, *differences)
        changes = json_push(changes, difference_json(&difference));
    return json_pack("{s:s, s:f, s:f, s:o}", "time", format_rfc3339(windows->at_us).text, "seconds_before",
                     (double)(windows->at_us - windows->start_us) / US_PER_SECOND, "seconds_after",
                     (double)(windows->end_us - windows->at_us) / US_PER_SECOND, "changes", changes);
}

static int print_diff(const Invocation *call, Error *error) {
    uint64_t window_ns = DEFAULT_WINDOW_NS;
    int r = option_duration(call, "window", &window_ns, error);
    if (r < 0)
        return r;
    if (window_ns < NS_PER_SECOND)
        return usage_error(error, "--window must be at least 1s");
    if (!option_given(call, "at"))
        return usage_error(error, "diff needs the moment to compare at, as in --at 14:05 or --at 10m");

    CLEANUP(request_done) Request request = REQUEST_EMPTY;
    Windows windows = {0};
    DifferenceList differences = {0};
    r = request_open_for_all(&request, call, error);
    if (r >= 0)
        r = choose_windows(&request.status, call, window_ns, &windows, error);
    if (r >= 0)
        r = comparison_make(&request.connection, &request.status, option_text(call, "events"), &windows, call->arena,
                            &differences, error);
    if (r < 0)
        return r;
    if (differences.count == 0)
        return error_set(error, ENODATA, "nothing was counted around %s", format_moment(windows.at_us).text);
    if (option_given(call, "json"))
        return print_json(stdout, differences_json(&differences, &windows), error);
    return print_text(&differences, &windows, error);
}

static int run_diff(const Invocation *call, Error *error) {
    return retry_across_reloads(print_diff, call, error);
}

const Command command_diff = {
    .name = "diff",
    .summary = "Compare the time before a moment with the time after it",
    .usage = "--at WHEN [--window DUR] [-e LIST]",
    .description = "Gives each event and metric before and after a moment such as a deploy, for the\n"
                   "machine and each service, the largest change first. A change that is no larger\n"
                   "than the ups and downs on either side explain is marked as within the noise.",
    .options =
        (const Option[]){
            {.name = "at", .argument = "WHEN", .help = "the moment: 10m ago, 14:05, or an RFC 3339 time"},
            {.name = "window", .argument = "DUR", .help = "how much to take on each side (5m)"},
            OPTION_EVENTS,
            OPTION_JSON,
            {0},
        },
    .reads_files = true,
    .run = run_diff,
};
