#pragma once

#include <jansson.h>

#include "daemon/status/status.h"

/* The reply to Totals, or NULL when memory runs out. The caller owns it. `only` may be NULL for all CPUs. */
json_t *totals_json(const Store *store, const Status *status, const CpuList *only);
