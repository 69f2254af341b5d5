#pragma once

/* Tells a name that only this machine lacks from a mistake. One configuration is meant to serve a mixed fleet. */

#include "common/events/event-codes.h"

/* For another CPU's name, or an alias of another machine's PMU, it adds a missing code and returns 1. Otherwise 0. */
int codes_for_name_elsewhere(const Resolution *resolution, const char *name);
/* The same for a listed event with a prefix or modifiers that only libpfm4 reads, where it lacks that CPU's tables. */
int codes_for_libpfm_form_elsewhere(const Resolution *resolution, const char *listed_name);

/* Whether some kernel could have a tracepoint of that name. */
bool may_be_tracepoint(const char *name);
/* `failure` is what looking it up here failed with. */
int codes_for_absent_tracepoint(const Resolution *resolution, const char *name, int failure);

/* Fails with -EINVAL for what follows `colon` in `name`. */
int refuse_modifier(const Resolution *resolution, const char *name, const char *colon);
/* Fails with -EINVAL for what perf takes and pmud does not, and otherwise with -ERROR_UNKNOWN_EVENT. */
int refuse_unknown_event(const Resolution *resolution, const char *name);
