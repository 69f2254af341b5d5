#pragma once

/* What the kernel demands of whoever opens an event: on which CPU, and behind which leader. */

#include "common/events/event.h"

/* Those of `online` on which this PMU's events can be opened. An uncore PMU has one for each of its instances. */
int pmu_usable_cpus(const Machine *machine, PmuKind kind, const char *pmu, const CpuList *online, CpuList *ret);

/* The `slots` event that must lead the group of a code with `needs_slots`. */
Encoding top_down_leader(const EventCode *code);

/* Whether a metric whose events do not fit on the counters together may take them from groups that take turns. Its
 * value is then an estimate. That is fair for a plain ratio; in a longer formula the errors of the parts add up. */
static inline bool formula_may_span_groups(const Formula *formula) {
    return formula->inputs.count <= 2;
}
