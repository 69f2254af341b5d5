#pragma once

#include "daemon/plan/setup.h"
#include "daemon/store/store.h"

/* The retention that a setup gives on this many lanes, beside what `store` keeps of earlier ones. It may be NULL. */
Retention history_retention(const Setup *setup, const Store *store, size_t cpus, size_t uncore_lanes);
