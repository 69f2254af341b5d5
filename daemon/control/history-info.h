#pragma once

/* The HistoryInfo of Status. Each returns NULL when memory runs out. */

#include "daemon/archive/archive.h"
#include "daemon/status/status.h"

/* `archive` is NULL without a history_dir. */
json_t *history_info(const Store *store, const Archive *archive, const Status *status);
json_t *history_info_of_file(const Store *store, const Archive *archive, uint64_t interval_ns);
