#pragma once

/* What the kernel demands of whoever opens an event: on which CPU, and behind which leader. */

#include "common/events/event.h"

/* Those of `online` on which this PMU's events can be opened. An uncore PMU has one for each of its instances. */
int pmu_usable_cpus(const Machine *machine, PmuKind kind, const char *pmu, const CpuList *online, CpuList *ret);

/* The `slots` event that must lead the group of a code with `needs_slots`. */
Encoding top_down_leader(const EventCode *code);
