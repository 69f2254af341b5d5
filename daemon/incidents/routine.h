#pragma once

/* Tells what keeps happening on this machine, such as a job every ten minutes, from what is news. It goes by the
 * earlier incidents and by the minutes in the store, and has no memory of its own. */

#include "daemon/incidents/incidents.h"
#include "daemon/incidents/watch.h"

/* Sets `repeats` and `routine`. `is_small` says that it hardly stands out on the machine. */
void routine_judge(const Incidents *incidents, const Watch *watch, Incident *incident, bool is_small);
/* What came in the first hours looked new because all was. Judges those since then again, by what has followed. */
void routine_review(Incidents *incidents, const Watch *watch, int64_t since_us);
/* For one that has just ended. Lets the oldest of its like go if there are many, so that they crowd out nothing. */
void routine_thin_out(Incidents *incidents, const Incident *incident);
