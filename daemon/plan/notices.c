#include "daemon/plan/notices.h"

#include "common/base/text.h"

/* Takes the notice from `text`, unless that is empty. Returns false when memory runs out. */
static bool add_notice(Setup *setup, Buffer *text) {
    if (text->length == 0 && !text->failed)
        return true;
    const char *copy = text->failed ? NULL : arena_strdup(&setup->arena, text->data);
    buffer_clear(text);
    return copy && (string_list_contains(&setup->notices, copy) || LIST_APPEND(&setup->arena, setup->notices, copy));
}

static bool lacks_for(const WantedEvent *wanted, const char *reason) {
    const EventCode *code = event_missing_everywhere(&wanted->event);
    return code && text_equal(code->missing, reason);
}

static void name_missing(const Setup *setup, const char *reason, Buffer *text) {
    LIST_EACH(wanted, setup->whole_machine.events)
        if (lacks_for(wanted, reason))
            buffer_printf(text, "%s%s", text->length ? ", " : "not counting ", wanted->event.name);
    LIST_EACH(wanted, setup->per_cgroup.events) {
        const WantedEvent *twin = layout_event(&setup->whole_machine, wanted->event.name);
        if (lacks_for(wanted, reason) && !(twin && lacks_for(twin, reason)))
            buffer_printf(text, "%s%s", text->length ? ", " : "not counting ", wanted->event.name);
    }
    buffer_printf(text, ": %s", reason);
}

static void describe_event(const Setup *setup, const WantedEvent *wanted, Buffer *text) {
    const Event *event = &wanted->event;
    const EventCode *nowhere = event_missing_everywhere(event);
    if (nowhere) {
        name_missing(setup, nowhere->missing, text);
        return;
    }
    LIST_EACH(code, event->codes)
        if (code.missing && text->length == 0)
            buffer_printf(text, "not counting %s on %s: %s", event->name, code.pmu, code.missing);
    if (event->fallback && text->length == 0)
        buffer_printf(text, "%s is a generic stand-in, as no table knows this CPU; see 'pmctl explain %s'", event->name,
                      event->name);
}

static void describe_sharing(const Layout *layout, Buffer *text) {
    double least = 1;
    LIST_EACH(group, layout->groups)
        if (group->expected_coverage > 0)
            least = MIN(least, group->expected_coverage);
    if (least < 1)
        buffer_printf(text,
                      "the groups do not all fit on the counters and take turns, so counts are estimates from as "
                      "little as %.0f%% of the time; fewer events avoid that",
                      100 * least);
}

static void describe_cgroup_cost(const Layout *layout, Buffer *text) {
    double least = 1;
    LIST_EACH(group, layout->groups)
        if (group->coverage_beside_cgroup < group->expected_coverage)
            least = MIN(least, group->coverage_beside_cgroup);
    if (least < 1)
        buffer_printf(text,
                      "while a counted cgroup runs, its groups take turns with the machine's, whose coverage falls to "
                      "%.0f%%, and further for nested matches; fewer [cgroups] events avoid that",
                      100 * least);
}

/* The levels that a match has at least: ** can stand for none. */
static int glob_depth(const char *glob) {
    int depth = 0;
    for (glob += strspn(glob, "/"); *glob; glob += strspn(glob, "/")) {
        size_t length = strcspn(glob, "/");
        if (length != strlen("**") || !text_after(glob, "**"))
            depth++;
        glob += length;
    }
    return depth;
}

static bool note_deep_globs(Setup *setup, Buffer *text) {
    bool complete = true;
    LIST_EACH(glob, setup->config.cgroups.patterns) {
        if (glob_depth(glob) > CGROUP_MAX_DEPTH)
            buffer_printf(text, "the glob '%s' can never match: it has %d levels, and pmud looks %d levels down", glob,
                          glob_depth(glob), CGROUP_MAX_DEPTH);
        complete &= add_notice(setup, text);
    }
    return complete;
}

static void describe_cpus(const CpuList *cpus, const char *what, Buffer *text) {
    if (cpu_list_count(cpus) == 0)
        return;
    buffer_puts(text, cpu_list_count(cpus) == 1 ? "not counting on CPU " : "not counting on CPUs ");
    cpu_list_format(cpus, text);
    buffer_printf(text, ": %s", what);
}

static bool note_layout(Setup *setup, const Layout *layout, Buffer *text) {
    bool complete = true;
    LIST_EACH(wanted, layout->events) {
        describe_event(setup, wanted, text);
        complete &= add_notice(setup, text);
    }
    LIST_EACH(group, layout->groups) {
        if (group->crowded_out && group->pinned && group->exclusive)
            buffer_printf(
                text,
                "the group %s has no room, as it is pinned and exclusive and the counters have another pinned "
                "user, such as the NMI watchdog; drop one of the two settings, or see 'pmctl doctor'",
                group->name);
        else if (group->expected_coverage == 0)
            buffer_printf(text,
                          "the group %s has no room and will starve: it is too large, or pinned users such as the NMI "
                          "watchdog hold the counters; make it smaller, or see 'pmctl doctor'",
                          group->name);
        complete &= add_notice(setup, text);
    }
    LIST_EACH(metric, layout->metrics) {
        if (metric->unavailable && (metric->split || (!metric->formula && setup->machine.has_core_pmu)))
            buffer_printf(text, "no value for %s: %s", metric->name, metric->unavailable);
        else if (!metric->unavailable && metric->split && metric->groups.count == 0)
            buffer_printf(text, "%s is a ratio of estimates, as its events do not fit on the free counters together",
                          metric->name);
        complete &= add_notice(setup, text);
    }
    return complete;
}

static void name_unattributed(const Setup *setup, Buffer *text) {
    LIST_EACH(wanted, setup->whole_machine.events) {
        bool could_be = wanted->series && wanted->scope == SCOPE_CPU && !wanted->event.snapshot &&
                        !event_is_top_down(&wanted->event);
        if (could_be && !layout_event(&setup->per_cgroup, wanted->event.name))
            buffer_printf(text, "%s%s", text->length ? ", " : "not attributing ", wanted->event.name);
    }
    if (text->length > 0)
        buffer_printf(text, ": a context switch reads at most %d counters, those of [cgroups] events first",
                      BPF_MAX_SLOTS);
}

static void describe_attribution(const Setup *setup, Buffer *text) {
    const Attribution *attribution = &setup->attribution;
    AttributionMode wanted = setup->config.attribution.mode;
    bool has_cgroups = setup->config.cgroups.patterns.count > 0;
    if (attribution->mode == ATTRIBUTION_BPF)
        name_unattributed(setup, text);
    else if (attribution->mode == ATTRIBUTION_PERF && wanted == ATTRIBUTION_AUTO)
        buffer_printf(text, "counting only the cgroups of [cgroups], on counters of their own, and no processes: %s",
                      attribution->reason);
    else if (wanted == ATTRIBUTION_AUTO)
        buffer_printf(text, "not counting per cgroup or process: %s; [cgroups] match counts cgroups without BPF",
                      attribution->reason);
    else if (wanted == ATTRIBUTION_PERF && !has_cgroups)
        buffer_puts(text, "not counting per cgroup: [attribution] has mode = perf, and [cgroups] no match");
    else if (wanted == ATTRIBUTION_OFF && has_cgroups)
        buffer_puts(text, "not counting per cgroup: [cgroups] has a match, but [attribution] has mode = off");
}

static int stop_at_match(const char *path, UNUSED uint64_t inode, void *patterns) {
    CLEANUP(arena_done) Arena arena = {0};
    CgroupNames names;
    if (cgroup_names_make(&arena, path, &names) < 0)
        return -ENOMEM;
    return cgroup_is_matched(patterns, path, &names) ? -EEXIST : 0;
}

static bool matches_nothing(const char *root, StringList patterns) {
    return cgroup_tree_walk(root, cgroup_globs_for(&patterns), stop_at_match, &patterns) == 0;
}

static bool note_cgroup_root(Setup *setup, Buffer *text) {
    const char *root = setup->cgroup_root.path;
    if (!root)
        return true;
    if (cgroup_root_is_private(root))
        buffer_printf(
            text,
            "%s is the root of a private cgroup namespace, so the host's cgroups have no names here; mount the "
            "host's /sys/fs/cgroup, and set [cgroups] root to it",
            root);
    bool complete = add_notice(setup, text);
    /* A host may well have no containers. */
    LIST_EACH(pattern, setup->config.cgroups.patterns) {
        bool is_alone = setup->config.cgroups.patterns.count == 1;
        if ((pattern[0] == '/' || is_alone) && glob_depth(pattern) <= CGROUP_MAX_DEPTH &&
            matches_nothing(root, (StringList){&pattern, 1}))
            buffer_printf(text, "'%s' of [cgroups] matched no cgroup in %s when the configuration was read", pattern,
                          root);
        complete &= add_notice(setup, text);
    }
    return complete;
}

int plan_notices(Setup *setup, Error *error) {
    CLEANUP(buffer_done) Buffer text = {0};
    bool complete = note_layout(setup, &setup->whole_machine, &text);
    complete &= note_layout(setup, &setup->exported, &text);
    complete &= note_deep_globs(setup, &text);
    if (setup->machine.guests_left_out && setup->machine.has_core_pmu)
        buffer_puts(&text, setup->machine.guests_left_out);
    complete &= add_notice(setup, &text);
    if (setup->cgroup_root.problem)
        buffer_printf(&text, "not counting per cgroup: %s", setup->cgroup_root.problem);
    complete &= add_notice(setup, &text);
    if (setup->whole_machine.events.count == 0 && setup->per_cgroup.events.count == 0)
        buffer_puts(&text, "the configuration names no event to count");
    describe_sharing(&setup->whole_machine, &text);
    complete &= add_notice(setup, &text);
    describe_cgroup_cost(&setup->whole_machine, &text);
    complete &= add_notice(setup, &text);
    describe_cpus(&setup->cpus.skipped,
                  "isolated or nohz_full, and reads would interrupt; name them in cpus to count them", &text);
    complete &= add_notice(setup, &text);

    CpuList offline = {0};
    if (setup->config.cpus.list)
        CPU_LIST_FOREACH(cpu, setup->config.cpus.list)
            if (!cpu_list_has(&setup->cpus.online, cpu))
                cpu_list_add(&offline, cpu);
    describe_cpus(&offline, "not online at the start; each is counted once it is", &text);
    complete &= add_notice(setup, &text);
    describe_attribution(setup, &text);
    complete &= add_notice(setup, &text);
    complete &= note_cgroup_root(setup, &text);
    return complete ? 0 : error_no_memory(error);
}
