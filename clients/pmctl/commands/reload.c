#include "clients/pmctl/cli/commands.h"
#include "clients/pmctl/client/connection.h"

static int run_reload(const Invocation *call, Error *error) {
    CLEANUP(json_decref) json_t *reply = NULL;
    int r = daemon_call_patiently(call->socket, "Reload", json_object(), &reply, error);
    if (r == -EREMOTEIO)
        return error_context(error, r, "not reloaded, the old configuration still runs");
    if (r < 0)
        return r;
    if (option_given(call, "json"))
        return print_json(stdout, TAKE(reply), error);

    puts("Reloaded.");
    const json_t *settings = json_object_get(reply, "restart_needed");
    for (size_t i = 0; i < json_array_size(settings); i++)
        print_line(stdout, "'%s' keeps its old value until a restart: sudo systemctl restart pmud",
                   json_string_value(json_array_get(settings, i)));
    return 0;
}

const Command command_reload = {
    .name = "reload",
    .summary = "Make the daemon read its configuration again",
    .usage = "[--json]",
    .description = "Makes the daemon read its configuration again. Events that did not change keep\n"
                   "their totals and history. After a mistake in a file, the old configuration goes\n"
                   "on running. Needs root or the daemon's own user.",
    .options = (const Option[]){OPTION_JSON, {0}},
    .run = run_reload,
};
