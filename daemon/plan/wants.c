#include "daemon/plan/wants.h"

#include <assert.h>

#include "common/base/suggest.h"
#include "common/base/text.h"
#include "common/events/metric-text.h"

typedef struct Wants {
    const Resolver *resolver;
    Layout *layout;
    Error *error;
} Wants;

static int add_event(const Wants *wants, const char *spelling, const char *origin, WantedEvent **ret) {
    Layout *layout = wants->layout;
    Event event;
    int r = event_resolve(wants->resolver, spelling, &event, wants->error);
    if (r < 0)
        return error_context(wants->error, r == -ERROR_UNKNOWN_EVENT ? EINVAL : r, "%s", origin);

    WantedEvent *wanted = layout_event(layout, event.name);
    if (wanted && !event_same_meaning(&wanted->event, &event))
        return error_set(wants->error, EINVAL, "%s: the name '%s' already stands for another event, at %s", origin,
                         event.name, wanted->origin);
    if (layout->for_cgroups && event.kind == PMU_UNCORE && !event_missing_everywhere(&event))
        return error_set(wants->error, EINVAL, "%s: '%s' is counted outside the cores, so not per cgroup", origin,
                         spelling);
    if (!wanted) {
        if (layout->events.count == MAX_EVENTS)
            return error_set(wants->error, E2BIG, "%s: there are more than the limit of %d events", origin, MAX_EVENTS);
        wanted = ARENA_NEW(wants->resolver->arena, WantedEvent);
        if (!wanted || !LIST_APPEND(wants->resolver->arena, layout->events, wanted))
            return error_no_memory(wants->error);
        *wanted = (WantedEvent){.event = event, .origin = origin, .scope = layout_scope_of(layout, event.kind)};
    }
    *ret = wanted;
    return 0;
}

static bool has_group(const Layout *layout, const char *name) {
    LIST_EACH(group, layout->written)
        if (text_equal(group->name, name))
            return true;
    return false;
}

/* `settings` may lack a name. */
static int add_group(const Wants *wants, WrittenGroup settings, const EventListItem *items, size_t item_count) {
    Arena *arena = wants->resolver->arena;
    Layout *layout = wants->layout;
    if (layout->written.count == MAX_GROUPS)
        return error_set(wants->error, E2BIG, "%s: there are more than the limit of %d groups", settings.origin,
                         MAX_GROUPS);
    for (size_t number = 1; !settings.name || has_group(layout, settings.name); number++)
        if (!(settings.name = arena_printf(arena, "%sgroup%zu", layout->for_cgroups ? "cgroup-" : "", number)))
            return error_no_memory(wants->error);
    WrittenGroup *group = ARENA_NEW(arena, WrittenGroup);
    if (!group || !LIST_APPEND(arena, layout->written, group))
        return error_no_memory(wants->error);
    *group = settings;

    for (const EventListItem *item = items; item < items + item_count; item++) {
        group->pinned |= item->pinned;
        group->exclusive |= item->exclusive;
        LIST_EACH(spelling, item->spellings) {
            /* One place stays free for the `slots` event that top-down events need as their leader. */
            if (group->events.count == GROUP_MAX_EVENTS - 1)
                return error_set(wants->error, E2BIG, "%s: the group has more than the limit of %d events",
                                 item->origin, GROUP_MAX_EVENTS - 1);
            WantedEvent *wanted = NULL;
            int r = add_event(wants, spelling, item->origin, &wanted);
            if (r < 0)
                return r;
            assert(wanted);
            wanted->named = true;
            if (!LIST_APPEND(arena, group->events, wanted))
                return error_no_memory(wants->error);
        }
    }
    return 0;
}

/* `braced` picks the {groups} or the rest. */
static int add_list(const Wants *wants, const EventList *list, bool braced) {
    int r = 0;
    for (size_t i = 0; r >= 0 && i < list->count; i++) {
        const EventListItem *item = &list->items[i];
        WantedEvent *wanted = NULL;
        if (item->braced != braced)
            continue;
        r = braced ? add_group(wants, (WrittenGroup){.origin = item->origin}, item, 1)
                   : add_event(wants, item->spellings.items[0], item->origin, &wanted);
        if (wanted)
            wanted->named = wanted->ungrouped = true;
    }
    return r;
}

static bool share_written_group(const Layout *layout, const WantedEvents *events) {
    LIST_EACH(group, layout->written) {
        bool has_all = true;
        LIST_EACH(wanted, *events)
            has_all &= wanted_events_contain(&group->events, wanted);
        if (has_all)
            return true;
    }
    return false;
}

/* `meaning` gives the unit and summary that `definition`, which may be NULL, lacks. */
static int add_metric(const Wants *wants, const TableMetric *meaning, const TableMetric *definition) {
    Arena *arena = wants->resolver->arena;
    Layout *layout = wants->layout;
    if (layout_metric(layout, meaning->name))
        return 0;
    assert(layout->metrics.count < MAX_METRICS);
    PlannedMetric *metric = ARENA_NEW(arena, PlannedMetric);
    if (!metric || !LIST_APPEND(arena, layout->metrics, metric))
        return error_no_memory(wants->error);
    *metric = (PlannedMetric){.name = meaning->name,
                              .named = true,
                              .unit = metric_unit(meaning, definition),
                              .summary = metric_summary(meaning, definition),
                              .scope = layout->for_cgroups ? SCOPE_CGROUP : SCOPE_CPU};
    if (!definition) {
        metric->unavailable = catalog_metric_absence(wants->resolver->catalog, meaning->name, wants->resolver->machine);
        return 0;
    }

    metric->formula = &definition->formula;
    LIST_EACH(name, definition->formula.inputs) {
        WantedEvent *wanted = layout_event(layout, name);
        int r = wanted ? 0 : add_event(wants, name, definition->origin, &wanted);
        if (r < 0)
            return r;
        if (!LIST_APPEND(arena, metric->inputs, wanted))
            return error_no_memory(wants->error);
        if (wanted->scope == SCOPE_UNCORE && !layout->for_cgroups)
            metric->scope = SCOPE_UNCORE;
    }
    if (!share_written_group(layout, &metric->inputs))
        LIST_EACH(wanted, metric->inputs)
            wanted->ungrouped = true;
    if (layout_event(layout, metric->name))
        return error_set(wants->error, EINVAL, "%s: the metric '%s' has the name of an event", definition->origin,
                         metric->name);
    return 0;
}

static int add_named_metric(const Wants *wants, const char *name, const char *origin) {
    const Catalog *catalog = wants->resolver->catalog;
    if (layout_metric(wants->layout, name))
        return 0;
    const TableMetric *meaning = catalog_metric(catalog, name);
    if (!meaning) {
        Suggestion suggestion = {.typed = name};
        LIST_EACH(metric, catalog->metrics)
            suggestion_offer(&suggestion, metric->name);
        return error_set(wants->error, EINVAL, "%s: unknown metric '%s'%s", origin, name,
                         suggestion_phrase(&suggestion));
    }
    if (wants->layout->metrics.count == MAX_METRICS)
        return error_set(wants->error, E2BIG, "%s: with '%s' there are more than the limit of %d metrics in all",
                         origin, name, MAX_METRICS);
    return add_metric(wants, meaning, catalog_metric_for(catalog, name, wants->resolver->machine));
}

static int add_named_metrics(const Wants *wants, const NameList *names) {
    int r = 0;
    for (size_t i = 0; r >= 0 && i < names->count; i++)
        r = add_named_metric(wants, names->items[i].name, names->items[i].origin);
    return r;
}

/* Adds a metric that nobody asked for, if its events are counted anyway and it undoes no written group. */
static int offer_metric(const Wants *wants, const TableMetric *meaning, const TableMetric *definition) {
    const Layout *layout = wants->layout;
    WantedEvent *found[FORMULA_MAX_INPUTS];
    WantedEvents inputs = {found, 0};
    bool all_ungrouped = true;
    if (!definition || layout->metrics.count == MAX_METRICS || layout_event(layout, meaning->name))
        return 0;
    LIST_EACH(name, definition->formula.inputs) {
        WantedEvent *wanted = layout_event(layout, name);
        if (!wanted)
            return 0;
        all_ungrouped &= wanted->ungrouped;
        found[inputs.count++] = wanted;
    }
    if (layout_metric(layout, meaning->name) || !(all_ungrouped || share_written_group(layout, &inputs)))
        return 0;
    int r = add_metric(wants, meaning, definition);
    if (r >= 0)
        layout->metrics.items[layout->metrics.count - 1]->named = false;
    return r;
}

static bool is_user_metric(const Config *config, const char *name) {
    LIST_EACH(metric, config->metrics)
        if (strcasecmp(metric->name, name) == 0)
            return true;
    return false;
}

static int offer_table_metrics(const Wants *wants, const Config *config) {
    const Catalog *catalog = wants->resolver->catalog;
    int r = 0;
    for (size_t i = 0; r >= 0 && i < catalog->metrics.count; i++) {
        const TableMetric *meaning = catalog->metrics.items[i];
        if (meaning == catalog_metric(catalog, meaning->name) && !is_user_metric(config, meaning->name))
            r = offer_metric(wants, meaning, catalog_metric_for(catalog, meaning->name, wants->resolver->machine));
    }
    return r;
}

static int find_profile(const Wants *wants, const char *name, const char *origin, const Profile **ret) {
    *ret = catalog_profile(wants->resolver->catalog, name);
    if (*ret)
        return 0;
    Suggestion suggestion = {.typed = name};
    CLEANUP(buffer_done) Buffer known = {0};
    LIST_EACH(profile, wants->resolver->catalog->profiles) {
        suggestion_offer(&suggestion, profile->name);
        buffer_printf(&known, "%s%s", known.length ? ", " : "; there are ", profile->name);
    }
    const char *phrase = suggestion_phrase(&suggestion);
    return error_set(wants->error, EINVAL, "%s: unknown profile '%s'%s", origin, name,
                     phrase[0] ? phrase : buffer_text(&known));
}

typedef enum ProfilePart {
    PROFILE_EVENTS,
    PROFILE_GROUPS,
    PROFILE_METRICS,
} ProfilePart;

static int add_profile_part(const Wants *wants, const Profile *profile, ProfilePart part) {
    if (part != PROFILE_METRICS)
        return add_list(wants, &profile->events, part == PROFILE_GROUPS);
    int r = 0;
    for (size_t i = 0; r >= 0 && i < profile->metrics.count; i++)
        r = add_named_metric(wants, profile->metrics.items[i], profile->origin);
    return r;
}

static int add_profiles(const Wants *wants, const NameList *profiles, ProfilePart part) {
    LIST_EACH(named, *profiles) {
        const Profile *profile;
        int r = find_profile(wants, named.name, named.origin, &profile);
        if (r >= 0)
            r = add_profile_part(wants, profile, part);
        if (r < 0)
            return r;
    }
    return 0;
}

/* Named groups come before {groups}, whose made-up names yield to them. Events come before the metrics, which may
 * call them by their name=. The user's metrics come before the tables', and so replace them. */
int wants_for_machine(const Resolver *resolver, const Config *config, Layout *layout, Error *error) {
    const Wants wants = {resolver, layout, error};
    int r = add_profiles(&wants, &config->profiles, PROFILE_EVENTS);
    if (r >= 0)
        r = add_list(&wants, &config->events, false);
    for (size_t i = 0; r >= 0 && i < config->groups.count; i++) {
        const GroupConfig *group = config->groups.items[i];
        r = add_group(&wants, (WrittenGroup){group->name, group->origin, group->pinned, group->exclusive, {0}},
                      group->events.items, group->events.count);
    }
    if (r >= 0)
        r = add_profiles(&wants, &config->profiles, PROFILE_GROUPS);
    if (r >= 0)
        r = add_list(&wants, &config->events, true);

    for (size_t i = 0; r >= 0 && i < config->metrics.count; i++)
        r = add_metric(&wants, config->metrics.items[i], config->metrics.items[i]);
    if (r >= 0)
        r = add_profiles(&wants, &config->profiles, PROFILE_METRICS);
    if (r >= 0)
        r = add_named_metrics(&wants, &config->shipped_metrics);
    return r < 0 ? r : offer_table_metrics(&wants, config);
}

static bool is_counted_outside_cores(const Wants *wants, const TableMetric *definition) {
    LIST_EACH(name, definition->formula.inputs) {
        Event event;
        if (event_resolve(wants->resolver, name, &event, &(Error){0}) >= 0 && event.kind == PMU_UNCORE &&
            !event_missing_everywhere(&event))
            return true;
    }
    return false;
}

/* A metric can need the uncore on one CPU and not on another, and one file should do for both. */
static int add_cgroup_metric(const Wants *wants, const Config *config, const char *name, const char *origin) {
    const Catalog *catalog = wants->resolver->catalog;
    LIST_EACH(own, config->metrics)
        if (strcasecmp(own->name, name) == 0)
            return add_metric(wants, own, own);
    const TableMetric *definition = catalog_metric_for(catalog, name, wants->resolver->machine);
    if (!definition || layout_metric(wants->layout, name) || wants->layout->metrics.count == MAX_METRICS ||
        !is_counted_outside_cores(wants, definition))
        return add_named_metric(wants, name, origin);
    int r = add_metric(wants, catalog_metric(catalog, name), NULL);
    if (r >= 0)
        wants->layout->metrics.items[wants->layout->metrics.count - 1]->unavailable =
            "on this CPU it is counted outside the cores, so not per cgroup";
    return r;
}

static int add_cgroup_profile(const Wants *wants, const Config *config, const Profile *profile) {
    int r = add_list(wants, &profile->events, false);
    if (r >= 0)
        r = add_list(wants, &profile->events, true);
    LIST_EACH(name, profile->metrics)
        if (r >= 0)
            r = add_cgroup_metric(wants, config, name, profile->origin);
    return r;
}

/* People also write a metric's or a profile's name there. */
static int add_cgroup_event(const Wants *wants, const Config *config, EventListItem *item) {
    const Catalog *catalog = wants->resolver->catalog;
    const char *name = item->spellings.items[0];
    const Profile *profile = catalog_profile(catalog, name);
    bool is_metric = catalog_metric(catalog, name) || is_user_metric(config, name);
    Event event;
    int r = profile || is_metric ? event_resolve(wants->resolver, name, &event, wants->error) : 0;
    if (r == -ENOMEM)
        return r;
    if (!(profile || is_metric) || (r >= 0 && !event_missing_everywhere(&event)))
        return add_list(wants, &(EventList){item, 1}, false);
    return is_metric ? add_cgroup_metric(wants, config, name, item->origin)
                     : add_cgroup_profile(wants, config, profile);
}

int wants_for_cgroups(const Resolver *resolver, const Config *config, Layout *layout, Error *error) {
    const Wants wants = {resolver, layout, error};
    layout->for_cgroups = true;
    if (config->cgroups.patterns.count == 0)
        return 0;
    int r = 0;
    LIST_EACH(item, config->cgroups.events)
        if (r >= 0 && !item.braced)
            r = add_cgroup_event(&wants, config, &item);
    if (r >= 0)
        r = add_list(&wants, &config->cgroups.events, true);
    LIST_EACH(named, config->cgroups.metrics)
        if (r >= 0)
            r = add_cgroup_metric(&wants, config, named.name, named.origin);
    for (size_t i = 0; r >= 0 && i < config->metrics.count; i++)
        r = offer_metric(&wants, config->metrics.items[i], config->metrics.items[i]);
    return r < 0 ? r : offer_table_metrics(&wants, config);
}

int wants_add_those_of_cgroups(const Resolver *resolver, const Config *config, const Layout *cgroups, Layout *machine,
                               Error *error) {
    const Wants wants = {resolver, machine, error};
    int r = 0;
    LIST_EACH(of_cgroups, cgroups->events) {
        WantedEvent *wanted = layout_event(machine, of_cgroups->event.name);
        if (r >= 0 && !wanted && (r = add_event(&wants, of_cgroups->event.spelling, of_cgroups->origin, &wanted)) >= 0)
            wanted->ungrouped = true;
        if (wanted && of_cgroups->named)
            wanted->named = true;
    }
    LIST_EACH(metric, cgroups->metrics)
        if (r >= 0 && metric->named && metric->formula && !is_user_metric(config, metric->name))
            r = add_named_metric(&wants, metric->name, "[cgroups]");
    return r < 0 ? r : offer_table_metrics(&wants, config);
}
