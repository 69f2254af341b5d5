#pragma once

#include <jansson.h>

#include "daemon/sampler/sampler.h"

/* The reply to Totals, or NULL when memory runs out. The caller owns it. `only` may be NULL for all CPUs. */
json_t *totals_json(const Sampler *sampler, const CpuList *only);
