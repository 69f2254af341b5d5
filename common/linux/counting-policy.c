#include "common/linux/counting-policy.h"

#include <fnmatch.h>
#include <linux/perf_event.h>

#include "common/base/macros.h"

static const char *const REFUSED_PMUS[] = {"kprobe",   "uprobe", "breakpoint", "intel_pt", "intel_bts", "ibs_*",
                                           "arm_spe*", "cs_etm", "hisi_ptt*",  "cpum_sf",  "vpa_dtl"};

bool pmu_is_refused(const char *name) {
    for (size_t i = 0; i < ELEMENTS(REFUSED_PMUS); i++)
        if (fnmatch(REFUSED_PMUS[i], name, 0) == 0)
            return true;
    return false;
}

bool encoding_is_refused(const Encoding *encoding) {
    if (encoding->type == PERF_TYPE_SOFTWARE)
        return encoding->config[0] == PERF_COUNT_SW_BPF_OUTPUT;
    return encoding->type == PERF_TYPE_BREAKPOINT;
}
