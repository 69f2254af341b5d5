#pragma once

#include <jansson.h>

#include "daemon/archive/archive.h"
#include "daemon/runtime/run-info.h"
#include "daemon/status/status.h"

/* The reply to Status, or NULL when memory runs out. The caller owns it. */
json_t *status_json(const Store *store, const Archive *archive, const Status *status, RunInfo *info);
