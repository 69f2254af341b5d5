#include "clients/pmctl/cli/command.h"

#include "common/base/quantity.h"
#include "common/base/suggest.h"
#include "common/base/text.h"

static const Option SHARED_OPTIONS[] = {
    {.name = "file", .argument = "FILE", .help = "read a saved file or a history_dir, not the daemon"},
    {.name = "socket", .argument = "PATH", .help = "the daemon's socket (or PMUD_SOCKET)"},
    {.name = "help", .letter = 'h', .help = "show this help"},
};

/* Steps through the command's own options and then the shared ones. Begin with NULL. */
static const Option *next_option(const Command *command, const Option *option) {
    const Option *last = &SHARED_OPTIONS[ELEMENTS(SHARED_OPTIONS) - 1];
    if (option == last)
        return NULL;
    option = option ? option + 1 : command->options;
    if (option && option->name)
        return option;
    return command->reads_files ? &SHARED_OPTIONS[0] : &SHARED_OPTIONS[1];
}

/* Finds the option that `word` names. `*ret_attached` is the value in "--name=VALUE" or "-nVALUE", or NULL. */
static const Option *find_option(const Command *command, const char *word, const char **ret_attached) {
    for (const Option *option = NULL; (option = next_option(command, option));) {
        const char *rest = word[1] == '-' ? text_after(word + 2, option->name) : NULL;
        if (rest && (!rest[0] || rest[0] == '=')) {
            *ret_attached = rest[0] ? rest + 1 : NULL;
            return option;
        }
        if (word[1] == option->letter) {
            *ret_attached = word[2] ? word + 2 : NULL;
            return option;
        }
    }
    return NULL;
}

static int refuse_option(const Command *command, const char *word, Error *error) {
    char typed[64], candidate[64];
    text_format(typed, sizeof(typed), "%.*s", (int)strcspn(word, "="), word);
    if (text_equal(typed, "--file"))
        return usage_error(error, "%s does not work on a file; top, why, history, diff, report, status and save do",
                           command->name);
    Suggestion suggestion = {.typed = typed};
    for (const Option *option = NULL; (option = next_option(command, option));) {
        text_format(candidate, sizeof(candidate), "--%s", option->name);
        suggestion_offer(&suggestion, candidate);
    }
    return usage_error(error, "%s has no option '%s'%s", command->name, typed, suggestion_phrase(&suggestion));
}

/* Returns how many words it took. */
static int take_option(Invocation *call, char **words, Error *error) {
    const char *attached = NULL;
    const Option *option = find_option(call->command, words[0], &attached);
    if (!option)
        return refuse_option(call->command, words[0], error);
    if (!option->argument && attached)
        return usage_error(error, "--%s takes no value", option->name);

    bool takes_next = option->argument && !attached;
    if (takes_next && (!words[1] || text_equal(words[1], "--")))
        return usage_error(error, "%s needs a value: %s", words[0], option->argument);
    const char *value = attached ? attached : "";
    if (takes_next)
        value = words[1];
    if (option->argument && !value[0])
        return usage_error(error, "the value of --%s is empty", option->name);

    const char *earlier = option_text(call, option->name);
    if (earlier && option->is_list)
        value = arena_printf(call->arena, "%s,%s", earlier, value);
    if (!value || !LIST_APPEND(call->arena, call->given, (GivenOption){option, value}))
        return error_no_memory(error);
    return takes_next ? 2 : 1;
}

static int take_operand(Invocation *call, const char *word, Error *error) {
    if (call->operands.count == call->command->max_operands)
        return usage_error(error, "%s does not expect '%s'%s", call->command->name, word,
                           call->command->runs_program ? "; to run a command, put -- before it" : "");
    return LIST_APPEND(call->arena, call->operands, word) ? 1 : error_no_memory(error);
}

int invocation_parse(Invocation *call, char **words, Error *error) {
    const Command *command = call->command;
    bool options_ended = false;
    while (*words && !call->program) {
        int taken = 1;
        if (options_ended || words[0][0] != '-' || !words[0][1])
            taken = take_operand(call, words[0], error);
        else if (!text_equal(words[0], "--"))
            taken = take_option(call, words, error);
        else if (command->runs_program)
            call->program = words + 1;
        else
            options_ended = true;
        if (taken < 0)
            return taken;
        words += taken;
    }
    if (call->program && !call->program[0])
        return usage_error(error, "a command must follow --");
    if (call->operands.count < command->min_operands && !option_given(call, "help"))
        return usage_error(error, "an argument is missing: pmctl %s %.*s", command->name,
                           (int)strcspn(command->usage, "\n"), command->usage);
    return 0;
}

void command_print_help(const Command *command) {
    const char *form = command->usage;
    do {
        int length = (int)strcspn(form, "\n");
        printf("%-6s pmctl %s%s%.*s\n", form == command->usage ? "Usage:" : "", command->name, length ? " " : "",
               length, form);
        form += length;
    } while (*form++);

    printf("\n%s\n\nOptions:\n", command->description);
    for (const Option *option = NULL; (option = next_option(command, option));) {
        char letter[] = {'-', option->letter, ',', '\0'}, spelling[64];
        text_format(spelling, sizeof(spelling), "%3s --%s %s", option->letter ? letter : "", option->name,
                    option->argument ? option->argument : "");
        printf("  %-22s %s\n", spelling, option->help);
    }
}

const char *option_text(const Invocation *call, const char *name) {
    const char *value = NULL;
    LIST_EACH(given, call->given)
        if (text_equal(given.option->name, name))
            value = given.value;
    return value;
}

bool option_given(const Invocation *call, const char *name) {
    return option_text(call, name) != NULL;
}

int option_duration(const Invocation *call, const char *name, uint64_t *value_ns, Error *error) {
    const char *text = option_text(call, name);
    if (text && parse_duration(text, value_ns, error) < 0)
        return error_context(error, ERROR_USAGE, "--%s", name);
    return 0;
}

int option_count(const Invocation *call, const char *name, uint64_t min, uint64_t max, uint64_t *value, Error *error) {
    const char *text = option_text(call, name);
    if (text && parse_count(text, min, max, value, error) < 0)
        return error_context(error, ERROR_USAGE, "--%s", name);
    return 0;
}

int option_choice(const Invocation *call, const char *name, const char *const *choices, int *index, Error *error) {
    const char *text = option_text(call, name);
    if (!text)
        return 0;
    CLEANUP(buffer_done) Buffer all = {0};
    Suggestion suggestion = {.typed = text};
    for (int i = 0; choices[i]; i++) {
        if (strcasecmp(text, choices[i]) == 0) {
            *index = i;
            return 0;
        }
        suggestion_offer(&suggestion, choices[i]);
        buffer_printf(&all, "%s%s", i > 0 ? ", " : "", choices[i]);
    }
    return usage_error(error, "--%s: '%s' is not one of %s%s", name, text, buffer_text(&all),
                       suggestion_phrase(&suggestion));
}

int option_format(const Invocation *call, OutputFormat *ret, Error *error) {
    bool csv = option_given(call, "csv"), json = option_given(call, "json");
    if (csv && json)
        return usage_error(error, "--csv does not go with --json");
    *ret = OUTPUT_TEXT;
    if (csv)
        *ret = OUTPUT_CSV;
    if (json)
        *ret = OUTPUT_JSON;
    return 0;
}

int options_refuse(const Invocation *call, const char *const *names, const char *context, Error *error) {
    for (; *names; names++)
        if (option_given(call, *names))
            return usage_error(error, "--%s does not go with %s", *names, context);
    return 0;
}
