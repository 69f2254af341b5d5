#include "clients/pmctl/cli/commands.h"
#include "clients/pmctl/client/connection.h"
#include "clients/pmctl/model/fields.h"
#include "clients/pmctl/text/timestamp.h"
#include "common/protocol/rules.h"

static void join(const json_t *texts, Buffer *line) {
    for (size_t i = 0; i < json_array_size(texts); i++)
        buffer_printf(line, "%s%s", i > 0 ? ", " : "", json_string_value(json_array_get(texts, i)));
}

/* The operands as one list, so that spaces do as well as commas. NULL when memory runs out. */
static json_t *list_json(const Invocation *call) {
    CLEANUP(buffer_done) Buffer list = {0};
    LIST_EACH(operand, call->operands)
        buffer_printf(&list, "%s%s", list.length > 0 ? "," : "", operand);
    return list.failed ? NULL : json_text(buffer_text(&list));
}

static void print_coverage(const json_t *reply) {
    double before = json_number_value(json_object_get(reply, "coverage_before"));
    double after = json_number_value(json_object_get(reply, "coverage"));
    if (!is_estimate(after))
        puts("Coverage stays at 100%: everything fits on the counters.");
    else if (after < before)
        printf("Coverage falls from %.0f%% to as little as %.0f%%: the groups take turns, and their counts are "
               "estimates until then.\n",
               100 * before, 100 * after);
    else
        printf("Coverage is no lower than before: %.0f%% for the group that runs least.\n", 100 * after);
}

static int run_add(const Invocation *call, Error *error) {
    uint64_t duration_ns = DEFAULT_ADDITION_NS;
    int r = option_duration(call, "for", &duration_ns, error);
    if (r < 0)
        return r;
    if (duration_ns < SHORTEST_ADDITION_NS || duration_ns > LONGEST_ADDITION_NS)
        return usage_error(error, "--for takes from 1s to 24h; for longer, put the events in pmud.conf");

    CLEANUP(json_decref) json_t *reply = NULL;
    json_int_t duration_us = (json_int_t)(duration_ns / NS_PER_US);
    r = daemon_call_patiently(call->socket, "Add",
                              json_pack("{s:o, s:I}", "events", list_json(call), "duration_us", duration_us), &reply,
                              error);
    if (r < 0)
        return r;
    if (option_given(call, "json"))
        return print_json(stdout, TAKE(reply), error);

    CLEANUP(buffer_done) Buffer names = {0};
    join(json_object_get(reply, "counted"), &names);
    print_line(stdout, "Counting %s until %s.", buffer_text(&names),
               format_moment(field_integer(reply, "until_us")).text);
    const json_t *problems = json_object_get(reply, "problems");
    for (size_t i = 0; i < json_array_size(problems); i++)
        print_line(stdout, "Not counting %s.", json_string_value(json_array_get(problems, i)));
    print_coverage(reply);
    return 0;
}

static int run_drop(const Invocation *call, Error *error) {
    CLEANUP(json_decref) json_t *reply = NULL;
    int r = daemon_call_patiently(call->socket, "Drop", json_pack("{s:o}", "events", list_json(call)), &reply, error);
    if (r < 0)
        return r;
    if (option_given(call, "json"))
        return print_json(stdout, TAKE(reply), error);

    CLEANUP(buffer_done) Buffer names = {0};
    join(json_object_get(reply, "dropped"), &names);
    print_line(stdout, "Dropped %s. What was counted stays in the history.", buffer_text(&names));
    return 0;
}

const Command command_add = {
    .name = "add",
    .summary = "Count more events, metrics or a profile, for a while",
    .usage = "EVENTS [--for DUR] [--json]",
    .description = "Makes the daemon count these too, and says what that does to the coverage.\n"
                   "EVENTS is a list as for pmud -e, which may also name metrics and profiles. No\n"
                   "file is read or changed. What was counted stays in the history. Needs root or\n"
                   "the daemon's own user.",
    .options =
        (const Option[]){
            {.name = "for", .argument = "DUR", .help = "how long, from 1s to 24h (default 10m)"},
            OPTION_JSON,
            {0},
        },
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run_add,
};

const Command command_drop = {
    .name = "drop",
    .summary = "Stop counting what was added",
    .usage = "EVENTS [--json]",
    .description = "Ends an addition before its time. EVENTS are named as they were for 'pmctl add';\n"
                   "'pmctl status' lists them. Needs root or the daemon's own user.",
    .options = (const Option[]){OPTION_JSON, {0}},
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run_drop,
};
