#pragma once

/* The terms of pmu/terms/, encoded from what sysfs and the vendor's list say about the PMU. */

#include "common/events/vendor-names.h"

typedef struct SysfsTarget {
    const Pmu *pmu;
    const CpuModel *model;
    /* A core PMU that sysfs does not have. Its fields are then where the vendor's manual puts them. */
    bool is_absent;
    VendorNames *names;
} SysfsTarget;

typedef struct SysfsEvent {
    Encoding encoding;
    double scale;
    char unit[32];
    bool snapshot;
    const ListedEvent *listed; /* Or NULL. */
} SysfsEvent;

/* `terms` are those of a Spelling. Fails with -ENODEV for what this PMU cannot count and another machine's may, and
 * with -EINVAL for a mistake. `ret->listed` is set in the first case too. */
int sysfs_event_encode(const SysfsTarget *target, const char *terms, SysfsEvent *ret, Error *error);

/* Puts `value` into the bits that a format such as "config:0-7,32-35" names. Returns 0, -EINVAL or -ERANGE. */
int sysfs_format_apply(const char *format, uint64_t value, uint64_t config[3]);
