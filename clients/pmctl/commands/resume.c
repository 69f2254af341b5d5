#include "clients/pmctl/cli/commands.h"
#include "clients/pmctl/client/connection.h"

static int run_resume(const Invocation *call, Error *error) {
    CLEANUP(json_decref) json_t *reply = NULL;
    int r = daemon_call(call->socket, "Resume", json_object(), &reply, error);
    if (r < 0)
        return r;
    if (option_given(call, "json"))
        return print_json(stdout, TAKE(reply), error);
    puts(json_is_true(json_object_get(reply, "was_paused")) ? "Counting again." : "pmud was not paused.");
    return 0;
}

const Command command_resume = {
    .name = "resume",
    .summary = "End a pause now",
    .usage = "[--json]",
    .description = "Ends every pause, whoever began it. Needs root or the daemon's own user.",
    .options = (const Option[]){OPTION_JSON, {0}},
    .run = run_resume,
};
