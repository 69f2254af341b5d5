#include "daemon/plan/setup.h"

#include "common/base/text.h"

enum {
    USUAL_MAX_CGROUPS = 64,
    /* With a clock for each group that they need, so many events still fit the program's slots. */
    MOST_EVENTS_FOR_BPF = 13,
};

uint64_t attribution_max_cgroups(const Setup *setup) {
    if (setup->config.cgroups.max > 0)
        return setup->config.cgroups.max;
    /* Who writes only globs may rely on the low limit to keep the number of series down. */
    const StringList *patterns = &setup->config.cgroups.patterns;
    bool asks_for_all = string_list_contains(patterns, CGROUP_MATCH_SERVICES) ||
                        string_list_contains(patterns, CGROUP_MATCH_CONTAINERS);
    return asks_for_all && setup->attribution.mode == ATTRIBUTION_BPF ? MAX_CGROUPS : USUAL_MAX_CGROUPS;
}

/* Whether [cgroups] asks for something that only counters of its own can give. */
static bool needs_own_counters(const Setup *setup, Message *ret) {
    size_t counted = 0;
    LIST_EACH(wanted, setup->per_cgroup.events) {
        const WantedEvent *twin = layout_event(&setup->whole_machine, wanted->event.name);
        if (event_missing_everywhere(&wanted->event))
            continue;
        counted++;
        if (twin && !event_same_meaning(&twin->event, &wanted->event))
            *ret = message_printf("'%s' is one event in [cgroups] and another for the machine", wanted->event.name);
        else if (event_is_top_down(&wanted->event))
            *ret = message_printf("[cgroups] has the top-down event %s, and reading that at each context switch would "
                                  "stop the PMU",
                                  wanted->event.name);
        else
            continue;
        return true;
    }
    *ret = message_printf("[cgroups] has %zu events, and BPF is sure to serve only %d", counted, MOST_EVENTS_FOR_BPF);
    return counted > MOST_EVENTS_FOR_BPF;
}

static int try_bpf(Setup *setup, const Access *access, Message *ret_reason) {
    if (needs_own_counters(setup, ret_reason))
        return -ENOTSUP;
    unsigned step = access->load_bpf ? BPF_STEP_LOAD : BPF_STEP_BUILD;
    int r = access->load_bpf ? access->load_bpf(setup->attribution.fds, &step) : -ENOSYS;
    if (r < 0)
        *ret_reason = bpf_describe_failure((BpfStep)step, r);
    return r;
}

int attribution_choose(Setup *setup, const Access *access, Error *error) {
    Attribution *attribution = &setup->attribution;
    AttributionMode wanted = setup->config.attribution.mode;
    Message reason = message_printf("[attribution] has mode = %s", ATTRIBUTION_MODES[wanted]);
    if (wanted == ATTRIBUTION_AUTO || wanted == ATTRIBUTION_BPF) {
        int r = try_bpf(setup, access, &reason);
        if (r >= 0) {
            attribution->mode = ATTRIBUTION_BPF;
            return 0;
        }
        /* These say nothing about BPF, and must not settle the mode until the next reload. */
        if (r == -ENOMEM || r == -EMFILE || r == -EPIPE || r == -ETIMEDOUT)
            return error_set(error, r, "cannot load the BPF program: %m");
        if (wanted == ATTRIBUTION_BPF)
            return error_set(error, ENOTSUP, "[attribution] has mode = bpf, but %s; mode = auto does without",
                             reason.text);
    }
    bool has_cgroups = setup->config.cgroups.patterns.count > 0;
    attribution->mode = wanted != ATTRIBUTION_OFF && has_cgroups ? ATTRIBUTION_PERF : ATTRIBUTION_OFF;
    attribution->reason = arena_strdup(&setup->arena, reason.text);
    return attribution->reason ? 0 : error_no_memory(error);
}
