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
