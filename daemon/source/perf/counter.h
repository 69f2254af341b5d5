#pragma once

/* Each works on the counter of one lane. To open or sweep it, the lane must belong to the group. */

#include "daemon/source/perf/group.h"

void counter_open(Group *group, size_t lane, Opening *opening);
void counter_sweep(Group *group, size_t lane, Sweep *sweep);
/* The same for a machine's counter, unless all is plain: it was counting, has run since, and its times are possible.
 * It then only leaves the reading, which has room for the group's slots alone, and returns true. The caller must
 * account for that in this sweep, itself or by counter_account(). */
bool counter_sweep_unless_plain(Group *group, size_t lane, Sweep *sweep, GroupReading *reading);
void counter_account(Group *group, size_t lane, const GroupReading *reading, const Sweep *sweep);
/* Closes it if another group, read after it, has found that hotplug killed them both. */
void counter_follow_hotplug(Group *group, size_t lane, const Sweep *sweep);
/* What it counted since the last sweep is lost. */
void counter_close(Group *group, size_t lane, Gap reason);
