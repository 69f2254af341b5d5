#pragma once

/* hotspots --on-incident: asks the daemon each second what goes on, and has its culprit sampled. */

#include "clients/pmctl/cli/command.h"

/* Returns only when it cannot work at all. Whatever spoils one sampling is a line on stderr. */
int sample_on_incident(const Invocation *call, uint64_t duration_ns, uint64_t pause_ns, Error *error);
