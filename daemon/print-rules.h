#pragma once

#include "daemon/plan/setup.h"

/* Prints a Prometheus rule file with each metric of the tables and the configuration. It serves a mixed fleet: where
 * CPUs have different formulas, each instance's pmu_metric_info picks its own. */
int rules_print(Setup *setup, Error *error);
