#pragma once

/* What the kernel's modules change about the PMUs. A module can be loaded at any time, also long after our start. */

#include <stdbool.h>
#include <stdint.h>

#include "common/linux/cpu-model.h"

/* How to get a PMU that this machine lacks, if a module brings it on such a CPU. Otherwise NULL. */
const char *pmu_module_hint(const CpuModel *model, const char *pmu);

/* Whether KVM hands the whole PMU to its guests. A core event that counts guests then keeps a virtual machine with a
 * PMU from starting, and cannot be opened while one runs. Returns 1, 0 or a negative errno. */
int kvm_has_mediated_pmu(void);

/* A number that changes when a PMU comes or goes, or when the above changes. */
int pmu_drivers_fingerprint(uint64_t *ret);
