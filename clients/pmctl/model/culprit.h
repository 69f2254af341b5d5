#pragma once

#include "clients/pmctl/model/bursts.h"

/* Sets the burst's `cgroup` and `service`, if one counted cgroup's own rise accounts for at least half of it. */
int culprit_find(Connection *connection, const DaemonStatus *status, Burst *burst, Arena *arena, Error *error);
