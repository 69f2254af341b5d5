#pragma once

/* One CPU's directory of perf's JSON files, and what the top of its architecture's tree says about it. */

#include "common/events/perf-json.h"

typedef struct PerfDirectory {
    VendorEvents events;
    const char *name;    /* As mapfile.csv calls it, or else its last component. */
    const char *version; /* Or NULL without a line in mapfile.csv. */
    const char *models;  /* Globs over the IDs that mapfile.csv gives it, or NULL. */
} PerfDirectory;

/* A failure names the file and the cause. */
int perf_directory_read(Arena *arena, const char *path, PerfDirectory *ret, Error *error);
