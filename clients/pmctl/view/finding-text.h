#pragma once

/* A finding in words, for why, top and the report. The time is left to the caller. */

#include "clients/pmctl/model/findings.h"
#include "common/base/quantity.h"
#include "common/base/string-list.h"

/* Those of the place that it is told of: for a burst on some CPUs, the hottest. */
const Levels *incident_told_levels(const Incident *incident);
/* A value of the incident's event or ratio, without its unit. */
Quantity format_incident_value(const Incident *incident, double value);
Quantity format_incident_length(const Incident *incident);

/* What changed, in one sentence, and then a sentence each for who caused it, in which functions, who suffered, and what
 * is known of the link. Returns 0 or -ENOMEM. */
int finding_tell(const Finding *finding, Arena *arena, StringList *ret);
