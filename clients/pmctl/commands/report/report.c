#include "clients/pmctl/cli/commands.h"
#include "clients/pmctl/commands/report/export.h"
#include "clients/pmctl/commands/report/page.h"
#include "clients/pmctl/text/pending-file.h"
#include "clients/pmctl/text/timestamp.h"
#include "common/base/text.h"

static const int64_t DEFAULT_RANGE_US = US_PER_DAY;

static int write_report(const Subject *subject, bool json, FILE *stream, Error *error) {
    CLEANUP(buffer_done) Buffer page = {0};
    json_t *document = NULL;
    int r = json ? export_build(subject, &document, error) : page_render(subject, &page, error);
    if (r < 0)
        return r;
    if (json)
        return print_json_line(stream, document, error);
    return fputs(buffer_text(&page), stream) < 0 ? error_set(error, errno, "cannot write the output: %m") : 0;
}

static int save_report(const Subject *subject, bool json, const char *path, Error *error) {
    CLEANUP(pending_file_done) PendingFile file = {0};
    int r = pending_file_open(&file, path, error);
    if (r >= 0)
        r = write_report(subject, json, file.stream, error);
    if (r >= 0)
        r = pending_file_save(&file, error);
    if (r < 0)
        return r;
    const FrameQuery *query = &subject->request->query;
    print_line(stdout, "Wrote %s: %s to %s.", path, format_moment(query->start_us).text,
               format_moment(query->end_us).text);
    return 0;
}

static int make_report(const Invocation *call, Error *error) {
    const char *path = option_text(call, "output");
    bool json = option_given(call, "json");
    if (!path && !json)
        return usage_error(error, "name the page to write, as in: pmctl report -o incident.html");
    int by = ROLLUP_CPU;
    int r = option_choice(call, "by", ROLLUP_NAMES, &by, error);
    if (r >= 0 && by == ROLLUP_MACHINE)
        return usage_error(error, "--by chooses the rows of the heatmaps; the machine is always shown");

    CLEANUP(request_done) Request request = REQUEST_EMPTY;
    request.looks_back = true;
    if (r >= 0)
        r = request_open_for_all(&request, call, error);
    if (r >= 0)
        r = request_range(&request, call, error);
    if (r < 0)
        return r;
    if (!option_given(call, "since"))
        request.query.start_us = MAX(request.query.start_us, request.query.end_us - DEFAULT_RANGE_US);

    CLEANUP(subject_done)
    Subject subject = {
        .arena = call->arena, .request = &request, .events = option_text(call, "events"), .by = (Rollup)by};
    r = subject_load(&subject, error);
    if (r < 0)
        return r;
    if (!path || text_equal(path, "-"))
        return write_report(&subject, json, stdout, error);
    return save_report(&subject, json, path, error);
}

static int run_report(const Invocation *call, Error *error) {
    return retry_across_reloads(make_report, call, error);
}

const Command command_report = {
    .name = "report",
    .summary = "Write the history as one offline HTML page",
    .usage = "-o FILE.html [--since WHEN] [--until WHEN] [-e LIST]",
    .description = "Writes one page for an incident ticket: the findings of 'why', charts to zoom\n"
                   "into, and the CPUs, services, pods and processes of each moment. It needs no\n"
                   "network. It covers the last day unless told otherwise.",
    .options =
        (const Option[]){
            {.name = "output", .letter = 'o', .argument = "FILE", .help = "where to write; - is stdout"},
            OPTION_SINCE,
            OPTION_UNTIL,
            OPTION_AT,
            OPTION_EVENTS,
            {.name = "by", .argument = "WHAT", .help = "rows: cpu, core, l3, socket, node, cgroup, pod, process"},
            OPTION_CPUS,
            OPTION_CGROUP,
            {.name = "top", .argument = "N", .help = "keep each step's N highest services, pods and processes"},
            {.name = "json", .help = "write the findings and equal steps as JSON instead"},
            {0},
        },
    .reads_files = true,
    .run = run_report,
};
