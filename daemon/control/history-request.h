#pragma once

/* The parameters of History and Watch. */

#include "daemon/control/call.h"
#include "daemon/query/query.h"
#include "daemon/status/status.h"

typedef struct HistoryRequest {
    Arena arena; /* For the query's lists. */
    QueryRequest query;
    bool with_peaks;
} HistoryRequest;

/* After a failure too, free `request->arena`. */
int history_request_parse(Call *call, const Store *store, const Status *status, bool is_watch, HistoryRequest *request);
