#include "daemon/plan/descriptors.h"

#include <inttypes.h>
#include <sys/resource.h>

uint64_t descriptors_raise_limit(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    /* Not when there is no need: a seccomp filter may forbid the call. */
    if (limit.rlim_cur < limit.rlim_max &&
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        return limit.rlim_max;
    return limit.rlim_cur;
}

static uint64_t for_counters(const Layout *layout) {
    uint64_t count = 0;
    LIST_EACH(group, layout->groups)
        count += group->slots.count * group->domain->places;
    return count;
}

static uint64_t cgroup_places(const Setup *setup) {
    bool has_own_counters = setup->attribution.mode == ATTRIBUTION_PERF && setup->per_cgroup.series.count > 0;
    return setup->cgroup_root.path && has_own_counters ? attribution_max_cgroups(setup) : 0;
}

uint64_t descriptors_needed(const Setup *setup) {
    return for_counters(&setup->whole_machine) + cgroup_places(setup) * (for_counters(&setup->per_cgroup) + 1);
}

DescriptorShares descriptors_share(const Setup *setup, uint64_t limit) {
    return descriptor_shares_for(descriptors_needed(setup), limit);
}

int descriptors_budget(const Setup *setup, const DescriptorShares *shares, uint64_t *ret, Error *error) {
    uint64_t needed = descriptors_needed(setup), reserve = descriptor_shares_reserve(shares);
    if (needed + reserve > shares->limit)
        return error_set(
            error, EMFILE,
            "this needs %" PRIu64 " descriptors (%" PRIu64 " for counters, %" PRIu64 " for clients and the "
            "daemon), but the hard limit is %" PRIu64 "; raise it with LimitNOFILE= or 'ulimit -Hn', or count "
            "fewer events%s",
            needed + reserve, needed, reserve, shares->limit,
            cgroup_places(setup) > 0 ? ", or lower [cgroups] max" : " or CPUs");
    *ret = shares->limit - reserve - cgroup_places(setup);
    return 0;
}
