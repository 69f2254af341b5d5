#pragma once

/* What `explain` finds out, as the JSON that --json prints. */

#include <jansson.h>

#include "clients/pmctl/host/host.h"

/* `name` is an event, a metric or a profile. The caller owns `*ret`. */
int explanation_build(const Host *host, const char *name, json_t **ret, Error *error);
