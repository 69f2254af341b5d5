#include "daemon/plan/descriptors.h"

#include <inttypes.h>
#include <sys/resource.h>

enum {
    /* Listeners, the loop, the opener, and what a reload or a walk of the cgroups opens for a moment. */
    FOR_THE_DAEMON = 40,
    FEWEST_CLIENTS = 8,
    MOST_HTTP_CLIENTS = 512,
    MOST_CONTROL_CLIENTS = 128,
};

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
    return setup->cgroup_root.path && setup->per_cgroup.series.count > 0 ? setup->config.cgroups.max : 0;
}

uint64_t descriptors_needed(const Setup *setup) {
    return for_counters(&setup->whole_machine) + cgroup_places(setup) * (for_counters(&setup->per_cgroup) + 1);
}

/* Clients get up to five eighths of what is spare. The rest is for later CPUs and reloads. */
DescriptorShares descriptors_share(const Setup *setup, uint64_t limit) {
    uint64_t spare = limit - MIN(descriptors_needed(setup) + FOR_THE_DAEMON, limit);
    return (DescriptorShares){limit, MIN(MAX(spare / 2, FEWEST_CLIENTS), MOST_HTTP_CLIENTS),
                              MIN(MAX(spare / 8, FEWEST_CLIENTS), MOST_CONTROL_CLIENTS)};
}

int descriptors_budget(const Setup *setup, const DescriptorShares *shares, uint64_t *ret, Error *error) {
    uint64_t needed = descriptors_needed(setup),
             reserve = FOR_THE_DAEMON + shares->http_clients + shares->control_clients;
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
