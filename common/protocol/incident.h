#pragma once

/* A burst or a step that the daemon has found, and its JSON form, which holds all of it. The socket, the archive and
 * saved files carry that form, so it is read as someone else's input. io.pmud.varlink describes each field.
 *
 * Text is printable UTF-8. A number that is not known is NAN. */

#include <jansson.h>

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/base/string-list.h"

enum {
    /* A burst's peak is over this many times the usual peak. */
    BURST_FACTOR = 2,
    /* Fewer events than this, in a burst or in each second of a step, are chance however idle the place was before. */
    INCIDENT_FEWEST_EVENTS = 100,

    INCIDENT_MAX_CAUSES = 3,
    INCIDENT_MAX_VICTIMS = 5,
    INCIDENT_MAX_CHANGES = 6,
    INCIDENT_MAX_FUNCTIONS = 10,
    INCIDENT_MAX_NOTES = 6,
    /* In bytes, of a note and of each text of a function. */
    INCIDENT_LONGEST_HOTSPOTS_TEXT = 400,
};

typedef enum IncidentKind {
    INCIDENT_BURST,
    INCIDENT_STEP,
    INCIDENT_KIND_COUNT,
} IncidentKind;

/* The closest thing that two sets of CPUs have in common. */
typedef enum Sharing {
    SHARING_UNKNOWN,
    SHARING_NOTHING,
    SHARING_L3,
    SHARING_CORE,
} Sharing;

/* Both end with NULL. */
extern const char *const INCIDENT_KIND_NAMES[];
extern const char *const SHARING_NAMES[];

/* A rate or a ratio before the incident and during it. `peak` is the highest rate of one sample. */
typedef struct Levels {
    double before, after, peak;
} Levels;

/* A cgroup in which a part of the change was counted. Processes that are in no service have the cgroup "/". */
typedef struct Cause {
    const char *cgroup, *service;
    const char *pod;       /* NAMESPACE/NAME, or NULL. */
    const char *process;   /* NAME:PID, or NULL. */
    int64_t process_count; /* Of that name. `process` has the largest part. */
    const char *cpus;      /* Where it ran, or NULL. */
    double share;
    Levels levels; /* With the cgroups inside it. */
    bool started, ended;
} Cause;

/* Another cgroup, one of whose ratios got worse at the same time. */
typedef struct Victim {
    const char *cgroup, *service;
    const char *pod; /* Or NULL. */
    const char *metric, *unit;
    const char *cpus; /* Or NULL. */
    double before, after;
    Sharing shares; /* With the first cause. */
} Victim;

/* Another event or ratio that stepped at the same time. */
typedef struct Change {
    const char *event, *unit;
    const char *cgroup, *service; /* NULL for the machine. */
    bool is_rate;
    double before, after;
} Change;

typedef struct HotFunction {
    const char *name, *object, *process;
    double share;
} HotFunction;

/* What a sampling of the culprit found while the incident went on. */
typedef struct IncidentHotspots {
    Arena arena; /* Owns the text and the lists. */
    const char *event;
    const char *cgroup, *service;
    double delay_seconds; /* From the incident's start, so that it holds when the clock is set. */
    double seconds;
    int64_t samples, lost;
    double margin;
    bool precise;
    StringList notes;
    LIST(HotFunction) functions; /* The largest first. There is at least one. */
} IncidentHotspots;

typedef struct Incident {
    Arena arena; /* Owns the text and the lists. */
    int64_t id;
    IncidentKind kind;
    int64_t start_us, end_us; /* By the wall clock. */
    bool ongoing;
    bool lasting; /* A step that had not gone back when it ended. */
    bool routine; /* It is small for this machine, or it keeps happening. */
    int64_t repeats;
    int64_t part_of; /* For a burst that turned out to begin or end a step, the step's id. Otherwise 0. */

    const char *event, *unit;
    bool is_rate;
    bool estimated;
    const char *cgroup, *service; /* Where it stands out. NULL for the machine or some of its CPUs. */
    Levels levels;                /* Of that cgroup, or else of the machine. */
    Levels machine;
    double size; /* To order incidents by. */

    const char *cpus; /* Where the change was, or NULL. */
    int64_t hottest_cpu;
    Levels hottest;
    double extra; /* The count above the usual one, on those CPUs. */

    bool attributed; /* Whether the event was counted for cgroups. */
    LIST(Cause) causes;
    LIST(Victim) victims;
    LIST(Change) changes;
    IncidentHotspots *hotspots; /* Owned, or NULL. */
} Incident;

/* One of which nothing is known yet. NULL when memory runs out. */
Incident *incident_new(IncidentKind kind);
void incident_free(Incident *incident);
DEFINE_CLEANUP(Incident *, incident_free);

/* NULL when memory runs out. */
json_t *incident_to_json(const Incident *incident);
/* Fails with -EBADMSG, naming the field. Fields that it does not know are left out. The caller owns `*ret`. */
int incident_from_json(const json_t *object, Incident **ret, Error *error);

/* The same three for its hotspots alone. */
void incident_hotspots_free(IncidentHotspots *hotspots);
DEFINE_CLEANUP(IncidentHotspots *, incident_hotspots_free);
json_t *incident_hotspots_to_json(const IncidentHotspots *hotspots);
int incident_hotspots_from_json(const json_t *object, IncidentHotspots **ret, Error *error);

static inline double incident_seconds(const Incident *incident) {
    return (double)(incident->end_us - incident->start_us) / 1e6;
}

/* The cgroup to blame: the first cause, if at least half of the change was counted in it or others suffered. */
const Cause *incident_culprit(const Incident *incident);
/* As a kernel thread is. */
bool cause_is_in_no_service(const Cause *cause);
/* 0 unless it names just one process. */
int cause_only_pid(const Cause *cause);
