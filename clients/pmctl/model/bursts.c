#include "clients/pmctl/model/bursts.h"

#include "clients/pmctl/text/timestamp.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/cgroup/names.h"

/* Beside an event's highest burst, smaller ones than this are noise. */
static const double SMALLEST_SHARE = 0.1;

bool incident_fits_query(const Incident *incident, const void *userdata) {
    const FrameQuery *query = userdata;
    if (query->cpus && query->cpus[0] && !incident_is_on(incident, query->cpus))
        return false;
    return series_find(&query->series, incident->event) >= 0;
}

static Burst burst_in(const Incident *incident, const char *place, const Levels *levels) {
    double extra = (levels->after - levels->before) * incident_seconds(incident);
    if (!(levels->peak > BURST_FACTOR * levels->before))
        return (Burst){0};
    return (Burst){incident, place, place, levels->peak, levels->before, extra, NULL};
}

/* Its `incident` is NULL where the burst does not show. */
static Burst burst_by(const Incident *incident, Rollup by, Arena *arena) {
    if (by == ROLLUP_MACHINE)
        return burst_in(incident, "all", &incident->machine);
    if (by == ROLLUP_CGROUP && incident->cgroup)
        return burst_in(incident, incident->cgroup, &incident->levels);
    if (by == ROLLUP_CGROUP && incident->causes.count > 0)
        return burst_in(incident, incident->causes.items[0].cgroup, &incident->causes.items[0].levels);
    if (by != ROLLUP_CPU || !incident->cpus)
        return (Burst){0};
    Burst burst = burst_in(incident, arena_printf(arena, "%jd", (intmax_t)incident->hottest_cpu), &incident->hottest);
    burst.places = incident->cpus;
    burst.extra = incident->extra;
    burst.culprit = incident_culprit(incident);
    return burst;
}

/* An incident keeps a cgroup's path and title. A container's title is NAMESPACE/POD/CONTAINER. Returns 1, 0 or -ENOMEM.
 */
static int is_in_cgroup(const Incident *incident, const char *pattern, Arena *arena) {
    const char *path = incident->cgroup ? incident->cgroup : incident->causes.items[0].cgroup;
    const char *title = incident->cgroup ? incident->service : incident->causes.items[0].service;
    CgroupNames names;
    char *parts = arena_strdup(arena, title);
    if (!parts || cgroup_names_make(arena, path, &names) < 0)
        return -ENOMEM;
    names.title = title;
    if (names.pod[0] && title[0] != '/' && strchr(title, '/')) {
        names.pod_namespace = strsep(&parts, "/");
        names.pod_name = strsep(&parts, "/ ");
        names.container_name = parts ? parts : "";
    }
    return cgroup_names_match(&names, pattern);
}

static double rise_of(const Burst *burst) {
    return burst->peak - burst->usual;
}

static int compare_bursts(const void *left, const void *right) {
    double a = rise_of(left), b = rise_of(right);
    return (a < b) - (a > b);
}

static int add_event(const Findings *findings, const FrameQuery *query, const char *event, Arena *arena,
                     BurstList *bursts) {
    BurstList found = {0};
    LIST_EACH(incident, findings->incidents) {
        if (incident->kind != INCIDENT_BURST || !text_equal(incident->event, event) ||
            !incident_fits_query(incident, query))
            continue;
        Burst burst = burst_by(incident, query->by, arena);
        if (!burst.incident)
            continue;
        int is_wanted = query->by == ROLLUP_CGROUP && query->cgroup ? is_in_cgroup(incident, query->cgroup, arena) : 1;
        if (is_wanted < 0 || !burst.hottest || (is_wanted && !LIST_APPEND(arena, found, burst)))
            return -ENOMEM;
    }
    if (found.count > 1)
        qsort(found.items, found.count, sizeof(Burst), compare_bursts);
    for (size_t i = 0; i < MIN(found.count, BURSTS_PER_EVENT); i++)
        if (rise_of(&found.items[i]) > SMALLEST_SHARE * rise_of(found.items) &&
            !LIST_APPEND(arena, *bursts, found.items[i]))
            return -ENOMEM;
    return 0;
}

int bursts_list(const Findings *findings, const FrameQuery *query, Arena *arena, BurstList *ret) {
    *ret = (BurstList){0};
    LIST_EACH(series, query->series)
        if (add_event(findings, query, series.name, arena, ret) < 0)
            return -ENOMEM;
    return 0;
}

static json_t *burst_json(const Burst *burst, Rollup by) {
    const Incident *incident = burst->incident;
    const Cause *culprit = burst->culprit;
    return json_pack("{s:s, s:s, s:I, s:I, s:s, s:s*, s:o, s:o, s:o, s:b, s:s*, s:s*, s:s*}", "event", incident->event,
                     "time", format_rfc3339(incident->start_us).text, "start_us", (json_int_t)incident->start_us,
                     "end_us", (json_int_t)incident->end_us, ROLLUP_NAMES[by], burst->hottest, "cpus",
                     by == ROLLUP_CPU ? burst->places : NULL, "peak", json_number(burst->peak), "usual",
                     json_number(burst->usual), "extra", json_number(burst->extra), "estimated", incident->estimated,
                     "cgroup", culprit ? culprit->cgroup : NULL, "service", culprit ? culprit->service : NULL,
                     "process", culprit ? culprit->process : NULL);
}

json_t *bursts_json(const BurstList *bursts, Rollup by) {
    json_t *all = json_array();
    LIST_EACH(burst, *bursts)
        all = json_push(all, burst_json(&burst, by));
    return all;
}
