#include "clients/pmctl/model/findings.h"

#include "clients/pmctl/model/fields.h"
#include "clients/pmctl/text/timestamp.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/linux/cpu-list.h"

int findings_take(Findings *findings, const json_t *reply, Error *error) {
    FIELD_EACH(object, reply, "incidents") {
        CLEANUP(incident_free) Incident *incident = NULL;
        int r = incident_from_json(object, &incident, error);
        if (r < 0)
            return r;
        if (!LIST_APPEND(&findings->arena, findings->incidents, incident))
            return error_no_memory(error);
        incident = NULL;
    }
    const json_t *forgotten = json_object_get(reply, "forgotten_until_us");
    findings->forgotten_until_us = json_is_integer(forgotten) ? json_integer_value(forgotten) : INT64_MIN;
    findings->examined_until_us = field_integer(reply, "examined_until_us");
    return 0;
}

int findings_fetch(Findings *findings, Connection *connection, int64_t start_us, int64_t end_us, Error *error) {
    for (json_int_t after_id = 0;;) {
        CLEANUP(json_decref) json_t *reply = NULL;
        json_t *parameters = json_pack("{s:I, s:I, s:I}", "start_us", (json_int_t)start_us, "end_us",
                                       (json_int_t)end_us, "after_id", after_id);
        int r = connection_call(connection, "Incidents", parameters, &reply, error);
        if (r >= 0)
            r = findings_take(findings, reply, error);
        if (r < 0 || field_integer(reply, "more_after_id") <= after_id)
            return r;
        after_id = field_integer(reply, "more_after_id");
    }
}

/* Lower comes first. */
static int rank_of(const Incident *incident) {
    if (incident->part_of)
        return 2;
    return incident->routine ? 1 : 0;
}

static int compare_incidents(const void *left, const void *right) {
    const Incident *a = *(Incident *const *)left, *b = *(Incident *const *)right;
    if (rank_of(a) != rank_of(b))
        return rank_of(a) - rank_of(b);
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static const char *first_cause_of(const Incident *incident) {
    return incident->causes.count > 0 ? incident->causes.items[0].cgroup : "";
}

static bool belongs_to(const Incident *incident, const Incident *lead) {
    if (incident->part_of == lead->id)
        return true;
    if (incident->kind != INCIDENT_BURST || lead->kind != INCIDENT_BURST)
        return false;
    if (incident->start_us >= lead->end_us || incident->end_us <= lead->start_us)
        return false;
    if (incident->attributed && lead->attributed)
        return text_equal(first_cause_of(incident), first_cause_of(lead));
    return !incident->cpus || !lead->cpus || incident_is_on(incident, lead->cpus);
}

static bool add_incident(Findings *findings, const Incident *incident) {
    for (size_t i = 0; i < findings->list.count; i++)
        if (belongs_to(incident, findings->list.items[i].lead))
            return LIST_APPEND(&findings->arena, findings->list.items[i].others, incident);
    return LIST_APPEND(&findings->arena, findings->list, (Finding){.lead = incident});
}

static int compare_findings(const void *left, const void *right) {
    const Finding *a = left, *b = right;
    if (a->lead->routine != b->lead->routine)
        return a->lead->routine ? 1 : -1;
    return compare_incidents(&a->lead, &b->lead);
}

int findings_gather(Findings *findings, bool (*keep)(const Incident *incident, const void *userdata),
                    const void *userdata) {
    if (findings->incidents.count > 1)
        qsort(findings->incidents.items, findings->incidents.count, sizeof(Incident *), compare_incidents);
    findings->list.count = findings->unusual_count = 0;
    LIST_EACH(incident, findings->incidents)
        if ((!keep || keep(incident, userdata)) && !add_incident(findings, incident))
            return -ENOMEM;
    /* A burst whose step was left out has become a finding of its own. */
    if (findings->list.count > 1)
        qsort(findings->list.items, findings->list.count, sizeof(Finding), compare_findings);
    LIST_EACH(finding, findings->list)
        findings->unusual_count += !finding.lead->routine;
    return 0;
}

void findings_favour_moment(Findings *findings, int64_t time_us) {
    /* People name the minute. */
    const int64_t near_us = 90 * US_PER_SECOND;
    LIST_EACH(incident, findings->incidents)
        if (llabs(incident->start_us - time_us) > near_us)
            incident->size /= 4;
}

void findings_done(Findings *findings) {
    LIST_EACH(incident, findings->incidents)
        incident_free(incident);
    arena_done(&findings->arena);
    *findings = (Findings){0};
}

bool incident_is_on(const Incident *incident, const char *cpus) {
    CpuList own, others;
    Error ignored;
    if (!incident->cpus || cpu_list_parse(incident->cpus, &own, &ignored) < 0 ||
        cpu_list_parse(cpus, &others, &ignored) < 0)
        return false;
    CPU_LIST_FOREACH(cpu, &own)
        if (cpu_list_has(&others, cpu))
            return true;
    return false;
}

bool finding_adds_event(const Finding *finding, size_t other) {
    const char *event = finding->others.items[other]->event;
    for (size_t i = 0; i < other; i++)
        if (text_equal(finding->others.items[i]->event, event))
            return false;
    return !text_equal(finding->lead->event, event);
}

const IncidentHotspots *finding_hotspots(const Finding *finding) {
    const IncidentHotspots *hotspots = finding->lead->hotspots;
    for (size_t i = 0; !hotspots && i < finding->others.count; i++)
        hotspots = finding->others.items[i]->hotspots;
    return hotspots;
}

json_t *finding_json(const Finding *finding) {
    const Incident *lead = finding->lead;
    json_t *with = json_array();
    for (size_t i = 0; i < finding->others.count; i++)
        if (finding_adds_event(finding, i))
            with = json_push(with, json_string(finding->others.items[i]->event));
    CLEANUP(json_decref)
    json_t *object = json_pack("{s:s, s:f, s:o}", "time", format_rfc3339(lead->start_us).text, "seconds",
                               incident_seconds(lead), "with", with);
    CLEANUP(json_decref) json_t *fields = incident_to_json(lead);
    const IncidentHotspots *hotspots = finding_hotspots(finding);
    if (hotspots && json_object_set_new(fields, "hotspots", incident_hotspots_to_json(hotspots)) < 0)
        return NULL;
    return json_object_update(object, fields) < 0 ? NULL : TAKE(object);
}
