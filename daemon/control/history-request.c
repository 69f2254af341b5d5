#include "daemon/control/history-request.h"

#include <limits.h>

#include "common/base/suggest.h"
#include "common/base/text.h"
#include "common/linux/os.h"

#define BAD_REQUEST "io.pmud.BadRequest"

static int parse_rollup(Call *call, QueryRequest *query) {
    const char *name = "cpu";
    int r = call_string(call, "by", &name);
    while (query->rollup < ROLLUP_ANY && !text_equal(name, ROLLUP_NAMES[query->rollup]))
        query->rollup++;
    if (r < 0 || query->rollup == ROLLUP_ANY)
        return call_fail_about(call, "org.varlink.service.InvalidParameter", "parameter", "by");
    return 0;
}

static bool has_attributed(const Store *store) {
    LIST_EACH(measure, store->measures.list)
        if (measure.scope == SCOPE_CGROUP && measure.until_ns > 0)
            return true;
    return false;
}

/* What was attributed before a reload can still be asked for. */
static int check_attributed(Call *call, const Store *store, const Setup *setup, Rollup rollup) {
    if (!setup)
        return has_attributed(store) ? 0
                                     : call_fail(call, BAD_REQUEST, "no cgroups were counted where this file was made");
    if (setup->attribution.mode == ATTRIBUTION_OFF && !has_attributed(store))
        return call_fail(call, BAD_REQUEST, "no cgroups are counted: %s; see [attribution] and [cgroups] in %s",
                         setup->attribution.reason, setup->config.path);
    if (rollup != ROLLUP_PROCESS && setup->cgroup_root.problem)
        return call_fail(call, BAD_REQUEST, "no cgroups are counted: %s", setup->cgroup_root.problem);
    return 0;
}

static int parse_text(Call *call, const char *name, Arena *arena, const char **ret) {
    int r = call_string(call, name, ret);
    if (r < 0 || !*ret)
        return r;
    if (strlen(*ret) >= PATH_MAX)
        return call_fail_about(call, "org.varlink.service.InvalidParameter", "parameter", name);
    *ret = arena_strdup(arena, *ret);
    return *ret ? 0 : -ENOMEM;
}

static int parse_shown(Call *call, const Store *store, const Status *status, HistoryRequest *request) {
    QueryRequest *query = &request->query;
    const json_t *top = call_parameter(call, "top");
    if (top && json_integer_value(top) <= 0)
        return call_fail_about(call, "org.varlink.service.InvalidParameter", "parameter", "top");
    query->top = (size_t)json_integer_value(top);
    int r = parse_text(call, "cgroup", &request->arena, &query->cgroup);
    if (r >= 0)
        r = parse_text(call, "rank_by", &request->arena, &query->rank_by);
    if (r < 0)
        return r;
    if (rollup_is_attributed(query->rollup))
        return check_attributed(call, store, status->setup, query->rollup);
    if (top || query->cgroup || query->rank_by)
        return call_fail(call, BAD_REQUEST, "cgroup, top and rank_by go only with by = cgroup, pod or process");
    return 0;
}

static int parse_cpus(Call *call, const Store *store, HistoryRequest *request) {
    CpuList *list = ARENA_NEW(&request->arena, CpuList);
    int r = list ? call_cpus(call, "cpus", list) : -ENOMEM;
    if (r <= 0)
        return r;
    request->query.only = list;
    if (rollup_is_attributed(request->query.rollup))
        return call_fail(call, BAD_REQUEST, "a cgroup's counts are kept only as sums over all CPUs");
    for (size_t i = 0; i < store->cpus.count; i++)
        if (cpu_list_has(list, store->cpus.items[i].place.cpu))
            return 0;
    return call_fail(call, BAD_REQUEST, "none of those CPUs is counted");
}

static int refuse_name(Call *call, const Store *store, const char *name, bool for_cgroups) {
    Suggestion suggestion = {.typed = name};
    LIST_EACH(other, store->measures.list)
        if ((other.scope == SCOPE_CGROUP) == for_cgroups)
            suggestion_offer(&suggestion, other.name);
    const char *phrase = suggestion_phrase(&suggestion);
    return call_fail(call, "io.pmud.NoSuchEvent", "pmud does not count '%.200s'%s%s", name,
                     for_cgroups ? " per cgroup" : "", phrase[0] ? phrase : "; 'pmctl status' lists what it does");
}

static int check_name(Call *call, const Store *store, Rollup rollup, const char *name) {
    const Measure *measure = measures_find(&store->measures, name, rollup_is_attributed(rollup));
    if (!measure)
        return refuse_name(call, store, name, rollup_is_attributed(rollup));
    if (!scope_fits_rollup(measure->scope, rollup))
        return call_fail(call, BAD_REQUEST,
                         "%s is counted outside the cores, so it has values by socket or machine only", name);
    return 0;
}

static int parse_names(Call *call, const Store *store, HistoryRequest *request) {
    const json_t *names = call_parameter(call, "events");
    if (names && !json_is_array(names))
        return call_fail_about(call, "org.varlink.service.InvalidParameter", "parameter", "events");
    if (json_array_size(names) > MAX_EVENTS + MAX_METRICS)
        return call_fail(call, BAD_REQUEST, "there are more than the limit of %d names", MAX_EVENTS + MAX_METRICS);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (!name)
            return call_fail_about(call, "org.varlink.service.InvalidParameter", "parameter", "events");
        int r = check_name(call, store, request->query.rollup, name);
        if (r < 0)
            return r;
        if (!(name = arena_strdup(&request->arena, name)) || !LIST_APPEND(&request->arena, request->query.names, name))
            return -ENOMEM;
    }
    return 0;
}

static int check_rank_by(Call *call, const Store *store, const QueryRequest *query) {
    if (query->names.count > 0 && !string_list_contains(&query->names, query->rank_by))
        return call_fail(call, BAD_REQUEST, "rank_by must be one of the events");
    return check_name(call, store, query->rollup, query->rank_by);
}

/* The start of the step that holds `time_ns`, so that the first slice is a whole one. */
static uint64_t step_start(const Timeline *timeline, uint64_t time_ns, uint64_t step_ns) {
    uint64_t next_ns = step_ns > 0 ? timeline_next_step(timeline, time_ns, step_ns) : time_ns;
    return next_ns - MIN(step_ns, next_ns);
}

static Span range_of_watch(const Timeline *timeline, const Status *status, const uint64_t *from_ns, uint64_t step_ns) {
    uint64_t start_ns = step_start(timeline, from_ns ? *from_ns : timeline->end_ns, step_ns);
    /* The daemon's very first step is not a whole one. */
    if (!from_ns && start_ns < status->started_ns)
        start_ns += step_ns;
    return (Span){start_ns, TIME_NEVER};
}

static int parse_range(Call *call, const Timeline *timeline, const Status *status, QueryRequest *query) {
    uint64_t since_ns = 0;
    int64_t start_ns = 0, end_ns = 0;
    int has_since = call_microseconds(call, "since_us", &since_ns);
    int has_start = call_wall_time(call, "start_us", &start_ns);
    int has_end = call_wall_time(call, "end_us", &end_ns);
    if (has_since < 0 || has_start < 0 || has_end < 0 || call_microseconds(call, "step_us", &query->step_ns) < 0)
        return -EINVAL;
    if (has_since && has_start)
        return call_fail(call, BAD_REQUEST, "give since_us or start_us, not both");

    query->range = (Span){0, timeline->end_ns};
    if (has_since)
        query->range.start_ns =
            status->setup ? os_now_ns() - since_ns : timeline->end_ns - MIN(since_ns, timeline->end_ns);
    if (has_start)
        query->range.start_ns = timeline_time_of(timeline, start_ns);
    if (has_end)
        query->range.end_ns = MIN(timeline_time_of(timeline, end_ns), timeline->end_ns);
    if (query->is_live)
        query->range = range_of_watch(timeline, status, has_since ? &query->range.start_ns : NULL, query->step_ns);
    return 0;
}

int history_request_parse(Call *call, const Store *store, const Status *status, bool is_watch,
                          HistoryRequest *request) {
    static const char *const of_watch[] = {"events", "metrics", "by",  "cpus",    "since_us", "step_us",
                                           "peaks",  "cgroup",  "top", "rank_by", NULL};
    static const char *const of_history[] = {"events",   "metrics", "by",     "cpus", "since_us", "step_us", "peaks",
                                             "start_us", "end_us",  "cgroup", "top",  "rank_by",  NULL};
    QueryRequest *query = &request->query;
    query->is_live = is_watch;
    int r = call_check_names(call, is_watch ? of_watch : of_history);
    if (r >= 0)
        r = call_boolean(call, "metrics", &query->with_metrics);
    if (r >= 0)
        r = call_boolean(call, "peaks", &request->with_peaks);
    query->with_ranges = request->with_peaks;
    if (r >= 0)
        r = parse_rollup(call, query);
    if (r >= 0)
        r = parse_shown(call, store, status, request);
    if (r >= 0)
        r = parse_cpus(call, store, request);
    if (r >= 0)
        r = parse_names(call, store, request);
    if (r >= 0 && query->rank_by)
        r = check_rank_by(call, store, query);
    return r < 0 ? r : parse_range(call, &store->timeline, status, query);
}
