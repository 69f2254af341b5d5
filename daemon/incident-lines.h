#pragma once

/* A line in the log for each incident that is not routine: ten at once, and then one a minute. */

#include "daemon/incidents/incidents.h"

/* Zero is a valid start. */
typedef struct IncidentLines {
    uint64_t paid_until_ns;
    uint64_t left_out;
} IncidentLines;

/* An IncidentHook, for an IncidentLines. */
void incident_lines_write(const Incident *incident, IncidentNews news, void *userdata);
