#pragma once

/* The incidents that are kept in memory. It needs no store and no sampler: the finder adds to it, or an archive or a
 * saved file does, and the socket reads it.
 *
 * Invariants:
 * - They are in the order of their ids, and there are at most INCIDENTS_KEPT.
 * - An id is the wall time in microseconds at which it was given, or one more than the highest so far. So it is unique
 *   across restarts.
 * - One that is `ongoing` stays, at the same address, until it has ended. */

#include "common/protocol/incident.h"

enum {
    INCIDENTS_KEPT = 1000,
    /* Of a history file's newest, so many are offered to incidents_restore(), which lets routine ones go first. */
    INCIDENTS_RESTORED = 4 * INCIDENTS_KEPT,
    INCIDENTS_KEPT_DAYS = 14,
    INCIDENTS_MOST_LISTENERS = 2,
};

typedef enum IncidentNews {
    INCIDENT_BEGAN,
    INCIDENT_CHANGED, /* It can also come after the end. */
    INCIDENT_ENDED,
    /* It was routine, and later ones like it have taken its place. An archive can let it go too. */
    INCIDENT_SUPERSEDED,
} IncidentNews;

/* The incident is only lent. This runs in the tick, so it must not wait. */
typedef void (*IncidentHook)(const Incident *incident, IncidentNews news, void *userdata);

typedef struct IncidentListener {
    IncidentHook hook;
    void *userdata;
} IncidentListener;

/* How many of one event or ratio this run has found, but for routine ones. */
typedef struct IncidentCount {
    const char *event;
    bool can_burst;
    uint64_t by_kind[INCIDENT_KIND_COUNT];
} IncidentCount;

/* Zero is an empty one. */
typedef struct Incidents {
    Incident **items;
    size_t count, capacity;
    int64_t highest_id;
    int64_t restored_until_id; /* Those up to this are of earlier runs. */
    uint64_t kept_ns;          /* 0 for INCIDENTS_KEPT_DAYS. */
    int64_t examined_until_us; /* Up to where the finder has looked. 0 without a finder. */
    bool has_forgotten;
    int64_t forgotten_until_us; /* The latest end of one that was not routine, and found no room. */

    IncidentListener listeners[INCIDENTS_MOST_LISTENERS];
    Arena arena;
    LIST(IncidentCount *) counts;
} Incidents;

#define INCIDENTS_EACH(item, incidents) \
    for (Incident * item, **item##_at = (incidents)->items; \
         item##_at && item##_at < (incidents)->items + (incidents)->count && ((item) = *item##_at); item##_at++)

void incidents_done(Incidents *incidents);
void incidents_listen(Incidents *incidents, IncidentHook hook, void *userdata);

/* Takes back what incident_to_json() made, in any order, in place of one with the same id. No listener hears of it, and
 * it is no longer ongoing. Fails with -EBADMSG or -ENOMEM, and then nothing has changed. */
int incidents_restore(Incidents *incidents, const json_t *object, Error *error);
/* Lets go of those that ended over `kept_ns` before. */
void incidents_expire(Incidents *incidents, int64_t now_us);
/* History moves with a step of the wall clock, and this run's with it. No listener hears of it. */
void incidents_move(Incidents *incidents, int64_t by_us);

/* NULL when it is not kept. After a change to it, call incidents_tell(). */
Incident *incidents_find(const Incidents *incidents, int64_t id);
/* The reply of the socket's Incidents. NULL when memory runs out. */
json_t *incidents_json(const Incidents *incidents, int64_t start_us, int64_t end_us, int64_t after_id);

/* Gives it an id, keeps it and tells that it began. After -ENOMEM it is still the caller's. */
int incidents_add(Incidents *incidents, Incident *incident, int64_t now_us);
/* Puts what is known now in place of what `kept` held, but for its id and its hotspots. Frees `newer`. */
void incidents_revise(Incident *kept, Incident *newer);
void incidents_tell(Incidents *incidents, const Incident *incident, IncidentNews news);
/* Takes `hotspots`, and tells of the change. */
void incidents_attach_hotspots(Incidents *incidents, Incident *incident, IncidentHotspots *hotspots);
/* Lets go of a routine one that has ended. */
void incidents_supersede(Incidents *incidents, Incident *incident);

/* Gives the event or ratio its IncidentCount, which then stays at its address. Returns 0 or -ENOMEM. */
int incidents_begin_counting(Incidents *incidents, const char *event, bool can_burst);

/* Whether this is the one piece of news by which an incident is counted and logged. A burst waits for its end, as it
 * may turn out to begin a step. */
static inline bool news_is_final_word(const Incident *incident, IncidentNews news) {
    if (incident->routine || incident->part_of)
        return false;
    return news == (incident->kind == INCIDENT_STEP ? INCIDENT_BEGAN : INCIDENT_ENDED);
}
