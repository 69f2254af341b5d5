#include "daemon/control/service.h"

#include "common/base/text.h"
#include "common/linux/os.h"
#include "daemon/control/additions.h"
#include "daemon/control/export.h"
#include "daemon/control/incidents-call.h"
#include "daemon/control/status.h"
#include "daemon/control/totals.h"

EMBED_TEXT(pmud_interface, "common/protocol/io.pmud.varlink");
EMBED_TEXT(service_interface, "common/protocol/org.varlink.service.varlink");

#define DEFAULT_PAUSE_NS (5 * NS_PER_MINUTE)
#define LONGEST_PAUSE_NS (24 * NS_PER_HOUR)
#define HISTORY_DIGITS 7
#define ALL_DIGITS 17

const Status *service_status(const Service *service) {
    static const Status of_file;
    return service->sampler ? sampler_status(service->sampler) : &of_file;
}

static void get_info(UNUSED Session *session, UNUSED const Service *service, Call *call) {
    call->reply = json_pack("{ss ss ss ss s[ss]}", "vendor", "pmud", "product", "pmud", "version", PMUD_VERSION, "url",
                            "man:pmud(8)", "interfaces", "io.pmud", "org.varlink.service");
}

static void describe_interface(UNUSED Session *session, UNUSED const Service *service, Call *call) {
    const char *name = "";
    if (call_string(call, "interface", &name) < 0)
        return;
    if (text_equal(name, "io.pmud") || text_equal(name, "org.varlink.service"))
        call->reply =
            json_pack("{ss}", "description", text_equal(name, "io.pmud") ? pmud_interface : service_interface);
    else
        call_fail_about(call, "org.varlink.service.InterfaceNotFound", "interface", name);
}

static void status(UNUSED Session *session, const Service *service, Call *call) {
    if (service->sampler)
        call->reply = status_json(service->store, service->archive, sampler_describe(service->sampler), service->info);
    else
        call->reply = json_incref(service->saved_status);
}

static void history(Session *session, const Service *service, Call *call) {
    stream_new(call, service->store, service->archive, service_status(service), false, &session->stream);
}

static void watch(Session *session, const Service *service, Call *call) {
    stream_new(call, service->store, service->archive, service_status(service), true, &session->stream);
}

static void incidents(UNUSED Session *session, const Service *service, Call *call) {
    answer_incidents(service->incidents, call);
}

static void attach(UNUSED Session *session, const Service *service, Call *call) {
    attach_hotspots(service->incidents, call);
}

static bool finish_totals(Session *session, const Service *service, Call *call) {
    CpuList cpus;
    int has_cpus = call_cpus(call, "cpus", &cpus);
    if (has_cpus < 0)
        return true;
    if (!sampler_read_for_client(service->sampler) && sampler_status(service->sampler)->read_ns <= session->awaited)
        return false;
    call->reply = totals_json(service->store, sampler_describe(service->sampler), has_cpus ? &cpus : NULL);
    return true;
}

static void totals(Session *session, UNUSED const Service *service, Call *call) {
    bool fresh = false;
    if (call_boolean(call, "fresh", &fresh) < 0)
        return;
    session->awaited = fresh ? os_now_ns() : 0;
    session->finish = finish_totals;
}

static void pause_counting(Session *session, const Service *service, Call *call) {
    uint64_t duration_ns = DEFAULT_PAUSE_NS;
    bool hold = false;
    int has_duration = call_microseconds(call, "duration_us", &duration_ns);
    if (has_duration < 0 || call_boolean(call, "hold", &hold) < 0)
        return;
    if (duration_ns == 0 || duration_ns > LONGEST_PAUSE_NS) {
        call_fail(call, "io.pmud.BadRequest", "a pause must be longer than 0 and at most 24h");
        return;
    }
    bool has_end = has_duration || !hold;
    uint64_t until_ns = has_end ? os_now_ns() + duration_ns : TIME_NEVER;
    call->reply =
        json_pack("{so}", "until_us",
                  has_end ? json_integer(timeline_wall_us(&service->store->timeline, until_ns)) : json_null());
    if (call->reply)
        sampler_pause(service->sampler, hold ? &session->lease : NULL, until_ns);
}

static void resume(UNUSED Session *session, const Service *service, Call *call) {
    call->reply = json_pack("{sb}", "was_paused", sampler_status(service->sampler)->paused);
    sampler_release_all(service->sampler);
}

static bool finish_reload(Session *session, const Service *service, Call *call) {
    const RunInfo *info = service->info;
    if (info->reloads < session->awaited)
        return false;
    if (info->reload_failed) {
        call_fail(call, "io.pmud.ReloadFailed", "%s", info->reload_error.message);
        return true;
    }
    json_t *names = json_array();
    for (const char *const *name = info->restart_needed; *name; name++)
        names = json_push(names, json_string(*name));
    call->reply = json_pack("{so}", "restart_needed", names);
    return true;
}

static void reload(Session *session, const Service *service, UNUSED Call *call) {
    session->awaited = service->reload(service->userdata);
    session->finish = finish_reload;
}

typedef struct Method {
    const char *name;
    void (*run)(Session *session, const Service *service, Call *call);
    bool controls;
    bool checks_names; /* Itself. */
    const char *parameters[5];
} Method;

static const Method METHODS[] = {
    {"org.varlink.service.GetInfo", get_info, false, false, {NULL}},
    {"org.varlink.service.GetInterfaceDescription", describe_interface, false, false, {"interface"}},
    {"io.pmud.Status", status, false, false, {NULL}},
    {"io.pmud.History", history, false, true, {NULL}},
    {"io.pmud.Watch", watch, false, true, {NULL}},
    {"io.pmud.Incidents", incidents, false, true, {NULL}},
    {"io.pmud.AttachHotspots", attach, true, false, {"id", "hotspots"}},
    {"io.pmud.Export", export_begin, false, false, {"tier", "start_us", "end_us", "next"}},
    {"io.pmud.Totals", totals, false, false, {"cpus", "fresh"}},
    {"io.pmud.Pause", pause_counting, true, false, {"duration_us", "hold"}},
    {"io.pmud.Resume", resume, true, false, {NULL}},
    {"io.pmud.Add", additions_add, true, false, {"events", "duration_us"}},
    {"io.pmud.Drop", additions_drop, true, false, {"events"}},
    {"io.pmud.Reload", reload, true, false, {NULL}},
};

static bool needs_counters(const Method *method) {
    return method->controls || method->run == watch || method->run == totals;
}

static void dispatch(Session *session, const Service *service, const char *name, Call *call) {
    const Method *method = METHODS;
    while (method < METHODS + ELEMENTS(METHODS) && !text_equal(method->name, name))
        method++;
    if (method == METHODS + ELEMENTS(METHODS)) {
        char interface[256];
        const char *dot = strrchr(name, '.');
        text_format(interface, sizeof(interface), "%.*s", dot ? (int)(dot - name) : 0, name);
        if (!dot || text_equal(interface, "io.pmud") || text_equal(interface, "org.varlink.service"))
            call_fail_about(call, "org.varlink.service.MethodNotFound", "method", name);
        else
            call_fail_about(call, "org.varlink.service.InterfaceNotFound", "interface", interface);
    } else if (!service->sampler && needs_counters(method)) {
        call_fail(call, "io.pmud.BadRequest", "that needs a running pmud, and this is a history file");
    } else if (method->controls && !session->may_control) {
        call_fail(call, "io.pmud.PermissionDenied", "only root and the daemon's own user may do that; try sudo");
    } else if (method->checks_names || call_check_names(call, method->parameters) >= 0) {
        method->run(session, service, call);
    }
}

static void send_reply(Session *session, Call *call, bool continues, int digits) {
    static const char no_memory[] =
        "{\"error\":\"io.pmud.Busy\",\"parameters\":{\"message\":\"pmud is out of memory\"}}";
    CLEANUP(json_decref)
    json_t *message = json_pack("{ss* so so*}", "error", call->error, "parameters", TAKE(call->reply), "continues",
                                continues ? json_true() : NULL);
    size_t length = session->output.length;
    if (message && varlink_put(&session->output, message, digits) >= 0)
        return;
    session->output.length = length;
    session->output.failed = false;
    buffer_append(&session->output, no_memory, sizeof(no_memory));
    session->is_over = true;
}

void session_refuse(Session *session, const char *name, const char *message) {
    Call call = {0};
    call_fail(&call, name, "%s", message);
    send_reply(session, &call, false, ALL_DIGITS);
    session->is_over = true;
}

static void answer(Session *session, const Service *service) {
    CLEANUP(json_decref) json_t *request = NULL;
    Error error;
    int r = varlink_take(&session->input, SERVICE_MAX_REQUEST_BYTES, &request, &error);
    if (r <= 0) {
        if (r < 0)
            session_refuse(session, "io.pmud.BadRequest", error.message);
        return;
    }

    const char *method = json_string_value(json_object_get(request, "method"));
    Call call = {.parameters = json_object_get(request, "parameters"),
                 .more = json_is_true(json_object_get(request, "more"))};
    if (!method || (call.parameters && !json_is_object(call.parameters) && !json_is_null(call.parameters))) {
        session_refuse(session, "io.pmud.BadRequest",
                       "a call has a string as its method, and an object as its parameters");
        return;
    }
    if (service->sampler)
        sampler_follow_wall_clock(service->sampler);
    dispatch(session, service, method, &call);
    if (json_is_true(json_object_get(request, "oneway"))) {
        json_decref(call.reply);
        stream_free(TAKE(session->stream));
        session->finish = NULL;
        if (session->read)
            archive_abandon_read(TAKE(session->read));
    } else if (session->finish) {
        session->parameters = json_incref(call.parameters);
    } else if (!session->stream) {
        send_reply(session, &call, false, ALL_DIGITS);
    }
}

static void finish_call(Session *session, const Service *service) {
    Call call = {.parameters = session->parameters};
    session->is_waiting = !session->finish(session, service, &call);
    if (session->is_waiting)
        return;
    send_reply(session, &call, false, ALL_DIGITS);
    json_decref(TAKE(session->parameters));
    session->finish = NULL;
}

static void continue_stream(Session *session, const Service *service) {
    Call call = {0};
    StreamState state = stream_advance(session->stream, service->store, service_status(service), &call);
    if (call.reply || state == STREAM_ENDED)
        send_reply(session, &call, state != STREAM_ENDED, HISTORY_DIGITS);
    session->is_waiting = state == STREAM_WAITING;
    if (state == STREAM_ENDED)
        stream_free(TAKE(session->stream));
}

bool session_has_work(const Session *session) {
    const Buffer *input = &session->input;
    if (session->is_over || session->output.length > 0)
        return false;
    if (session_is_in_call(session))
        return !session->is_waiting;
    return input->length > SERVICE_MAX_REQUEST_BYTES || (input->length > 0 && memchr(input->data, '\0', input->length));
}

void session_work(Session *session, const Service *service) {
    if (session->stream)
        continue_stream(session, service);
    else if (!session->finish)
        answer(session, service);
    if (session->finish)
        finish_call(session, service);
}

void session_done(Session *session, const Service *service) {
    if (service->sampler)
        sampler_release(service->sampler, &session->lease);
    if (session->read)
        archive_abandon_read(session->read);
    stream_free(session->stream);
    json_decref(session->parameters);
    buffer_done(&session->input);
    buffer_done(&session->output);
    *session = (Session){0};
}
