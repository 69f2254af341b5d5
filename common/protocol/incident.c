#include "common/protocol/incident.h"

#include <limits.h>
#include <math.h>

#include "common/base/quantity.h"
#include "common/base/text.h"

const char *const INCIDENT_KIND_NAMES[] = {"burst", "step", NULL};
const char *const SHARING_NAMES[] = {"unknown", "nothing", "l3", "core", NULL};

Incident *incident_new(IncidentKind kind) {
    static const Levels unknown = {NAN, NAN, NAN};
    Incident *incident = malloc(sizeof(*incident));
    if (incident)
        *incident = (Incident){.kind = kind,
                               .event = "",
                               .unit = "",
                               .levels = unknown,
                               .machine = unknown,
                               .hottest_cpu = -1,
                               .hottest = unknown,
                               .extra = NAN};
    return incident;
}

void incident_free(Incident *incident) {
    if (!incident)
        return;
    arena_done(&incident->arena);
    incident_hotspots_free(incident->hotspots);
    free(incident);
}

void incident_hotspots_free(IncidentHotspots *hotspots) {
    if (!hotspots)
        return;
    arena_done(&hotspots->arena);
    free(hotspots);
}

const Cause *incident_culprit(const Incident *incident) {
    if (incident->causes.count == 0)
        return NULL;
    /* Those who suffer miss more too, which lowers the cause's share. */
    const Cause *first = &incident->causes.items[0];
    return first->share >= 0.5 || incident->victims.count > 0 ? first : NULL;
}

bool cause_is_in_no_service(const Cause *cause) {
    return text_equal(cause->cgroup, "/");
}

int cause_only_pid(const Cause *cause) {
    const char *colon = cause->process && cause->process_count <= 1 ? strrchr(cause->process, ':') : NULL;
    uint64_t pid = 0;
    return colon && parse_u64(colon + 1, &pid) >= 0 && pid <= INT_MAX ? (int)pid : 0;
}
