#include <locale.h>

#include "clients/pmctl/cli/commands.h"
#include "clients/pmctl/client/connection.h"
#include "clients/pmctl/text/output.h"
#include "common/base/standard-streams.h"
#include "common/base/suggest.h"
#include "common/base/text.h"
#include "common/protocol/varlink.h"

/* In the order of the help. */
static const Command *const COMMANDS[] = {
    &command_top,     &command_why,           &command_status, &command_stat,     &command_history,
    &command_diff,    &command_report,        &command_save,   &command_hotspots, &command_list,
    &command_explain, &command_import_events, &command_doctor, &command_selftest, &command_add,
    &command_drop,    &command_pause,         &command_resume, &command_reload,
};

static void print_overview(FILE *stream) {
    fputs("Usage: pmctl [--socket PATH | --file FILE] COMMAND [OPTION]...\n\n"
          "Shows the CPU performance counters that pmud collects, now and in the past.\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < ELEMENTS(COMMANDS); i++)
        fprintf(stream, "  %-13s %s\n", COMMANDS[i]->name, COMMANDS[i]->summary);
    fputs("\nOptions:\n"
          "      --socket PATH  the daemon's socket (or PMUD_SOCKET; " PMUD_DEFAULT_SOCKET ")\n"
          "      --file FILE    read a saved file or a history_dir, not the daemon\n"
          "  -h, --help         show this help; after a command, that command's help\n"
          "  -V, --version      show the version\n\n"
          "Commands that print data take --json. Exit status: 0 fine, 1 failed, 2 usage.\n",
          stream);
}

static int find_command(const char *name, const Command **ret, Error *error) {
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < ELEMENTS(COMMANDS); i++) {
        if (text_equal(name, COMMANDS[i]->name)) {
            *ret = COMMANDS[i];
            return 0;
        }
        suggestion_offer(&suggestion, COMMANDS[i]->name);
    }
    suggestion_offer(&suggestion, "--socket");
    suggestion_offer(&suggestion, "--file");
    suggestion_offer(&suggestion, "--version");
    return usage_error(error, "there is no %s '%s'%s", name[0] == '-' ? "option" : "command", name,
                       suggestion_phrase(&suggestion));
}

/* The index of the first word that is not an option for the command. */
static size_t skip_leading_options(char **words) {
    size_t at = 0;
    while (words[at]) {
        if (text_equal(words[at], "--socket") || text_equal(words[at], "--file"))
            at += words[at + 1] ? 2 : 1;
        else if (text_after(words[at], "--socket=") || text_after(words[at], "--file=") ||
                 text_equal(words[at], "--json"))
            at++;
        else
            break;
    }
    return at;
}

static int print_help(const char *topic, Error *error) {
    const Command *command = NULL;
    int r = topic ? find_command(topic, &command, error) : 0;
    if (r < 0)
        return r;
    if (command)
        command_print_help(command);
    else
        print_overview(stdout);
    return 0;
}

static int choose_socket(Invocation *call, Error *error) {
    const char *given = option_text(call, "socket"), *inherited = getenv("PMUD_SOCKET"),
               *file = option_text(call, "file");
    if (file && given)
        return usage_error(error, "--file does not go with --socket");
    call->socket = inherited && inherited[0] ? inherited : PMUD_DEFAULT_SOCKET;
    if (given)
        call->socket = given;
    if (file)
        call->socket = arena_printf(call->arena, FILE_ADDRESS_PREFIX "%s", file);
    return call->socket ? 0 : error_no_memory(error);
}

static int run(Invocation *call, char **words, Error *error) {
    size_t at = skip_leading_options(words);
    const char *name = words[at];
    if (!name) {
        print_overview(stderr);
        return 2;
    }
    if (text_equal(name, "--help") || text_equal(name, "-h") || text_equal(name, "help"))
        return print_help(words[at + 1], error);
    if (text_equal(name, "--version") || text_equal(name, "-V")) {
        puts("pmctl " PMUD_VERSION);
        return 0;
    }

    int r = find_command(name, &call->command, error);
    if (r < 0)
        return r;
    /* With the name taken out, the leading options join the command's own. */
    memmove(words + 1, words, at * sizeof(*words));
    r = invocation_parse(call, words + 1, error);
    if (r < 0)
        return r;
    if (option_given(call, "help"))
        return print_help(name, error);
    r = choose_socket(call, error);
    return r < 0 ? r : call->command->run(call, error);
}

static int report_failure(const Command *command, int code, const Error *error) {
    print_notice("%s", error->message);
    if (code == -ERROR_USAGE) {
        fprintf(stderr, "See 'pmctl %s%s--help'.\n", command ? command->name : "", command ? " " : "");
        return 2;
    }
    if (code == -ERROR_NOT_EXECUTABLE)
        return 126;
    return code == -ERROR_PROGRAM_NOT_FOUND ? 127 : 1;
}

int main(int argc, char **argv) {
    standard_streams_reserve();
    /* Only the character set: numbers and times read the same everywhere. */
    setlocale(LC_CTYPE, "");

    CLEANUP(arena_done) Arena arena = {0};
    Invocation call = {.arena = &arena};
    Error error = {0};
    int status = run(&call, argv + (argc > 0), &error);
    int r = status < 0 ? status : output_flush(stdout, &error);
    return r < 0 ? report_failure(call.command, r, &error) : status;
}
