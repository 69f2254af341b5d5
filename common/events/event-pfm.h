#pragma once

#include "common/base/error.h"
#include "common/linux/counter-group.h"

/* Encodes a libpfm4 name. Fails with -ENOENT when libpfm4 has no such event for any CPU, with -ENODEV when it has one
 * only for other CPUs, with -ELIBACC without the library, and otherwise with -EINVAL. The first leaves no message. */
int pfm_event_encode(const char *name, Encoding *ret, Error *error);

/* libpfm4's words for a vendor's event, whatever its unit masks; or NULL. */
const char *pfm_event_description(const char *name);

/* Calls `visit` for the events of this CPU's PMUs, without their unit masks. */
void pfm_event_each(void (*visit)(const char *name, const char *description, void *userdata), void *userdata);
