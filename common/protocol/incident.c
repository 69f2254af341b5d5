#include "common/protocol/incident.h"

#include <math.h>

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
    json_decref(incident->hotspots);
    free(incident);
}

int incident_set_hotspots(Incident *incident, json_t *hotspots, Error *error) {
    if (!json_is_object(hotspots))
        return error_set(error, EBADMSG, "'hotspots' is not an object");
    if (json_dumpb(hotspots, NULL, 0, JSON_COMPACT) > INCIDENT_MAX_HOTSPOTS_BYTES)
        return error_set(error, EBADMSG, "'hotspots' takes more than %d bytes", INCIDENT_MAX_HOTSPOTS_BYTES);
    json_incref(hotspots);
    json_decref(incident->hotspots);
    incident->hotspots = hotspots;
    return 0;
}

const Cause *incident_culprit(const Incident *incident) {
    if (incident->causes.count == 0)
        return NULL;
    /* Those who suffer miss more too, which lowers the cause's share. */
    const Cause *first = &incident->causes.items[0];
    return first->share >= 0.5 || incident->victims.count > 0 ? first : NULL;
}
