#pragma once

/* What a command declares, and how it reads its command line. */

#include <stdbool.h>

#include "clients/pmctl/text/exit-codes.h"
#include "clients/pmctl/text/output.h"
#include "common/base/string-list.h"

typedef struct Option {
    const char *name;     /* Without the dashes. */
    char letter;          /* Or 0. */
    const char *argument; /* Its name in the help, or NULL for a switch. */
    const char *help;
    bool is_list; /* Repeats add up, with commas between. Otherwise the last one wins. */
} Option;

#define OPTION_JSON \
    { .name = "json", .help = "print JSON" }

typedef struct Invocation Invocation;

typedef struct Command {
    const char *name;
    const char *summary;     /* Half a line, for the list of commands. */
    const char *usage;       /* What follows the name. Several forms go on a line each. */
    const char *description; /* For --help. Lines of at most 80 columns. */
    const Option *options;   /* Ends with {0}, or is NULL. Every command has --help and --socket besides. */
    size_t min_operands, max_operands;
    bool runs_program; /* Whether it takes "-- CMD". */
    bool reads_files;  /* Whether it takes --file. */
    /* Returns the exit status, or a negative errno with `error`, which main() prints. */
    int (*run)(const Invocation *call, Error *error);
} Command;

typedef struct GivenOption {
    const Option *option;
    const char *value;
} GivenOption;

struct Invocation {
    const Command *command;
    const char *socket; /* For connection_open(), so with --file it stands for that. */
    StringList operands;
    char **program; /* What follows "--", ending with NULL; or NULL. */
    LIST(GivenOption) given;
    Arena *arena; /* Lives until the command has returned. The command may allocate from it. */
};

/* Fills `call`, whose `command` and `arena` are set, from the words that follow the command's name. */
int invocation_parse(Invocation *call, char **words, Error *error);
void command_print_help(const Command *command);

/* The option's argument, "" for a switch, or NULL when it was not given. */
const char *option_text(const Invocation *call, const char *name);
bool option_given(const Invocation *call, const char *name);
/* These leave `*value` alone when the option was not given. A bad value is a usage error. */
int option_duration(const Invocation *call, const char *name, uint64_t *value_ns, Error *error);
int option_count(const Invocation *call, const char *name, uint64_t min, uint64_t max, uint64_t *value, Error *error);
/* `choices` ends with NULL. */
int option_choice(const Invocation *call, const char *name, const char *const *choices, int *index, Error *error);
/* Reads --csv and --json. */
int option_format(const Invocation *call, OutputFormat *ret, Error *error);
/* A usage error if any of `names`, which ends with NULL, was given: "--NAME does not go with `context`". */
int options_refuse(const Invocation *call, const char *const *names, const char *context, Error *error);
