#include "clients/pmctl/model/selection.h"

#include <fnmatch.h>

#include "clients/pmctl/model/fields.h"
#include "common/base/text.h"
#include "common/protocol/rules.h"

const char *const ROLLUP_HEADINGS[] = {"CPU", "CORE", "L3", "SOCKET", "NODE", "CPU", "CGROUP", "POD", "PROCESS", NULL};

/* Series are shown in this order, as a narrow screen drops the last: the leading names, the other metrics, the two
 * counts that say little but as a metric's divisor, and then the other events. */
static const char *const LEADING_NAMES[] = {"ipc", "l3-misses", "dtlb-walks"};

enum {
    PLACE_METRIC = ELEMENTS(LEADING_NAMES),
    PLACE_INSTRUCTIONS,
    PLACE_CYCLES,
    PLACE_HARDWARE,
    PLACE_SOFTWARE,
    PLACE_COUNT,
};

static size_t place_of(const SeriesInfo *series) {
    for (size_t i = 0; i < ELEMENTS(LEADING_NAMES); i++)
        if (text_equal(series->name, LEADING_NAMES[i]))
            return i;
    if (series->formula)
        return PLACE_METRIC;
    if (text_equal(series->name, "instructions"))
        return PLACE_INSTRUCTIONS;
    if (text_equal(series->name, "cycles"))
        return PLACE_CYCLES;
    return series->hardware ? PLACE_HARDWARE : PLACE_SOFTWARE;
}

int series_find(const SeriesList *list, const char *name) {
    for (size_t i = 0; i < list->count; i++)
        if (text_equal(list->items[i].name, name))
            return (int)i;
    return -1;
}

size_t series_default_ranking(const SeriesList *list) {
    for (size_t i = 0; i < list->count; i++)
        if (series_is_rate(&list->items[i]))
            return i;
    return 0;
}

static bool add_once(Arena *arena, SeriesList *list, const SeriesInfo *series) {
    return series_find(list, series->name) >= 0 || LIST_APPEND(arena, *list, *series);
}

int select_all(const DaemonStatus *status, Rollup by, bool with_metrics, Arena *arena, SeriesList *ret) {
    SeriesList chosen = {0};
    for (size_t place = 0; place < PLACE_COUNT; place++) {
        LIST_EACH(series, status->series) {
            bool wanted = series.available && scope_fits_rollup(series.scope, by) && (with_metrics || !series.formula);
            if (wanted && place_of(&series) == place && !add_once(arena, &chosen, &series))
                return -ENOMEM;
        }
    }
    *ret = chosen;
    return 0;
}

/* A name can hold commas, as cpu/event=0xd1,umask=0x20/ does, so the longest known one wins. */
static size_t first_name_length(const DaemonStatus *status, const char *names) {
    size_t length = strcspn(names, ",");
    LIST_EACH(series, status->series) {
        const char *rest = text_after(names, series.name);
        if (rest && (!*rest || *rest == ','))
            length = MAX(length, (size_t)(rest - names));
    }
    return length;
}

/* Takes the series that have values, or with `available` false those that have none. Returns how many, or -ENOMEM. */
static int add_matches_among(const DaemonStatus *status, Rollup by, const char *name, bool available, Arena *arena,
                             SeriesList *chosen) {
    bool exact = series_find(&status->series, name) >= 0;
    int matches = 0;
    LIST_EACH(series, status->series) {
        bool match = exact ? text_equal(name, series.name) : fnmatch(name, series.name, FNM_CASEFOLD) == 0;
        if (!match || !scope_fits_rollup(series.scope, by) || series.available != available)
            continue;
        if (!add_once(arena, chosen, &series))
            return -ENOMEM;
        matches++;
    }
    return matches;
}

/* Series with no values are taken only if nothing else matches, so that the user is told why they have none. */
static int add_matches(const DaemonStatus *status, Rollup by, const char *name, Arena *arena, SeriesList *chosen) {
    int matches = add_matches_among(status, by, name, true, arena, chosen);
    return matches != 0 ? matches : add_matches_among(status, by, name, false, arena, chosen);
}

int select_named(const DaemonStatus *status, Rollup by, const char *names, Arena *arena, SeriesList *ret,
                 const char **ret_unmatched) {
    *ret = (SeriesList){0};
    *ret_unmatched = NULL;
    for (names += strspn(names, ", "); *names; names += strspn(names, ", ")) {
        size_t length = first_name_length(status, names);
        const char *name = arena_strndup(arena, names, length);
        int matches = name ? add_matches(status, by, name, arena, ret) : -ENOMEM;
        if (matches < 0)
            return matches;
        if (matches == 0 && !*ret_unmatched)
            *ret_unmatched = name;
        names += length;
    }
    return 0;
}

int select_matching(const DaemonStatus *status, Rollup by, const char *names, Arena *arena, SeriesList *ret) {
    SeriesList chosen = {0};
    const char *unmatched;
    if (select_named(status, by, names, arena, &chosen, &unmatched) < 0)
        return -ENOMEM;
    *ret = (SeriesList){chosen.items, 0};
    LIST_EACH(series, chosen)
        if (series.available)
            ret->items[ret->count++] = series;
    return 0;
}

int parse_counted_cpus(const DaemonStatus *status, const char *text, CpuList *ret, Error *error) {
    CpuList asked, counted = {0};
    int r = cpu_list_parse(text, &asked, error);
    if (r < 0)
        return r;
    bool usable = cpu_list_count(&asked) == 0;
    LIST_EACH(place, status->cpus) {
        usable |= cpu_list_has(&asked, place.cpu);
        if (place.cpu >= 0 && place.cpu < CPU_LIMIT)
            cpu_list_add(&counted, place.cpu);
    }
    if (usable) {
        *ret = asked;
        return 0;
    }
    CLEANUP(buffer_done) Buffer list = {0};
    cpu_list_format(&counted, &list);
    return error_set(error, EINVAL, "pmud counts on none of %s, but on %s", text, buffer_text(&list));
}

int check_attribution(const DaemonStatus *status, Rollup by, Error *error) {
    if (!rollup_is_attributed(by))
        return 0;
    const json_t *attribution = json_object_get(status->reply, "attribution");
    const json_t *cgroups = json_object_get(status->reply, "cgroups");
    const char *mode = field_text(attribution, "mode"), *reason = field_text(attribution, "reason");
    const char *problem = attribution ? field_text(attribution, "cgroup_problem") : field_text(cgroups, "reason");
    if (!attribution && by != ROLLUP_CGROUP)
        return error_set(error, ENODATA, "this pmud is too old to count per %s", ROLLUP_NAMES[by]);
    if (!attribution && !json_is_object(cgroups))
        return error_set(error, ENODATA,
                         "counting per cgroup is off. To turn it on, add 'match = /system.slice/*.service' under "
                         "[cgroups] in /etc/pmud/pmud.conf and run 'sudo pmctl reload'");
    if (text_equal(mode, "off"))
        return error_set(error, ENODATA, "counting per %s is off, as %s. See [attribution] in pmud.conf(5)",
                         ROLLUP_NAMES[by], reason);
    if (by != ROLLUP_PROCESS && problem[0])
        return error_set(error, ENODATA, "nothing is counted per cgroup: %s", problem);
    if (by == ROLLUP_PROCESS && field_integer(attribution, "processes") == 0)
        return error_set(error, ENODATA, "counting per process is off, as %s",
                         text_equal(mode, "bpf") ? "[attribution] has processes = 0" : reason);
    return 0;
}

int explain_empty_selection(const DaemonStatus *status, Rollup by, Error *error) {
    int r = check_attribution(status, by, error);
    if (r < 0)
        return r;
    return error_set(error, ENODATA, "nothing is counted per %s: 'pmctl status' says why", ROLLUP_NAMES[by]);
}

const char *why_only_other(Rollup by, Gap gap) {
    if (gap == GAP_OVERHEAD)
        return "Telling them apart would have cost more than max_overhead at this time.";
    if (gap != GAP_NONE)
        return "This time was not measured in full.";
    if (by == ROLLUP_PROCESS)
        return "No process that matches was among the machine's busiest at this time.";
    if (by == ROLLUP_POD)
        return "No pod that matches ran at this time.";
    return "No cgroup that matches ran at this time. The root cgroup shows only by process.";
}
