#include "clients/pmctl/commands/report/subject.h"

#include "clients/pmctl/commands/events/generic-meaning.h"
#include "clients/pmctl/model/fields.h"
#include "clients/pmctl/view/finding-text.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/events/event-generic.h"

static bool prepare_query(Subject *subject, Rollup by, FrameQuery *ret) {
    const Request *request = subject->request;
    *ret = (FrameQuery){.by = by, .peaks = true, .cgroup = rollup_is_attributed(by) ? request->query.cgroup : NULL};
    if (subject->events)
        return select_matching(&request->status, by, subject->events, subject->arena, &ret->series) >= 0;
    return select_all(&request->status, by, true, subject->arena, &ret->series) >= 0;
}

static bool prepare_queries(Subject *subject) {
    Rollup place = rollup_is_attributed(subject->by) ? ROLLUP_CPU : subject->by;
    if (!prepare_query(subject, ROLLUP_MACHINE, &subject->machine) ||
        !prepare_query(subject, place, &subject->places) || !prepare_query(subject, ROLLUP_SOCKET, &subject->uncore) ||
        !prepare_query(subject, ROLLUP_CGROUP, &subject->services) ||
        !prepare_query(subject, ROLLUP_POD, &subject->pods) ||
        !prepare_query(subject, ROLLUP_PROCESS, &subject->processes) ||
        !prepare_query(subject, ROLLUP_CPU, &subject->bursts))
        return false;
    subject->places.cpus = subject->bursts.cpus = subject->request->query.cpus;

    SeriesList *uncore = &subject->uncore.series;
    size_t kept = 0;
    LIST_EACH(series, *uncore)
        if (series.scope == SCOPE_UNCORE && place != ROLLUP_SOCKET)
            uncore->items[kept++] = series;
    uncore->count = kept;
    return true;
}

int subject_load(Subject *subject, Error *error) {
    Request *request = subject->request;
    int r =
        findings_fetch(&subject->findings, &request->connection, request->query.start_us, request->query.end_us, error);
    if (r < 0)
        return r;
    if (!prepare_queries(subject) || findings_gather(&subject->findings, NULL, NULL) < 0)
        return error_no_memory(error);
    return 0;
}

const char *subject_why_no_rows(const Subject *subject, const FrameQuery *query) {
    const DaemonStatus *status = &subject->request->status;
    Error reason = {0};
    if (check_attribution(status, query->by, &reason) >= 0 && query->series.count == 0)
        explain_empty_selection(status, query->by, &reason);
    return reason.message[0] ? arena_strdup(subject->arena, reason.message) : NULL;
}

static const char *encoding_of(const DaemonStatus *status, const SeriesInfo *series) {
    FIELD_EACH(group, status->reply, "groups")
        FIELD_EACH(member, group, "events")
            if (!series->formula && text_equal(field_text(member, "event"), series->name))
                return field_text(member, "encoding");
    return NULL;
}

/* The daemon describes its metrics, but not its events. */
static const char *summary_of(const SeriesInfo *series, const Catalog *catalog, Arena *arena) {
    const TableEvent *listed = catalog_event(catalog, series->name);
    const char *summary = listed ? listed->summary : NULL;
    Encoding generic;
    if (!summary && generic_event_find(series->name, &generic))
        summary = generic_summary(arena, &generic);
    return summary && !series->formula ? summary : series->summary;
}

static json_t *series_json(const Subject *subject, const SeriesInfo *series, const Catalog *catalog) {
    CLEANUP(buffer_done) Buffer suffix = {0};
    series_append_unit(series, &suffix);
    return json_pack("{s:s, s:s, s:s, s:s*, s:s*, s:s, s:s, s:s, s:b, s:b, s:b}", "name", series->name, "unit",
                     series->unit, "suffix", buffer_text(&suffix), "formula", series->formula, "encoding",
                     encoding_of(&subject->request->status, series), "summary",
                     summary_of(series, catalog, subject->arena), "state", series->state, "reason", series->reason,
                     "rate", series_is_rate(series), "fallback", series->fallback, "per_cgroup",
                     series->scope == SCOPE_CGROUP);
}

json_t *subject_json(const Subject *subject) {
    const DaemonStatus *status = &subject->request->status;
    Catalog catalog;
    if (catalog_load(subject->arena, &access_direct, NULL, &catalog, &(Error){""}) < 0)
        return NULL;
    json_t *all_series = json_array();
    LIST_EACH(series, status->series)
        all_series = json_push(all_series, series_json(subject, &series, &catalog));
    CLEANUP(buffer_done) Buffer topology = {0};
    describe_topology(status, &topology);
    return json_pack("{s:s, s:I, s:I, s:O, s:s, s:s*, s:O, s:o, s:i, s:o}", "version",
                     field_text(status->reply, "version"), "now_us", (json_int_t)status->now_us, "interval_us",
                     (json_int_t)status->interval_us, "machine", json_object_get(status->reply, "machine"), "topology",
                     buffer_text(&topology), "cpus", subject->places.cpus, "notices",
                     json_object_get(status->reply, "notices"), "no_services",
                     json_text(subject_why_no_rows(subject, &subject->services)), "burst_factor", BURST_FACTOR,
                     "series", all_series);
}

json_t *told_finding_json(const Finding *finding, Arena *arena) {
    StringList sentences = {0};
    json_t *told = finding_tell(finding, arena, &sentences) >= 0 ? json_array() : NULL;
    LIST_EACH(sentence, sentences)
        told = json_push(told, json_text(sentence));
    CLEANUP(json_decref) json_t *object = finding_json(finding);
    if (json_object_set_new(object, "sentences", told) < 0 ||
        json_object_set_new(object, "length", json_string(format_incident_length(finding->lead).text)) < 0)
        return NULL;
    return TAKE(object);
}
