#pragma once

/* perf's JSON format for a vendor's events, as in tools/perf/pmu-events of the kernel's source. */

#include <jansson.h>

#include "common/events/vendor-list-write.h"

/* Appends the events of one file's `document`, and passes over its metrics. `standard` has the events that an entry
 * can refer to by ArchStdEvent. It is NULL while those are read, and a metric is then kept, as a name without terms.
 * Fails with -EINVAL, the entry and the cause. */
int perf_json_events(Arena *arena, const json_t *document, const VendorEvents *standard, VendorEvents *events,
                     Error *error);
