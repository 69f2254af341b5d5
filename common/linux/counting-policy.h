#pragma once

/* What pmud never opens, as it does more than count. The opener enforces this, and events are resolved by it. */

#include "common/linux/counter-group.h"

/* Whether the PMU plants probes, or hands a trace of the whole machine to whoever maps the descriptor. */
bool pmu_is_refused(const char *name);

/* The same for the events of the kernel's fixed types, which need no look at sysfs. */
bool encoding_is_refused(const Encoding *encoding);
