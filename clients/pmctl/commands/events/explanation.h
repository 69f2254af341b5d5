#pragma once

/* What `explain` finds out, as the JSON that --json prints. */

#include <jansson.h>

#include "clients/pmctl/host/host.h"

/* `name` is an event, a metric or a profile. With `model`, the answer is for that CPU and nothing is tried here.
 * The caller owns `*ret`. */
int explanation_build(const Host *host, const char *name, const CpuModel *model, json_t **ret, Error *error);
