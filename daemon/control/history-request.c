#include "common/base/suggest.h"
#include "common/base/text.h"
#include "common/linux/os.h"
#include "daemon/control/stream.h"

#define BAD_REQUEST "io.pmud.BadRequest"

const Layout *query_layout(const Query *query, const Sampler *sampler) {
    return query->rollup == ROLLUP_CGROUP ? &sampler->setup->per_cgroup : &sampler->setup->whole_machine;
}

static int parse_rollup(Call *call, const Sampler *sampler, Query *query) {
    const char *name = "cpu";
    int r = call_string(call, "by", &name);
    while (query->rollup < ROLLUP_ANY && !text_equal(name, ROLLUP_NAMES[query->rollup]))
        query->rollup++;
    if (r < 0 || query->rollup == ROLLUP_ANY)
        return call_fail_about(call, "org.varlink.service.InvalidParameter", "parameter", "by");
    if (query->rollup != ROLLUP_CGROUP)
        return 0;
    if (sampler->setup->config.cgroups.patterns.count == 0)
        return call_fail(call, BAD_REQUEST, "no cgroups are counted; set match in the [cgroups] section of %s",
                         sampler->setup->config.path);
    const char *problem = sampler->setup->cgroup_root.problem;
    return problem ? call_fail(call, BAD_REQUEST, "no cgroups are counted: %s", problem) : 0;
}

static int parse_cpus(Call *call, const Sampler *sampler, Query *query) {
    CpuList *list = ARENA_NEW(&query->arena, CpuList);
    int r = list ? call_cpus(call, "cpus", list) : -ENOMEM;
    if (r <= 0)
        return r;
    query->only = list;
    if (query->rollup == ROLLUP_CGROUP)
        return call_fail(call, BAD_REQUEST, "a cgroup's counts are kept only as sums over all CPUs");
    for (size_t i = 0; i < sampler->sites.cpus.count; i++)
        if (cpu_list_has(list, sampler->sites.cpus.items[i].place.cpu))
            return 0;
    return call_fail(call, BAD_REQUEST, "none of those CPUs is counted");
}

static int check_name(Call *call, const Query *query, const Layout *layout, const char *name) {
    const WantedEvent *wanted = layout_event(layout, name);
    const PlannedMetric *metric = layout_metric(layout, name);
    if (!wanted && !metric) {
        Suggestion suggestion = {.typed = name};
        LIST_EACH(other, layout->events)
            suggestion_offer(&suggestion, other->event.name);
        LIST_EACH(other, layout->metrics)
            suggestion_offer(&suggestion, other->name);
        const char *phrase = suggestion_phrase(&suggestion);
        return call_fail(call, "io.pmud.NoSuchEvent", "pmud does not count '%.200s'%s%s", name,
                         layout->for_cgroups ? " per cgroup" : "",
                         phrase[0] ? phrase : "; 'pmctl status' lists what it does");
    }
    if ((wanted ? wanted->scope : metric->scope) == SCOPE_UNCORE && query->rollup != ROLLUP_SOCKET &&
        query->rollup != ROLLUP_MACHINE)
        return call_fail(call, BAD_REQUEST,
                         "%s is counted outside the cores, so it has values by socket or machine only", name);
    return 0;
}

static int parse_names(Call *call, const Sampler *sampler, Query *query) {
    const json_t *names = call_parameter(call, "events");
    if (json_array_size(names) > MAX_EVENTS + MAX_METRICS)
        return call_fail(call, BAD_REQUEST, "there are more than the limit of %d names", MAX_EVENTS + MAX_METRICS);
    bool well_typed = !names || json_is_array(names);
    for (size_t i = 0; well_typed && i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        well_typed = name != NULL;
        int r = name ? check_name(call, query, query_layout(query, sampler), name) : 0;
        if (r < 0)
            return r;
        if (name && (!(name = arena_strdup(&query->arena, name)) || !LIST_APPEND(&query->arena, query->names, name)))
            return -ENOMEM;
    }
    return well_typed ? 0 : call_fail_about(call, "org.varlink.service.InvalidParameter", "parameter", "events");
}

static uint64_t from_wall_clock(uint64_t wall_ns) {
    int64_t ns = (int64_t)wall_ns - (int64_t)(os_wall_ns() - os_now_ns());
    return ns > 0 ? (uint64_t)ns : 0;
}

/* The start of the step that holds `time_ns`, so that the first slice is a whole one. */
static uint64_t step_start(const Timeline *timeline, uint64_t time_ns, uint64_t step_ns) {
    uint64_t next_ns = step_ns > 0 ? timeline_next_step(timeline, time_ns, step_ns) : time_ns;
    return next_ns - MIN(step_ns, next_ns);
}

static int parse_range(Call *call, const Sampler *sampler, Query *query) {
    uint64_t since_ns = 0, start_ns = 0, end_ns = 0, now_ns = os_now_ns();
    int has_since = call_microseconds(call, "since_us", &since_ns);
    int has_start = call_microseconds(call, "start_us", &start_ns),
        has_end = call_microseconds(call, "end_us", &end_ns);
    if (has_since < 0 || has_start < 0 || has_end < 0 || call_microseconds(call, "step_us", &query->step_ns) < 0)
        return -EINVAL;
    if (has_since && has_start)
        return call_fail(call, BAD_REQUEST, "give since_us or start_us, not both");

    const Timeline *timeline = &sampler->timeline;
    query->from_ns = has_start ? from_wall_clock(start_ns) : has_since ? now_ns - MIN(since_ns, now_ns) : 0;
    query->until_ns = MIN(has_end ? from_wall_clock(end_ns) : UINT64_MAX, timeline->end_ns);
    if (query->is_watch && has_since)
        query->from_ns = step_start(timeline, query->from_ns, query->step_ns);
    else if (query->is_watch)
        query->from_ns = MAX(step_start(timeline, timeline->end_ns, query->step_ns), 1);
    /* The daemon's very first step is not a whole one. */
    if (query->is_watch && !has_since && query->from_ns < sampler->started_ns)
        query->from_ns += query->step_ns;
    return 0;
}

int query_parse(Call *call, const Sampler *sampler, bool is_watch, Query *query) {
    static const char *const names[] = {"start_us", "end_us",   "events",  "metrics", "by",
                                        "cpus",     "since_us", "step_us", "peaks",   NULL};
    query->is_watch = is_watch;
    int r = call_check_names(call, is_watch ? names + 2 : names);
    if (r >= 0)
        r = call_boolean(call, "metrics", &query->with_metrics);
    if (r >= 0)
        r = call_boolean(call, "peaks", &query->with_peaks);
    if (r >= 0)
        r = parse_rollup(call, sampler, query);
    if (r >= 0)
        r = parse_cpus(call, sampler, query);
    if (r >= 0)
        r = parse_names(call, sampler, query);
    return r < 0 ? r : parse_range(call, sampler, query);
}
