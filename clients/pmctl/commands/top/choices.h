#pragma once

/* All that the user has chosen. It outlives any one status of the daemon, so it holds names, not indexes. */

#include "clients/pmctl/commands/top/functions-panel.h"
#include "clients/pmctl/commands/top/time-view.h"
#include "clients/pmctl/model/ranking.h"

typedef enum View {
    VIEW_CPUS,
    VIEW_HEATMAP,
    VIEW_SERVICES,
    VIEW_BURSTS,
    VIEW_MACHINE,
    VIEW_COUNT,
} View;

typedef enum Prompt {
    PROMPT_NONE,
    PROMPT_TIME,
    PROMPT_CPUS,
    PROMPT_SERVICES,
} Prompt;

enum {
    NAME_SIZE = 256
};

typedef struct Choices {
    View view;
    Rollup table_by, heatmap_by;
    const char *events;     /* --events, or NULL. */
    char series[NAME_SIZE]; /* What is sorted by and mapped. Empty for the default. */
    SortOrder order;
    bool peaks;
    CpuList cpus;             /* Empty for all. */
    char services[NAME_SIZE]; /* Only cgroups with this in their path. */
    int selected[VIEW_COUNT]; /* A row of each view. */
    int scrolled[VIEW_COUNT];

    TimeView time;
    bool visiting_burst;
    TimeView time_before_visit;

    FunctionsPanel functions;
    bool helping;
    int help_scrolled;
    Prompt prompt;
    char typed[NAME_SIZE];
    Error complaint; /* About the last key, or empty. */
    bool quitting;
} Choices;
