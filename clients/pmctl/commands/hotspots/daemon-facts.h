#pragma once

/* What a daemon can add, if one runs. None of this fails: without an answer there is just nothing to add. */

#include "common/base/arena.h"
#include "common/base/message.h"

/* How the daemon's configuration spells the event that it calls `name`, which may be a name= of its own; or NULL. */
const char *daemon_spelling_of(const char *socket, const char *name, Arena *arena);

/* The event's rate over the last second, in that cgroup or with NULL on the machine. NAN when it is not known. */
double daemon_recent_rate(const char *socket, const char *event, const char *cgroup);

/* Says so if the daemon's coverage was lower during a run than before it. Otherwise empty. */
Message daemon_coverage_cost(const char *socket, uint64_t started_wall_ns, uint64_t duration_ns);
