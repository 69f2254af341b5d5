#pragma once

/* Trouble that shows only while counting. A setup's own notices are known from the start. */

#include "common/base/message.h"
#include "daemon/status/status.h"

typedef enum Warning {
    WARNING_IMPLAUSIBLE,
    WARNING_NOT_COUNTING,
    WARNING_ATTRIBUTION,
    WARNING_CGROUPS,
    WARNING_HISTORY,
    WARNING_COUNT,
} Warning;

/* Returns false when it does not hold now. */
bool warning_describe(const Status *status, const Store *store, Warning warning, Message *ret);

/* Why less is attributed than the setup wants. Returns false when all is. */
bool describe_lost_detail(const Status *status, Message *ret);

typedef struct WarningLog {
    bool logged[WARNING_COUNT];
    uint64_t quiet_until_ns[WARNING_COUNT];
} WarningLog;

/* Logs each that has begun to hold, but none twice in ten minutes. */
void warnings_log(WarningLog *log, const Status *status, const Store *store);
