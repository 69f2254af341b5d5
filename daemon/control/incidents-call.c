#include "daemon/control/incidents-call.h"

void answer_incidents(const Incidents *incidents, Call *call) {
    int64_t start_ns = INT64_MIN, end_ns = INT64_MAX;
    const json_t *after_id = call_parameter(call, "after_id");
    if (call_check_names(call, (const char *const[]){"start_us", "end_us", "after_id", NULL}) < 0 ||
        call_wall_time(call, "start_us", &start_ns) < 0 || call_wall_time(call, "end_us", &end_ns) < 0)
        return;
    if (after_id && !json_is_integer(after_id)) {
        call_fail_about(call, "org.varlink.service.InvalidParameter", "parameter", "after_id");
        return;
    }
    call->reply = incidents_json(incidents, start_ns / (int64_t)NS_PER_US, end_ns / (int64_t)NS_PER_US,
                                 json_integer_value(after_id));
}

void attach_hotspots(Incidents *incidents, Call *call) {
    const json_t *id = call_parameter(call, "id");
    if (!json_is_integer(id)) {
        call_fail_about(call, "org.varlink.service.InvalidParameter", "parameter", "id");
        return;
    }
    Incident *incident = incidents_find(incidents, json_integer_value(id));
    if (!incident) {
        call_fail(call, "io.pmud.BadRequest", "no incident has the id %lld", json_integer_value(id));
        return;
    }
    CLEANUP(incident_hotspots_free) IncidentHotspots *hotspots = NULL;
    Error error;
    int r = incident_hotspots_from_json(call_parameter(call, "hotspots"), &hotspots, &error);
    if (r < 0) {
        call_fail(call, r == -ENOMEM ? "io.pmud.Busy" : "io.pmud.BadRequest", "%s", error.message);
        return;
    }
    call->reply = json_object();
    if (call->reply)
        incidents_attach_hotspots(incidents, incident, TAKE(hotspots));
}
