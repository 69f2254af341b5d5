#pragma once

/* Each works on the counter of one lane. To open or sweep it, the lane must belong to the group. */

#include "daemon/source/perf/group.h"

void counter_open(Group *group, size_t lane, Opening *opening);
void counter_sweep(Group *group, size_t lane, Sweep *sweep);
/* Closes it if another group, read after it, has found that hotplug killed them both. */
void counter_follow_hotplug(Group *group, size_t lane, const Sweep *sweep);
/* What it counted since the last sweep is lost. */
void counter_close(Group *group, size_t lane, Gap reason);
