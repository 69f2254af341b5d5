#pragma once

/* The three forms of a result. */

#include "clients/pmctl/commands/hotspots/run.h"

/* A table of the `top` largest functions. */
int hotspots_print_text(const HotspotsRun *run, size_t top, Error *error);
/* Folded stacks, and all else on stderr. */
int hotspots_print_stacks(const HotspotsRun *run, Error *error);
/* With the stacks too, if they were taken. NULL when memory runs out. */
json_t *hotspots_json(const HotspotsRun *run, size_t top);
