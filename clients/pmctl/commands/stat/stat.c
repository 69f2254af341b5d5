#include "clients/pmctl/cli/commands.h"
#include "clients/pmctl/commands/stat/stat-run.h"
#include "clients/pmctl/commands/stat/stat-task.h"
#include "clients/pmctl/host/host.h"
#include "clients/pmctl/model/fields.h"
#include "clients/pmctl/text/timestamp.h"
#include "clients/pmctl/view/rates.h"
#include "clients/pmctl/view/request.h"
#include "common/base/text.h"

typedef struct StepPrinter {
    RatePrinter printer;
    uint64_t wanted; /* 0 for no end. */
} StepPrinter;

static int print_step(const Frame *frame, void *userdata, Error *error) {
    StepPrinter *steps = userdata;
    int r = rates_print(frame, &steps->printer, error);
    bool is_last = steps->printer.frames == steps->wanted;
    if (r < 0)
        return r;
    return is_last ? 1 : 0;
}

static int read_step(const Invocation *call, int64_t *ret_us, Error *error) {
    uint64_t step_ns = NS_PER_SECOND;
    int r = option_duration(call, "interval", &step_ns, error);
    if (r >= 0 && (step_ns < 10 * NS_PER_MS || step_ns > 24 * NS_PER_HOUR))
        return usage_error(error, "--interval must be from 10ms to 24h");
    *ret_us = (int64_t)(step_ns / NS_PER_US);
    return r;
}

static void print_caveats(const Request *request, const Invocation *call, int64_t step_us) {
    const DaemonStatus *status = &request->status;
    if (status->notices.count > 0 && !option_given(call, "events"))
        print_notice("%s", status->notices.items[0]);
    bool is_by_bpf = text_equal(field_text(json_object_get(status->reply, "attribution"), "mode"), "bpf");
    if (rollup_is_attributed(request->query.by) && !is_by_bpf &&
        field_integer(json_object_get(status->reply, "cgroups"), "counted") == 0)
        print_notice("no cgroup matches yet: see 'match' under [cgroups] in pmud.conf");
    if (step_us < status->interval_us && option_given(call, "interval"))
        print_notice("pmud samples every %s, so lines come no faster than that", format_span(status->interval_us).text);
}

static int watch_rates(const Invocation *call, Error *error) {
    CLEANUP(request_done) Request request = REQUEST_EMPTY;
    StepPrinter steps = {.printer.query = &request.query};
    int64_t step_us = 0;
    int r = options_refuse(call, (const char *[]){"task", "output", "tables", NULL}, "rates: it needs -- CMD", error);
    if (r >= 0)
        r = read_step(call, &step_us, error);
    if (r >= 0)
        r = option_count(call, "count", 1, UINT32_MAX, &steps.wanted, error);
    if (r >= 0)
        r = option_format(call, &steps.printer.format, error);
    if (r >= 0)
        r = request_open(&request, call, ROLLUP_MACHINE, true, error);
    if (r >= 0)
        r = request_ranking(&request, call, &steps.printer.ranked, error);
    if (r < 0)
        return r;

    print_caveats(&request, call, step_us);
    if (steps.printer.format == OUTPUT_TEXT && !option_given(call, "events"))
        rates_fit_terminal(&request.query, steps.printer.ranked);
    request.query.step_us = step_us;
    /* The first whole step can end two steps from now. */
    int timeout_ms = CONNECTION_TIMEOUT_MS + (int)(2 * (step_us + request.status.interval_us) / US_PER_MS);
    rates_begin(&steps.printer);
    r = query_run(&request.connection, "Watch", &request.query, timeout_ms, print_step, &steps, error);
    if (r >= 0)
        rates_end(&steps.printer);
    return r;
}

static int run_stat(const Invocation *call, Error *error) {
    if (!call->program)
        return watch_rates(call, error);
    int r = options_refuse(call, (const char *[]){"interval", "count", "by", "sort", "cgroup", "top", NULL}, "-- CMD",
                           error);
    bool task = option_given(call, "task");
    if (r >= 0)
        r = options_refuse(call, (const char *[]){task ? "cpus" : "tables", NULL},
                           task ? "--task" : "the daemon's counts: it needs --task", error);
    if (r < 0)
        return r;
    return task ? stat_task(call, error) : stat_run(call, error);
}

const Command command_stat = {
    .name = "stat",
    .summary = "Print rates line by line, or count over a command's run",
    .usage = "[-I DUR] [-n COUNT] [-e LIST] [--by WHAT] [--csv | --json]\n"
             "[--task] [-e LIST] [-o FILE] [--csv | --json] -- CMD [ARG]...",
    .description = "Prints events per second and derived metrics, like vmstat. ~ marks an estimate,\n"
                   "and a word in place of a number says why nothing was measured.\n"
                   "\n"
                   "With a command, it prints the whole machine's counts over that command's run,\n"
                   "and exits with its status. With --task it counts only the command and its\n"
                   "children, and needs no daemon. Text then goes to stderr, CSV and JSON to stdout.",
    .options =
        (const Option[]){
            {.name = "interval", .letter = 'I', .argument = "DUR", .help = "time between lines (1s)"},
            {.name = "count", .letter = 'n', .argument = "COUNT", .help = "stop after so many intervals"},
            OPTION_EVENTS,
            OPTION_BY,
            OPTION_CPUS,
            OPTION_CGROUP,
            OPTION_TOP,
            OPTION_SORT,
            {.name = "task", .help = "count the command alone, with no daemon"},
            OPTION_TABLES,
            {.name = "output", .letter = 'o', .argument = "FILE", .help = "write a command's counts there"},
            OPTION_CSV,
            OPTION_JSON,
            {0},
        },
    .runs_program = true,
    .run = run_stat,
};
