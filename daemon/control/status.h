#pragma once

#include <jansson.h>

#include "daemon/sampler/sampler.h"
#include "daemon/runtime/run-info.h"

/* The reply to Status, or NULL when memory runs out. The caller owns it. */
json_t *status_json(const Sampler *sampler, RunInfo *info);
