#include "clients/pmctl/commands/report/document.h"

#include "clients/pmctl/commands/report/grid-json.h"
#include "clients/pmctl/model/bursts.h"
#include "clients/pmctl/model/fields.h"
#include "clients/pmctl/text/timestamp.h"
#include "clients/pmctl/view/finding-text.h"
#include "common/base/text.h"

enum {
    /* Keeps the page to a few megabytes, which a ticket takes. */
    CELLS_PER_GRID = 150000,
    FEWEST_BINS = 45,
    MOST_BINS = 450,
};

static const int64_t RECENT_US = 15 * US_PER_MINUTE;

typedef struct Builder {
    Arena arena;
    Request *request;
    FrameQuery machine, places, uncore, services, bursts;
} Builder;

static void builder_done_cleanup(Builder *builder) {
    arena_done(&builder->arena);
}

static bool prepare_query(Builder *builder, const char *events, Rollup by, const char *cpus, FrameQuery *ret) {
    const DaemonStatus *status = &builder->request->status;
    *ret = (FrameQuery){.by = by, .cpus = cpus, .peaks = true};
    return (events ? select_matching(status, by, events, &builder->arena, &ret->series)
                   : select_all(status, by, true, &builder->arena, &ret->series)) >= 0;
}

static bool prepare_queries(Builder *builder, const char *events, Rollup by) {
    const char *cpus = builder->request->query.cpus;
    if (!prepare_query(builder, events, ROLLUP_MACHINE, NULL, &builder->machine) ||
        !prepare_query(builder, events, by, cpus, &builder->places) ||
        !prepare_query(builder, events, ROLLUP_SOCKET, NULL, &builder->uncore) ||
        !prepare_query(builder, events, ROLLUP_CGROUP, NULL, &builder->services) ||
        !prepare_query(builder, events, ROLLUP_CPU, cpus, &builder->bursts))
        return false;
    SeriesList *uncore = &builder->uncore.series;
    size_t kept = 0;
    LIST_EACH(series, *uncore)
        if (series.scope == SCOPE_UNCORE && by != ROLLUP_SOCKET)
            uncore->items[kept++] = series;
    uncore->count = kept;
    return true;
}

/* One step for all of a range's grids, so that a moment is the same column in each. */
static size_t choose_bins(const Builder *builder) {
    const DaemonStatus *status = &builder->request->status;
    CpuList chosen;
    Error ignored;
    const char *cpus = builder->places.cpus;
    size_t cpu_count = status->cpus.count;
    if (cpus && cpu_list_parse(cpus, &chosen, &ignored) >= 0)
        cpu_count = MIN(cpu_count, cpu_list_count(&chosen));
    size_t cgroups = (size_t)field_integer(json_object_get(status->reply, "cgroups"), "counted");
    size_t tracks = cpu_count * builder->places.series.count + cgroups * builder->services.series.count;
    return MIN(MAX(CELLS_PER_GRID / (tracks + 1), FEWEST_BINS), MOST_BINS);
}

/* Adds `name`: {steps, whole}, unless there is nothing of the kind. A ratio over the range is the daemon's to work out:
 * it is no mean of the steps. */
static int add_part(Builder *builder, json_t *range, const char *name, FrameQuery query, Error *error) {
    if (query.series.count == 0)
        return 0;
    Connection *connection = &builder->request->connection;
    CLEANUP(grid_done) Grid steps = {0};
    CLEANUP(grid_done) Grid whole = {0};
    query.start_us = field_integer(range, "start_us");
    query.end_us = field_integer(range, "end_us");
    int64_t finest_us = kept_step_at(&builder->request->status, query.end_us);
    int r = grid_load(&steps, connection, &query, finest_us, choose_bins(builder), error);
    if (r >= 0)
        r = grid_load_whole(&whole, connection, &query, error);
    if (r < 0)
        return r;
    json_t *part = json_pack("{s:o, s:o}", "steps", grid_json(&steps, &query), "whole", grid_json(&whole, &query));
    return json_object_set_new(range, name, part) < 0 ? error_no_memory(error) : 0;
}

static json_t *findings_json(const Findings *findings, Arena *arena) {
    json_t *all = json_array();
    for (size_t i = 0; i < findings->unusual_count; i++) {
        StringList sentences = {0};
        json_t *told = finding_tell(&findings->list.items[i], arena, &sentences) >= 0 ? json_array() : NULL;
        LIST_EACH(sentence, sentences)
            told = json_push(told, json_text(sentence));
        CLEANUP(json_decref) json_t *finding = finding_json(&findings->list.items[i]);
        all = json_push(all, json_object_set_new(finding, "sentences", told) < 0 ? NULL : TAKE(finding));
    }
    return all;
}

static int add_range(Builder *builder, json_t *ranges, int64_t start_us, int64_t end_us, Error *error) {
    Request *request = builder->request;
    BurstList bursts = {0};
    CLEANUP(findings_done) Findings findings = {0};
    int r = findings_fetch(&findings, &request->connection, start_us, end_us, error);
    if (r < 0)
        return r;
    if (bursts_list(&findings, &builder->bursts, &builder->arena, &bursts) < 0 ||
        findings_gather(&findings, NULL, NULL) < 0)
        return error_no_memory(error);
    json_t *range =
        json_pack("{s:I, s:I, s:o, s:o}", "start_us", (json_int_t)start_us, "end_us", (json_int_t)end_us, "bursts",
                  bursts_json(&bursts, ROLLUP_CPU), "findings", findings_json(&findings, &builder->arena));
    if (json_array_append_new(ranges, range) < 0)
        return error_no_memory(error);
    r = add_part(builder, range, "machine", builder->machine, error);
    if (r >= 0)
        r = add_part(builder, range, "places", builder->places, error);
    if (r >= 0)
        r = add_part(builder, range, "uncore", builder->uncore, error);
    return r < 0 ? r : add_part(builder, range, "services", builder->services, error);
}

static const char *encoding_of(const DaemonStatus *status, const SeriesInfo *series) {
    FIELD_EACH(group, status->reply, "groups")
        FIELD_EACH(member, group, "events")
            if (!series->formula && text_equal(field_text(member, "event"), series->name))
                return field_text(member, "encoding");
    return NULL;
}

static json_t *series_json(const DaemonStatus *status, const SeriesInfo *series) {
    CLEANUP(buffer_done) Buffer suffix = {0};
    series_append_unit(series, &suffix);
    return json_pack("{s:s, s:s, s:s, s:s*, s:s*, s:s, s:s, s:s, s:b, s:b, s:b}", "name", series->name, "unit",
                     series->unit, "suffix", buffer_text(&suffix), "formula", series->formula, "encoding",
                     encoding_of(status, series), "summary", series->summary, "state", series->state, "reason",
                     series->reason, "rate", series_is_rate(series), "fallback", series->fallback, "per_cgroup",
                     series->scope == SCOPE_CGROUP);
}

static json_t *describe_machine(const Builder *builder) {
    const DaemonStatus *status = &builder->request->status;
    CLEANUP(buffer_done) Buffer topology = {0};
    describe_topology(status, &topology);
    Error no_services = {0};
    if (builder->services.series.count == 0)
        explain_empty_selection(status, ROLLUP_CGROUP, &no_services);
    CLEANUP(json_decref)
    json_t *document = json_pack("{s:s, s:I, s:I, s:O, s:s, s:s*, s:O, s:o, s:i, s:[], s:[]}", "version",
                                 field_text(status->reply, "version"), "now_us", (json_int_t)status->now_us,
                                 "interval_us", (json_int_t)status->interval_us, "machine",
                                 json_object_get(status->reply, "machine"), "topology", buffer_text(&topology), "cpus",
                                 builder->places.cpus, "notices", json_object_get(status->reply, "notices"),
                                 "no_services", json_text(no_services.message[0] ? no_services.message : NULL),
                                 "burst_factor", BURST_FACTOR, "series", "ranges");
    LIST_EACH(series, status->series)
        if (json_array_append_new(json_object_get(document, "series"), series_json(status, &series)) < 0)
            return NULL;
    return TAKE(document);
}

int document_build(Request *request, const char *events, Rollup by, json_t **ret, Error *error) {
    CLEANUP(builder_done) Builder builder = {.request = request};
    CLEANUP(json_decref) json_t *document = prepare_queries(&builder, events, by) ? describe_machine(&builder) : NULL;
    if (!document)
        return error_no_memory(error);

    /* Beside a day, the minutes of an incident would be a column or two, so they get a range of their own. */
    json_t *ranges = json_object_get(document, "ranges");
    int64_t start_us = request->query.start_us, end_us = request->query.end_us;
    bool long_and_recent = end_us - start_us > 2 * RECENT_US && end_us == request->status.now_us;
    int r = long_and_recent ? add_range(&builder, ranges, end_us - RECENT_US, end_us, error) : 0;
    if (r >= 0)
        r = add_range(&builder, ranges, start_us, end_us, error);
    if (r >= 0)
        *ret = TAKE(document);
    return r;
}
