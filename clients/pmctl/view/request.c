#include "clients/pmctl/view/request.h"

#include <fnmatch.h>

#include "clients/pmctl/text/time-parse.h"
#include "common/base/suggest.h"
#include "common/base/text.h"
#include "common/events/catalog.h"
#include "common/events/event-generic.h"
#include "common/linux/cpu-list.h"

/* How far --at reaches to each side. A burst stands out only beside enough of the usual. */
static const int64_t AT_REACH_US = 5 * US_PER_MINUTE;

static int check_time_options(const Invocation *call, Error *error) {
    static const char *const names[] = {"since", "until", "at"};
    for (size_t i = 0; i < ELEMENTS(names); i++) {
        const char *text = option_text(call, names[i]);
        if (text && check_time_spelling(text, error) < 0)
            return error_context(error, ERROR_USAGE, "--%s", names[i]);
    }
    return 0;
}

int read_row_options(const Invocation *call, FrameQuery *query, Error *error) {
    query->cgroup = option_text(call, "cgroup");
    query->rank_by = option_text(call, "sort");
    if (query->cgroup && !query->cgroup[0])
        return usage_error(error, "--cgroup needs a path or a name, such as /system.slice or api.service");
    return option_count(call, "top", 1, UINT32_MAX, &query->top, error);
}

/* What can be judged with no daemon. */
static int read_options(FrameQuery *query, const Invocation *call, Rollup by, Error *error) {
    CpuList cpus;
    query->cpus = option_text(call, "cpus");
    if (query->cpus && cpu_list_parse(query->cpus, &cpus, error) < 0)
        return error_context(error, ERROR_USAGE, "--cpus");

    int r = read_row_options(call, query, error);
    bool picks_rows = query->cgroup || query->top > 0;
    int chosen = query->cpus ? ROLLUP_CPU : (int)by;
    if (picks_rows)
        chosen = ROLLUP_CGROUP;
    if (r >= 0)
        r = option_choice(call, "by", ROLLUP_NAMES, &chosen, error);
    if (r >= 0)
        r = check_time_options(call, error);
    query->by = (Rollup)chosen;
    return r;
}

static int check_rollup(const FrameQuery *query, Error *error) {
    const char *by = ROLLUP_NAMES[query->by];
    if (query->cpus && rollup_is_attributed(query->by))
        return usage_error(error, "--cpus does not go with --by %s: a %s's counts are summed over all CPUs", by, by);
    if ((query->cgroup || query->top > 0) && !rollup_is_attributed(query->by))
        return usage_error(error, "--cgroup and --top go with --by cgroup, pod or process, not %s", by);
    return 0;
}

static int check_cpus(const Request *request, Error *error) {
    CpuList cpus;
    if (request->query.cpus && parse_counted_cpus(&request->status, request->query.cpus, &cpus, error) < 0)
        return error_context(error, ERROR_USAGE, "--cpus");
    return 0;
}

/* Whether it is one of perf's or the shipped tables' names, and so no slip of the finger. */
static bool is_well_known(const char *name) {
    CLEANUP(arena_done) Arena arena = {0};
    Catalog catalog;
    if (generic_event_find(name, &(Encoding){0}))
        return true;
    return catalog_load(&arena, &access_direct, NULL, &catalog, &(Error){""}) >= 0 &&
           (catalog_event(&catalog, name) || catalog_metric(&catalog, name) || catalog_profile(&catalog, name));
}

static int refuse_name(const DaemonStatus *status, Rollup by, const char *name, Error *error) {
    int known = series_find(&status->series, name);
    for (size_t i = 0; known < 0 && i < status->series.count; i++)
        if (fnmatch(name, status->series.items[i].name, FNM_CASEFOLD) == 0)
            known = (int)i;
    if (known >= 0)
        name = status->series.items[known].name;
    if (known >= 0 && rollup_is_attributed(by))
        return usage_error(error, "%s is not counted per %s: see 'events' under [cgroups] in pmud.conf", name,
                           ROLLUP_NAMES[by]);
    if (known >= 0 && status->series.items[known].scope == SCOPE_CGROUP)
        return usage_error(error, "%s is counted per cgroup only: use --by cgroup", name);
    if (known >= 0)
        return usage_error(error, "%s is counted outside the cores: use --by socket or --by machine", name);

    Suggestion suggestion = {.typed = name};
    LIST_EACH(series, status->series)
        suggestion_offer(&suggestion, series.name);
    const char *phrase = suggestion_phrase(&suggestion);
    if (phrase[0] && !is_well_known(name))
        return usage_error(error, "pmud does not count '%s'%s", name, phrase);
    if (strpbrk(name, "*?["))
        return usage_error(error, "pmud does not count '%s': 'pmctl status' lists what it counts", name);
    return usage_error(error,
                       "pmud does not count '%s': 'pmctl status' lists what it counts. To count it for a while, run "
                       "'sudo pmctl add %s'; for good, see 'events' in pmud.conf(5)",
                       name, name);
}

int select_or_refuse(const DaemonStatus *status, Rollup by, const char *names, Arena *arena, SeriesList *ret,
                     Error *error) {
    const char *unmatched;
    if (select_named(status, by, names, arena, ret, &unmatched) < 0)
        return error_no_memory(error);
    if (unmatched)
        return refuse_name(status, by, unmatched, error);
    return ret->count == 0 ? usage_error(error, "--events names no event") : 0;
}

static int choose_named(Request *request, const char *names, Arena *arena, Error *error) {
    SeriesList *series = &request->query.series;
    int r = select_or_refuse(&request->status, request->query.by, names, arena, series, error);
    if (r < 0)
        return r;
    size_t kept = 0;
    for (size_t i = 0; i < series->count; i++) {
        SeriesInfo one = series->items[i];
        if (one.available)
            series->items[kept++] = one;
        else if (kept > 0 || i + 1 < series->count)
            print_notice("%s is %s: %s", one.name, one.state, one.reason);
        else
            return error_set(error, ENODATA, "%s is %s: %s", one.name, one.state, one.reason);
    }
    series->count = kept;
    return 0;
}

static int connect_checked(Request *request, const Invocation *call, Rollup by, bool has_one_rollup, Error *error) {
    int r = read_options(&request->query, call, by, error);
    if (r >= 0 && has_one_rollup)
        r = check_rollup(&request->query, error);
    if (r >= 0)
        r = daemon_status_fetch(&request->status, &request->connection, call->socket, error);
    if (r >= 0 && option_given(call, "events") && daemon_status_add_past(&request->status, request->looks_back) < 0)
        return error_no_memory(error);
    return r < 0 ? r : check_cpus(request, error);
}

int check_event_names(const DaemonStatus *status, const Invocation *call, Error *error) {
    const char *names = option_text(call, "events");
    SeriesList found;
    return names ? select_or_refuse(status, ROLLUP_ANY, names, call->arena, &found, error) : 0;
}

int request_open_for_all(Request *request, const Invocation *call, Error *error) {
    int r = connect_checked(request, call, ROLLUP_CPU, false, error);
    return r < 0 ? r : check_event_names(&request->status, call, error);
}

int request_open(Request *request, const Invocation *call, Rollup by, bool with_metrics, Error *error) {
    FrameQuery *query = &request->query;
    int r = connect_checked(request, call, by, true, error);
    if (r < 0)
        return r;
    /* The past may have been counted under other settings. */
    int unattributed = check_attribution(&request->status, query->by, error);
    if (unattributed < 0 && !request->looks_back)
        return unattributed;

    if (select_all(&request->status, query->by, with_metrics, call->arena, &query->series) < 0)
        return error_no_memory(error);
    const char *names = option_text(call, "events");
    if (query->series.count == 0 && (!names || rollup_is_attributed(query->by)))
        return explain_empty_selection(&request->status, query->by, error);
    if (unattributed < 0)
        print_notice("%s", error->message);
    return names ? choose_named(request, names, call->arena, error) : 0;
}

static int read_range_at(const DaemonStatus *status, const Invocation *call, int64_t *ret_start_us, int64_t *ret_end_us,
                         Error *error) {
    int64_t at_us;
    int r = options_refuse(call, (const char *[]){"since", "until", NULL}, "--at", error);
    if (r < 0)
        return r;
    if (parse_time(option_text(call, "at"), status->now_us, &at_us, error) < 0)
        return error_context(error, ERROR_USAGE, "--at");
    if (at_us > status->now_us)
        return usage_error(error, "--at (%s) is still to come", format_moment(at_us).text);
    if (at_us < status->oldest_us)
        return error_set(error, ENODATA, "the history begins at %s, after --at (%s)",
                         format_moment(status->oldest_us).text, format_moment(at_us).text);
    *ret_start_us = at_us - AT_REACH_US;
    *ret_end_us = at_us + AT_REACH_US;
    return 0;
}

/* An end that is not given stays as it is. */
static int read_range_between(const DaemonStatus *status, const Invocation *call, int64_t *start_us, int64_t *end_us,
                              Error *error) {
    const char *since = option_text(call, "since"), *until = option_text(call, "until");
    if (since && parse_time(since, status->now_us, start_us, error) < 0)
        return error_context(error, ERROR_USAGE, "--since");
    if (until && parse_end_time(until, status->now_us, *start_us, end_us, error) < 0)
        return error_context(error, ERROR_USAGE, "--until");
    if (since && *start_us >= status->now_us)
        return usage_error(error, "--since (%s) is not before now (%s)", format_moment(*start_us).text,
                           format_moment(status->now_us).text);
    if (*start_us >= *end_us)
        return usage_error(error, "--since (%s) is not before --until (%s)", format_moment(*start_us).text,
                           format_moment(*end_us).text);
    if (until && *end_us <= status->oldest_us)
        return error_set(error, ENODATA, "the history begins at %s, after --until (%s)",
                         format_moment(status->oldest_us).text, format_moment(*end_us).text);
    return 0;
}

int request_range(Request *request, const Invocation *call, Error *error) {
    const DaemonStatus *status = &request->status;
    int64_t start_us = INT64_MIN, end_us = status->now_us;
    int r = option_given(call, "at") ? read_range_at(status, call, &start_us, &end_us, error)
                                     : read_range_between(status, call, &start_us, &end_us, error);
    if (r < 0)
        return r;
    request->query.end_us = MIN(end_us, status->now_us);
    request->query.start_us = MIN(MAX(start_us, status->oldest_us), request->query.end_us - 1);
    return 0;
}

int retry_across_reloads(int (*run)(const Invocation *call, Error *error), const Invocation *call, Error *error) {
    int r = -ERROR_RELOADED;
    for (int tries = 0; r == -ERROR_RELOADED && tries < 3; tries++)
        r = run(call, error);
    return r;
}

int request_ranking(const Request *request, const Invocation *call, int *ret, Error *error) {
    const char *name = option_text(call, "sort");
    *ret = name ? series_find(&request->query.series, name) : -1;
    if (!name || *ret >= 0)
        return 0;
    Suggestion suggestion = {.typed = name};
    LIST_EACH(series, request->query.series)
        suggestion_offer(&suggestion, series.name);
    return usage_error(error, "--sort: '%s' is not among what is shown%s", name, suggestion_phrase(&suggestion));
}

void request_done(Request *request) {
    connection_close(&request->connection);
    daemon_status_done(&request->status);
}
