#pragma once

#include "common/base/error.h"
#include "common/base/string-list.h"

typedef enum Action {
    ACTION_RUN,
    ACTION_CHECK,
    ACTION_PRINT_CONFIG,
    ACTION_PRINT_RULES,
    ACTION_SERVE_FILE,
    ACTION_HELP,
    ACTION_VERSION,
} Action;

/* The command line as text. config_load() reads it over the file's settings, at the start and at each reload. */
typedef struct Options {
    Action action;
    const char *config_path; /* NULL: the default, which need not exist. */
    StringList listen;
    const char *socket;
    const char *history_dir;
    const char *file; /* To serve. */
    const char *interval;
    const char *cpus;
    StringList events;
    bool watch_config;
} Options;

int options_parse(Arena *arena, int argc, char *argv[], Options *ret, Error *error);
void options_print_help(void);
