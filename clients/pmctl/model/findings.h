#pragma once

/* The daemon's incidents, gathered into findings. One piece of work moves several events at once, and each has an
 * incident of its own; a finding is the largest of them with the others behind it. */

#include "clients/pmctl/client/connection.h"
#include "common/protocol/incident.h"

typedef LIST(Incident *) IncidentList;

typedef struct Finding {
    const Incident *lead;
    LIST(const Incident *) others;
} Finding;

/* Zero is empty. */
typedef struct Findings {
    Arena arena;
    IncidentList incidents; /* Owned. */
    LIST(Finding) list;     /* The largest first, and the routine ones after all others. */
    size_t unusual_count;
    int64_t examined_until_us;
    int64_t forgotten_until_us; /* Incidents that ended by then may have been pushed out. INT64_MIN if none was. */
} Findings;

/* Fetches the incidents that overlap the range. */
int findings_fetch(Findings *findings, Connection *connection, int64_t start_us, int64_t end_us, Error *error);
/* Adds those of one reply. */
int findings_take(Findings *findings, const json_t *reply, Error *error);
/* For a question about one moment: what did not begin about then counts for less. */
void findings_favour_moment(Findings *findings, int64_t time_us);
/* Gathers those that `keep` is true of, or all when it is NULL, into `list`. Returns 0 or -ENOMEM. */
int findings_gather(Findings *findings, bool (*keep)(const Incident *incident, const void *userdata),
                    const void *userdata);
void findings_done(Findings *findings);

static inline void findings_done_cleanup(Findings *findings) {
    findings_done(findings);
}

/* Whether any of its CPUs is in `cpus`, a list such as 0-3,8. */
bool incident_is_on(const Incident *incident, const char *cpus);
/* Whether that one of its others is the first of its event. */
bool finding_adds_event(const Finding *finding, size_t other);
/* Its lead's, or else those of one of its others, such as the burst that began a step. NULL when it was not sampled. */
const IncidentHotspots *finding_hotspots(const Finding *finding);
/* The incident with `time`, `seconds`, the other events in `with`, and the finding's `hotspots`. NULL when memory runs
 * out. */
json_t *finding_json(const Finding *finding);
