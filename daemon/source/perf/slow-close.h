#pragma once

#include "daemon/plan/layout.h"
#include "daemon/runtime/worker.h"

/* Closes a group's descriptors. The last event of a tracepoint takes tens of milliseconds to close, as the kernel
 * waits for every CPU to leave it; so such a group is stopped at once, and closed by the worker. */
void close_without_waiting(Worker *worker, const PlannedGroup *plan, const int *fds);
