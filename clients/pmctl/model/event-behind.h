#pragma once

#include "clients/pmctl/model/daemon-status.h"

/* The event to sample in order to explain a series: itself, or a metric's first event other than `instructions`, which
 * only measures the work. So it is `cycles` for ipc, and `l3-misses` for l3-mpki. NULL when memory runs out. */
const char *event_behind(const SeriesInfo *series, Arena *arena);
