#include "common/events/event-presence.h"

#include <inttypes.h>
#include <limits.h>
#include <linux/perf_event.h>

#include "common/base/quantity.h"
#include "common/base/text.h"
#include "common/events/pmu-names.h"

bool is_topdown_share(const CoreType *type, uint64_t config) {
    return (config & 0x80ff) == 0x8000 && text_after(type->model.id, "GenuineIntel-");
}

/* The PMCEID registers say which of 0x00-0x3f and 0x4000-0x403f a core has, and sysfs lists just those. */
static bool is_arm_common_event(uint64_t code) {
    return (code & ~UINT64_C(0x403f)) == 0;
}

static int lists_event(const char *pmu, uint64_t code) {
    CLEANUP(arena_done) Arena arena = {0};
    StringList aliases = {0};
    int r = pmu_aliases(&arena, pmu, &aliases);
    for (size_t i = 0; r == 0 && i < aliases.count; i++) {
        char file[NAME_MAX + 8], terms[32];
        uint64_t listed;
        text_format(file, sizeof(file), "events/%s", aliases.items[i]);
        ssize_t length = pmu_read_file(pmu, file, terms, sizeof(terms));
        if (length < 0)
            return (int)length;
        const char *number = text_after(terms, "event=");
        r = number && parse_u64(number, &listed) >= 0 && listed == code;
    }
    return r;
}

int core_lacks_code(const CoreType *type, const Encoding *encoding, Error *error) {
    const char *pmu = type->pmu.name;
    uint64_t code = encoding->config[0];
    int present = 1;
    if (encoding->type == PERF_TYPE_HARDWARE || encoding->type == PERF_TYPE_HW_CACHE)
        return 0;

    if (pmu_is_arm_v3(pmu) && is_arm_common_event(code)) {
        present = lists_event(pmu, code);
        error_format(error, 0, "the event 0x%" PRIx64 " is not among those that the PMU %s implements", code, pmu);
    } else if (is_topdown_share(type, code)) {
        present = pmu_has_alias(pmu, "slots");
        error_format(error, 0, "the PMU %s has no top-down register, as in most virtual machines", pmu);
    }
    return present < 0 ? error_set(error, present, "cannot read the PMU %s in sysfs: %m", pmu) : !present;
}
