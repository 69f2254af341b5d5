#pragma once

/* A query's results as the Column and Slice of io.pmud.varlink. Each gives NULL when memory runs out. */

#include "common/base/json.h"
#include "daemon/query/query.h"

json_t *columns_json(const Query *query);
json_t *slice_json(const Query *query, size_t item, bool with_peaks, int64_t start_us, int64_t end_us);
