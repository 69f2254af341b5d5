#include "common/protocol/terms.h"

#include "common/base/text.h"

const char *const ROLLUP_NAMES[] = {"cpu", "core", "l3", "socket", "node", "machine", "cgroup", "pod", "process", NULL};
const char *const DETAIL_NAMES[DETAIL_COUNT] = {"none", "cgroups", "processes"};

const char *scope_name(Scope scope) {
    return scope == SCOPE_CPU ? "cpu" : scope == SCOPE_UNCORE ? "uncore" : "cgroup";
}

const char *gap_name(Gap gap) {
    static const char *const names[GAP_COUNT] = {
        [GAP_ABSENT] = "absent",   [GAP_OFFLINE] = "offline", [GAP_SUSPENDED] = "suspended",
        [GAP_PENDING] = "pending", [GAP_DROPPED] = "dropped", [GAP_OVERHEAD] = "overhead",
        [GAP_PAUSED] = "paused",   [GAP_DOWN] = "down",       [GAP_STARVED] = "starved",
        [GAP_INVALID] = "invalid", [GAP_FAILED] = "failed",
    };
    return names[gap];
}

Gap gap_parse(const char *name) {
    if (!name)
        return GAP_NONE;
    /* A newer daemon's reason is a gap all the same. */
    Gap gap = GAP_ABSENT;
    while (gap < GAP_FAILED && !text_equal(name, gap_name(gap)))
        gap++;
    return gap;
}
