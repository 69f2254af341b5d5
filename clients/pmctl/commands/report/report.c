#include "clients/pmctl/cli/commands.h"
#include "clients/pmctl/commands/report/document.h"
#include "clients/pmctl/commands/report/page.h"
#include "clients/pmctl/text/pending-file.h"
#include "clients/pmctl/text/timestamp.h"
#include "common/base/text.h"

static int write_report(json_t *document, bool json, FILE *stream, Error *error) {
    if (json)
        return print_json_line(stream, json_incref(document), error);
    CLEANUP(buffer_done) Buffer page = {0};
    page_render(document, &page);
    if (page.failed)
        return error_no_memory(error);
    return fputs(buffer_text(&page), stream) < 0 ? error_set(error, errno, "cannot write the output: %m") : 0;
}

static int save_report(const Request *request, json_t *document, bool json, const char *path, Error *error) {
    CLEANUP(pending_file_done) PendingFile file = {0};
    int r = pending_file_open(&file, path, error);
    if (r >= 0)
        r = write_report(document, json, file.stream, error);
    if (r >= 0)
        r = pending_file_save(&file, error);
    if (r < 0)
        return r;
    print_line(stdout, "Wrote %s: %s to %s.", path, format_moment(request->query.start_us).text,
               format_moment(request->query.end_us).text);
    return 0;
}

static int make_report(const Invocation *call, Error *error) {
    const char *path = option_text(call, "output");
    bool json = option_given(call, "json");
    if (!path && !json)
        return usage_error(error, "name the page to write, as in: pmctl report -o incident.html");
    int by = ROLLUP_CPU;
    int r = option_choice(call, "by", ROLLUP_NAMES, &by, error);
    if (r >= 0 && by > ROLLUP_NODE)
        return usage_error(error,
                           "--by chooses the rows of the CPU heatmaps; the machine and cgroups are always shown");

    CLEANUP(request_done) Request request = REQUEST_EMPTY;
    request.looks_back = true;
    CLEANUP(json_decref) json_t *document = NULL;
    if (r >= 0)
        r = request_open_for_all(&request, call, error);
    if (r >= 0)
        r = request_range(&request, call, error);
    if (r >= 0)
        r = document_build(&request, option_text(call, "events"), (Rollup)by, &document, error);
    if (r < 0)
        return r;
    if (!path || text_equal(path, "-"))
        return write_report(document, json, stdout, error);
    return save_report(&request, document, json, path, error);
}

static int run_report(const Invocation *call, Error *error) {
    return retry_across_reloads(make_report, call, error);
}

const Command command_report = {
    .name = "report",
    .summary = "Write the history as one offline HTML page",
    .usage = "-o FILE.html [--since WHEN] [--until WHEN] [-e LIST]",
    .description = "Writes one page for an incident ticket: bursts, time series, heatmaps by CPU,\n"
                   "the ranking of services and the machine's description. It needs no network.\n"
                   "A shorter range is shown in finer steps.",
    .options =
        (const Option[]){
            {.name = "output", .letter = 'o', .argument = "FILE", .help = "where to write; - is stdout"},
            OPTION_SINCE,
            OPTION_UNTIL,
            OPTION_AT,
            OPTION_EVENTS,
            {.name = "by", .argument = "WHAT", .help = "heatmap rows: cpu, core, l3, socket or node"},
            OPTION_CPUS,
            {.name = "json", .help = "write the page's data as JSON instead"},
            {0},
        },
    .reads_files = true,
    .run = run_report,
};
