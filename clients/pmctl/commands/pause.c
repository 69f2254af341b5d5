#include "clients/pmctl/cli/child.h"
#include "clients/pmctl/cli/commands.h"
#include "clients/pmctl/client/connection.h"
#include "clients/pmctl/model/fields.h"
#include "clients/pmctl/text/timestamp.h"

/* The connection is the lease: however we end, it closes, and the daemon counts again. */
static int pause_for_program(const Invocation *call, json_t *parameters, Error *error) {
    CLEANUP(child_done) Child child = {0};
    CLEANUP(connection_close) Connection connection = CONNECTION_CLOSED;
    CLEANUP(json_decref) json_t *reply = NULL;
    int r = child_prepare(&child, call->program, error);
    if (r >= 0)
        r = connection_open(&connection, call->socket, error);
    if (r >= 0)
        r = connection_call(&connection, "Pause", json_incref(parameters), &reply, error);
    return r < 0 ? r : child_run(&child, error);
}

static int pause_for_a_time(const Invocation *call, json_t *parameters, Error *error) {
    CLEANUP(json_decref) json_t *reply = NULL;
    int r = daemon_call(call->socket, "Pause", json_incref(parameters), &reply, error);
    if (r < 0)
        return r;
    if (option_given(call, "json"))
        return print_json(stdout, TAKE(reply), error);
    int64_t until_us = field_integer(reply, "until_us");
    printf("Paused: the counters are free%s%s. 'pmctl resume' ends it sooner.\n", until_us > 0 ? " until " : "",
           until_us > 0 ? format_moment(until_us).text : "");
    return 0;
}

static int run_pause(const Invocation *call, Error *error) {
    uint64_t duration_ns = 0;
    bool timed = call->operands.count > 0;
    if (timed && parse_duration(call->operands.items[0], &duration_ns, error) < 0)
        return -ERROR_USAGE;
    if (timed && (duration_ns < NS_PER_MS || duration_ns > 24 * NS_PER_HOUR))
        return usage_error(error, "a pause lasts from 1ms to 24h");

    CLEANUP(json_decref) json_t *parameters = json_pack("{s:b}", "hold", call->program != NULL);
    if (timed &&
        json_object_set_new(parameters, "duration_us", json_integer((json_int_t)(duration_ns / NS_PER_US))) < 0)
        return error_no_memory(error);
    return call->program ? pause_for_program(call, parameters, error) : pause_for_a_time(call, parameters, error);
}

const Command command_pause = {
    .name = "pause",
    .summary = "Free the counters for perf or VTune, for a while",
    .usage = "[DUR]\n"
             "[DUR] -- CMD [ARG]...",
    .description = "Makes the daemon close its counters, so that another tool gets them all. The\n"
                   "history shows a gap. Counting resumes after DUR (5m unless given), or when the\n"
                   "command ends, with whose status pmctl exits. With both, whichever comes first.\n"
                   "Needs root or the daemon's own user.",
    .options = (const Option[]){OPTION_JSON, {0}},
    .max_operands = 1,
    .runs_program = true,
    .run = run_pause,
};
