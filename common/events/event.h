#pragma once

/* Turns any spelling of an event into what the kernel must be told on this machine. */

#include "common/base/suggest.h"
#include "common/base/text.h"
#include "common/events/catalog.h"
#include "common/events/event-spelling.h"
#include "common/events/vendor-names.h"

/* What event_resolve() fails with for a name that is no event on any machine that we know. */
#define ERROR_UNKNOWN_EVENT ENOMSG

/* The event on one PMU. */
typedef struct EventCode {
    const char *pmu;
    /* Why this PMU cannot count it, or NULL. When set, the fields below but the last two mean nothing. */
    const char *missing;
    bool denied; /* It is missing for want of privilege. */
    Encoding encoding;
    double scale;
    bool needs_slots;          /* An Intel top-down metric: it counts only in a group that `slots` leads. */
    const TableEvent *entry;   /* For a portable name. */
    const ListedEvent *listed; /* For a name of the vendor's list. */
} EventCode;

typedef struct Event {
    const char *name; /* As the user wrote it, or its name=. */
    const char *spelling;
    PmuKind kind;
    const char *unit;
    bool snapshot; /* A gauge, not a count. */
    bool fallback;
    const char *absent_tracepoint; /* Its name, if it is a tracepoint that the kernel may have later. Else NULL. */
    /* PMU_CORE: one for each core type, in the machine's order. PMU_UNCORE: one for each instance. Otherwise one. */
    LIST(EventCode) codes;
} Event;

static inline bool event_is_top_down(const Event *event) {
    LIST_EACH(code, event->codes)
        if (!code.missing && code.needs_slots)
            return true;
    return false;
}

typedef struct Resolver {
    Arena *arena;
    const Machine *machine;
    const Catalog *catalog;
    const Access *access;
} Resolver;

/* A mistake in the spelling fails with -EINVAL or -ERROR_UNKNOWN_EVENT. An event that is only absent from this machine,
 * so that the same configuration can be right on another, resolves with `missing` set. So does one that pmud does not
 * open. */
int event_resolve(const Resolver *resolver, const char *spelling, Event *ret, Error *error);
/* Offers the names of the tables, the kernel's generic ones, and the vendor's and libpfm4's for this CPU. */
void event_offer_names(const Resolver *resolver, Suggestion *suggestion);

/* Whether some CPU of the tables counts this portable name outside the cores, also if this machine lacks it. Returns 1,
 * 0 or negative errno. */
int event_is_uncore_anywhere(const Resolver *resolver, const char *portable_name, Error *error);

/* Gives back the memory that looking up names has taken. No Event points into it. */
void event_release_names(void);
