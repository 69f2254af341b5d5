#pragma once

/* On which CPUs a change was, and where cgroups ran. Those that give an int return 0 or -ENOMEM. */

#include "daemon/incidents/reading.h"

/* Where it has run lately, as a list such as 0-3,8. NULL when that is not known. */
int whereabouts_of_cgroup(const Store *store, const Target *target, Arena *arena, const char **ret);
Sharing whereabouts_shared(const Store *store, const Target *one, const Target *other);

/* Sets the incident's `cpus`, `hottest` and `extra`: the CPUs on which its rate went that way by at least a quarter of
 * the most. A burst goes by peaks and a step by means. With `within`, only where that cgroup is known to have run. */
int whereabouts_of_change(const Reader *reader, const Subject *subject, RowRun before, RowRun during, bool is_rise,
                          const Target *within, Incident *incident);
