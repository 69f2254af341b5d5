#pragma once

#include "daemon/control/call.h"
#include "daemon/incidents/incidents.h"

/* The method Incidents. It needs nothing else of the daemon. */
void answer_incidents(const Incidents *incidents, Call *call);
void attach_hotspots(Incidents *incidents, Call *call);
