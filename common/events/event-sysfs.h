#pragma once

/* Events written as pmu/terms/, encoded from what sysfs says about the PMU. */

#include "common/base/string-list.h"
#include "common/linux/counter-group.h"
#include "common/linux/machine.h"

typedef struct SysfsEvent {
    Encoding encoding;
    double scale;
    char unit[32];
    bool snapshot;
} SysfsEvent;

/* Whether `typed` names this PMU: exactly, as a glob, or without the instance's number or "uncore_". */
bool pmu_name_matches(const char *typed, const char *pmu);

/* Whether the PMU's events directory has this name. Returns 1, 0 or negative errno. */
int pmu_has_alias(const char *pmu, const char *alias);
/* Appends the names in the PMU's events directory, without their .scale and like files. */
int pmu_aliases(Arena *arena, const char *pmu, StringList *aliases);

/* Finds `name=` among the terms. Returns its length, or 0. */
size_t sysfs_terms_label(const char *terms, const char **ret_start);

/* Fails with -ENOENT for a name that this PMU does not have, and with -EINVAL for what no PMU would take. */
int sysfs_event_encode(const Pmu *pmu, const char *terms, SysfsEvent *ret, Error *error);

/* Puts `value` into the bits that a format such as "config:0-7,32-35" names. Returns 0, -EINVAL or -ERANGE. */
int sysfs_format_apply(const char *format, uint64_t value, uint64_t config[3]);
