#pragma once

/* Tells a name that only this machine lacks from a mistake. One configuration is meant to serve a mixed fleet. */

#include "common/events/event-codes.h"

/* Each adds a missing code and returns 1 if `name` is an event elsewhere, and returns 0 if not. */

/* Another CPU's name, or an alias of another machine's PMU. */
int codes_for_name_elsewhere(const Resolution *resolution, const char *name);
/* A tracepoint. `failure` is what looking it up here failed with. */
int codes_for_absent_tracepoint(const Resolution *resolution, const char *name, int failure);

/* Fails with -EINVAL for what perf takes and pmud does not, and otherwise with -ERROR_UNKNOWN_EVENT. */
int refuse_unknown_event(const Resolution *resolution, const char *name);
