#pragma once

/* Which events can be sampled, and what is known of their samples. */

#include "clients/pmctl/host/host.h"

/* With no `spelling` it takes L3 misses, else cycles, else CPU time. A name that the daemon counts means what it
 * means there. A failure gives the cause and the fix. */
int sampled_event_choose(const Host *host, const char *socket, const char *spelling, Event *ret, Error *error);
/* Whether a timer takes its samples, and its counts are nanoseconds. */
bool event_is_clock(const Event *event);
/* Whether the kernel raises it in its own code, so that every sample is in one function and only stacks tell more. */
bool event_has_one_source(const Event *event);
/* Below this period, a sudden load would have the CPU do little else than take samples. */
uint64_t event_shortest_period(const Event *event);
