#pragma once

/* The only way to libpfm4. It is opened on first use and not by the linker, because its tables take over 1 MB of
 * private memory, which a daemon needs only while it resolves a name that nothing else knows. */

#include "common/base/error.h"
#include "common/linux/counter-group.h"

/* The other calls do this by themselves. Fails with -ELIBACC. */
int libpfm_load(Error *error);

/* Fails with -ENOENT, and no message, for a name that it does not take here, and also without the library. */
int libpfm_encode(const char *name, Encoding *ret, Error *error);
/* Why it does not: -ENODEV when it has the event only for other machines, -EINVAL for a mistake after the event's name,
 * and -ENOENT, without a message, when it has no such event. This reads all its tables, and takes some milliseconds. */
int libpfm_explain_refusal(const char *name, Error *error);

/* libpfm4's words for a vendor's event, whatever its unit masks; or NULL. They last until libpfm_unload(). */
const char *libpfm_description(const char *name);

/* Calls `visit` for the events of this CPU's PMUs: as EVENT:MASK for each unit mask, or as EVENT without any. */
void libpfm_each(void (*visit)(const char *name, const char *description, void *userdata), void *userdata);

/* Gives back the library's memory. The next call opens it again. */
void libpfm_unload(void);
