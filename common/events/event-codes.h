#pragma once

/* The second half of resolving: from an encoding, or from a PMU's name and terms, to an event's code on each PMU. */

#include "common/events/event.h"
#include "common/events/vendor-names.h"

/* One spelling on its way to an Event. Each function below appends to the event's codes and sets its kind. */
typedef struct Resolution {
    const Resolver *resolver;
    VendorNames *names;
    Event *event;
    bool in_table; /* The spelling is that of a table's entry. */
    Error *error;
} Resolution;

/* The event is absent. The reason is taken from `error`, and `pmu` is where it would count. */
int codes_add_missing(const Resolution *resolution, const char *pmu, const ListedEvent *listed);
/* For what cannot be known about a machine that is elsewhere: a table's entry is missing, and a spelling of the
 * user's fails with -EINVAL. */
int codes_need_the_machine(const Resolution *resolution, const char *pmu);

/* The encoding counts on the PMU of its type. perf's own names and raw codes count on every core type. */
int codes_from_encoding(const Resolution *resolution, Encoding encoding);
/* The same for a code that was made for one core type. The others get none. */
int codes_from_encoding_of_one_core(const Resolution *resolution, Encoding encoding);
/* For every PMU that `typed_pmu` names. `terms` are those of a Spelling. */
int codes_from_terms(const Resolution *resolution, const char *typed_pmu, const char *terms);

/* Marks what sysfs shows that a core lacks. It is for an event that was asked for by its meaning: a number that the
 * user wrote is opened as written. */
int codes_mark_lacking(const Resolution *resolution);

/* Whether pmu/terms/ means a PMU of this machine by that name. */
bool names_a_pmu(const Machine *machine, const char *typed_pmu);
