#include "daemon/control/service.h"

#include "common/base/text.h"
#include "common/linux/os.h"
#include "daemon/control/status.h"
#include "daemon/control/totals.h"

EMBED_TEXT(pmud_interface, "common/protocol/io.pmud.varlink");
EMBED_TEXT(service_interface, "common/protocol/org.varlink.service.varlink");

#define DEFAULT_PAUSE_NS (5 * NS_PER_MINUTE)
#define LONGEST_PAUSE_NS (24 * NS_PER_HOUR)
#define HISTORY_DIGITS 7
#define ALL_DIGITS 17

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
    call->reply = status_json(service->sampler, service->info);
}

static void history(Session *session, const Service *service, Call *call) {
    stream_new(call, service->sampler, false, &session->stream);
}

static void watch(Session *session, const Service *service, Call *call) {
    stream_new(call, service->sampler, true, &session->stream);
}

static void totals(UNUSED Session *session, const Service *service, Call *call) {
    CpuList cpus;
    int has_cpus = call_cpus(call, "cpus", &cpus);
    if (has_cpus < 0)
        return;
    sampler_read_for_client(service->sampler);
    call->reply = totals_json(service->sampler, has_cpus ? &cpus : NULL);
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
    call->reply =
        json_pack("{so}", "until_us",
                  has_end ? json_integer((json_int_t)((os_wall_ns() + duration_ns) / NS_PER_US)) : json_null());
    if (call->reply)
        sampler_pause(service->sampler, hold ? &session->lease : NULL,
                      has_end ? os_now_ns() + duration_ns : UINT64_MAX);
}

static void resume(UNUSED Session *session, const Service *service, Call *call) {
    call->reply = json_pack("{sb}", "was_paused", service->sampler->paused);
    sampler_release_all(service->sampler);
}

static void reload(UNUSED Session *session, const Service *service, Call *call) {
    const char *restart_needed[3] = {NULL};
    Error error;
    if (service->reload(service->userdata, restart_needed, &error) < 0)
        call_fail(call, "io.pmud.ReloadFailed", "%s", error.message);
    else
        call->reply = json_pack("{s[s*s*]}", "restart_needed", restart_needed[0], restart_needed[1]);
}

typedef struct Method {
    const char *name;
    void (*run)(Session *session, const Service *service, Call *call);
    bool controls;
    bool checks_names; /* Itself. */
    const char *parameters[3];
} Method;

static const Method METHODS[] = {
    {"org.varlink.service.GetInfo", get_info, false, false, {NULL}},
    {"org.varlink.service.GetInterfaceDescription", describe_interface, false, false, {"interface"}},
    {"io.pmud.Status", status, false, false, {NULL}},
    {"io.pmud.History", history, false, true, {NULL}},
    {"io.pmud.Watch", watch, false, true, {NULL}},
    {"io.pmud.Totals", totals, false, false, {"cpus"}},
    {"io.pmud.Pause", pause_counting, true, false, {"duration_us", "hold"}},
    {"io.pmud.Resume", resume, true, false, {NULL}},
    {"io.pmud.Reload", reload, true, false, {NULL}},
};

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
    dispatch(session, service, method, &call);
    if (json_is_true(json_object_get(request, "oneway"))) {
        json_decref(call.reply);
        stream_free(TAKE(session->stream));
    } else if (!session->stream) {
        send_reply(session, &call, false, ALL_DIGITS);
    }
}

static void continue_stream(Session *session, const Service *service) {
    Call call = {0};
    StreamState state = stream_advance(session->stream, service->sampler, &call);
    if (call.reply || state == STREAM_ENDED)
        send_reply(session, &call, state != STREAM_ENDED, HISTORY_DIGITS);
    session->stream_waits = state == STREAM_WAITING;
    if (state == STREAM_ENDED)
        stream_free(TAKE(session->stream));
}

bool session_has_work(const Session *session) {
    const Buffer *input = &session->input;
    if (session->is_over || session->output.length > 0)
        return false;
    if (session->stream)
        return !session->stream_waits;
    return input->length > SERVICE_MAX_REQUEST_BYTES || (input->length > 0 && memchr(input->data, '\0', input->length));
}

void session_work(Session *session, const Service *service) {
    if (session->stream)
        continue_stream(session, service);
    else
        answer(session, service);
}

void session_done(Session *session, const Service *service) {
    sampler_release(service->sampler, &session->lease);
    stream_free(session->stream);
    buffer_done(&session->input);
    buffer_done(&session->output);
    *session = (Session){0};
}
