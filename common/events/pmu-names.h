#pragma once

/* The names of PMUs, and of the events that sysfs gives each: its aliases. */

#include <limits.h>

#include "common/linux/machine.h"

/* Whether `typed` names this PMU: exactly, as a glob, or without the instance's number or "uncore_". */
bool pmu_name_matches(const char *typed, const char *pmu);
/* The length of the name that all instances of an uncore PMU share: uncore_imc for uncore_imc_3. */
int pmu_shared_name_length(const Pmu *pmu);
/* Whether the PMU is driven by Arm's PMUv3 driver, which names it after the core where a device tree describes it. */
bool pmu_is_arm_v3(const char *pmu);
/* Or NULL. */
const Pmu *machine_pmu_of_type(const Machine *machine, uint32_t type);
/* The kind of a PMU that this machine lacks, on the machines that have it. */
PmuKind pmu_kind_elsewhere(const char *pmu);

/* Looks for the name in the PMU's events directory, in any letter case. Returns 1 with the file's name, 0, or
 * negative errno. */
int pmu_find_alias(const char *pmu, const char *alias, char ret[NAME_MAX + 1]);
int pmu_has_alias(const char *pmu, const char *alias);
/* Appends the names in the PMU's events directory, without their .scale and like files. */
int pmu_aliases(Arena *arena, const char *pmu, StringList *aliases);
/* Appends the names in its format directory. */
int pmu_fields(Arena *arena, const char *pmu, StringList *fields);

/* The PMU that has this alias on other machines, or NULL for a name that we do not know as one. */
const char *pmu_with_alias_elsewhere(const char *alias);
