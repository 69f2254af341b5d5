#pragma once

/* All that the user has chosen. It outlives any one status of the daemon, so it holds names, not indexes. */

#include <limits.h>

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

/* The service or pod whose processes a view shows in its place. */
typedef struct OpenedTarget {
    char id[PATH_MAX]; /* Empty for none. */
    char title[NAME_SIZE];
    View view;
    int selected, scrolled; /* To come back to. */
    char filter[NAME_SIZE]; /* As `services`, for the processes. */
} OpenedTarget;

typedef struct Choices {
    View view;
    Rollup table_by, heatmap_by, services_by;
    const char *events;     /* --events, or NULL. */
    char series[NAME_SIZE]; /* What is sorted by and mapped. Empty for the default. */
    SortOrder order;
    bool peaks;
    CpuList cpus;             /* Empty for all. */
    char services[NAME_SIZE]; /* Only services, pods or processes with this in one of their names. */
    const char *cgroup;       /* --cgroup, or NULL. */
    uint64_t top;             /* --top, or 0. */
    OpenedTarget opened;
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
