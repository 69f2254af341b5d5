#pragma once

/* Names of the form [pmu::]EVENT[:MASK][:more], as libpfm4 takes them. */

#include "common/events/event-codes.h"
#include "common/events/event-spelling.h"

typedef struct DottedName {
    char text[EVENT_MAX_SPELLING + 1];
} DottedName;

/* EVENT.MASK, as a vendor's list would have it. */
DottedName libpfm_name_as_listed(const char *name);

/* Returns 1, or 0 for a name that libpfm4 does not take here. Where the vendor's list has another code for the event,
 * the list wins. */
int codes_from_libpfm(const Resolution *resolution, const char *name);
