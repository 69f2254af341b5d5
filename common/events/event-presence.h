#pragma once

/* A raw code that the CPU lacks opens all the same, and reads 0. For some codes sysfs tells beforehand. */

#include "common/linux/counter-group.h"
#include "common/linux/machine.h"

/* Whether `config` is one of the shares in Intel's PERF_METRICS register. */
bool is_topdown_share(const CoreType *type, uint64_t config);

/* Returns 1, with the reason in `error`, when sysfs shows that this core type lacks the code; 0 when it has it or
 * sysfs cannot tell; or negative errno. */
int core_lacks_code(const CoreType *type, const Encoding *encoding, Error *error);
