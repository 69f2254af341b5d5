#pragma once

/* The HistoryInfo of Status. Each returns NULL when memory runs out. */

#include "daemon/archive/archive.h"
#include "daemon/status/status.h"

/* Microseconds since the Unix epoch. Null for TIME_NEVER. */
json_t *wall_time_json(const Store *store, uint64_t time_ns);
/* `archive` is NULL without a history_dir. */
json_t *history_info(const Store *store, const Archive *archive, const Status *status);
json_t *history_info_of_file(const Store *store, const Archive *archive, uint64_t interval_ns);
