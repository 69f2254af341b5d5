#include "clients/pmctl/commands/report/export.h"

#include "clients/pmctl/commands/report/grid-json.h"
#include "clients/pmctl/model/bursts.h"
#include "clients/pmctl/model/fields.h"
#include "clients/pmctl/text/timestamp.h"
#include "common/base/json.h"

enum {
    CELLS_PER_GRID = 150000,
    FEWEST_BINS = 45,
    MOST_BINS = 450,
};

static const int64_t RECENT_US = 15 * US_PER_MINUTE;

/* One step for all of a range's grids, so that a moment is the same column in each. */
static size_t choose_bins(const Subject *subject) {
    const DaemonStatus *status = &subject->request->status;
    CpuList chosen;
    Error ignored;
    const char *cpus = subject->places.cpus;
    size_t cpu_count = status->cpus.count;
    if (cpus && cpu_list_parse(cpus, &chosen, &ignored) >= 0)
        cpu_count = MIN(cpu_count, cpu_list_count(&chosen));
    size_t cgroups = (size_t)field_integer(json_object_get(status->reply, "cgroups"), "counted");
    size_t tracks = cpu_count * subject->places.series.count + cgroups * subject->services.series.count;
    return MIN(MAX(CELLS_PER_GRID / (tracks + 1), FEWEST_BINS), MOST_BINS);
}

/* Adds `name`: {steps, whole}, unless there is nothing of the kind. A ratio over the range is the daemon's to work out:
 * it is no mean of the steps. */
static int add_part(const Subject *subject, json_t *range, const char *name, FrameQuery query, Error *error) {
    if (query.series.count == 0)
        return 0;
    Request *request = subject->request;
    CLEANUP(grid_done) Grid steps = {0};
    CLEANUP(grid_done) Grid whole = {0};
    query.start_us = field_integer(range, "start_us");
    query.end_us = field_integer(range, "end_us");
    query.top = rollup_is_attributed(query.by) ? request->query.top : 0;
    int64_t finest_us = kept_step_at(&request->status, query.end_us);
    int r = grid_load(&steps, &request->connection, &query, finest_us, choose_bins(subject), error);
    if (r >= 0)
        r = grid_load_whole(&whole, &request->connection, &query, error);
    if (r < 0)
        return r;
    json_t *part = json_pack("{s:o, s:o}", "steps", grid_json(&steps, &query), "whole", grid_json(&whole, &query));
    return json_object_set_new(range, name, part) < 0 ? error_no_memory(error) : 0;
}

static json_t *findings_json(const Findings *findings, Arena *arena) {
    json_t *all = json_array();
    for (size_t i = 0; i < findings->unusual_count; i++)
        all = json_push(all, told_finding_json(&findings->list.items[i], arena));
    return all;
}

static int add_range(const Subject *subject, json_t *ranges, int64_t start_us, int64_t end_us, Error *error) {
    BurstList bursts = {0};
    CLEANUP(findings_done) Findings findings = {0};
    int r = findings_fetch(&findings, &subject->request->connection, start_us, end_us, error);
    if (r < 0)
        return r;
    if (bursts_list(&findings, &subject->bursts, subject->arena, &bursts) < 0 ||
        findings_gather(&findings, NULL, NULL) < 0)
        return error_no_memory(error);
    json_t *range =
        json_pack("{s:I, s:I, s:o, s:o}", "start_us", (json_int_t)start_us, "end_us", (json_int_t)end_us, "bursts",
                  bursts_json(&bursts, ROLLUP_CPU), "findings", findings_json(&findings, subject->arena));
    if (json_array_append_new(ranges, range) < 0)
        return error_no_memory(error);
    r = add_part(subject, range, "machine", subject->machine, error);
    if (r >= 0)
        r = add_part(subject, range, "places", subject->places, error);
    if (r >= 0)
        r = add_part(subject, range, "uncore", subject->uncore, error);
    if (r >= 0)
        r = add_part(subject, range, "services", subject->services, error);
    if (r >= 0 && subject->by == ROLLUP_POD)
        r = add_part(subject, range, "pods", subject->pods, error);
    if (r >= 0 && subject->by == ROLLUP_PROCESS)
        r = add_part(subject, range, "processes", subject->processes, error);
    return r;
}

int export_build(const Subject *subject, json_t **ret, Error *error) {
    const Request *request = subject->request;
    CLEANUP(json_decref) json_t *document = subject_json(subject);
    if (json_object_set_new(document, "ranges", json_array()) < 0)
        return error_no_memory(error);

    /* Beside a day, the minutes of an incident would be a column or two, so they get a range of their own. */
    json_t *ranges = json_object_get(document, "ranges");
    int64_t start_us = request->query.start_us, end_us = request->query.end_us;
    bool long_and_recent = end_us - start_us > 2 * RECENT_US && end_us == request->status.now_us;
    int r = long_and_recent ? add_range(subject, ranges, end_us - RECENT_US, end_us, error) : 0;
    if (r >= 0)
        r = add_range(subject, ranges, start_us, end_us, error);
    if (r >= 0)
        *ret = TAKE(document);
    return r;
}
