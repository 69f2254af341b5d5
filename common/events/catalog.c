#include "common/events/catalog.h"

#include "common/base/text.h"

static bool same_name(const char *a, const char *b) {
    return strcasecmp(a, b) == 0;
}

const CpuSet *catalog_cpu_set(const Catalog *catalog, const char *id) {
    const CpuSet *found = NULL;
    LIST_EACH(set, catalog->cpu_sets)
        if (same_name(set->id, id))
            found = set;
    return found;
}

static bool has_model(const CpuSet *set, const CpuModel *model) {
    LIST_EACH(pattern, set->patterns)
        if (cpu_model_matches(model, pattern))
            return true;
    return false;
}

bool cpu_set_matches(const CpuSet *set, const CoreType *core_type) {
    return (!set->pmu || text_equal(set->pmu, core_type->pmu.name)) && has_model(set, &core_type->model);
}

int catalog_core_pmus(const Catalog *catalog, Arena *arena, const CpuModel *model, StringList *pmus) {
    LIST_EACH(set, catalog->cpu_sets)
        if (set->pmu && has_model(set, model) && !string_list_contains(pmus, set->pmu) &&
            !LIST_APPEND(arena, *pmus, set->pmu))
            return -ENOMEM;
    return 0;
}

/* A [cpu] name that repeats adds models, so that a user's table can teach a shipped set a new one. */
static bool applies(const Catalog *catalog, const StringList *ids, const CoreType *core_type) {
    LIST_EACH(id, *ids) {
        if (same_name(id, "any"))
            return true;
        LIST_EACH(set, catalog->cpu_sets)
            if (same_name(set->id, id) && cpu_set_matches(set, core_type))
                return true;
    }
    return false;
}

const TableEvent *catalog_event(const Catalog *catalog, const char *name) {
    const TableEvent *found = NULL;
    LIST_EACH(event, catalog->events)
        if (same_name(event->name, name) && (!found || event->cpus.count == 0))
            found = event;
    return found;
}

const TableEvent *catalog_event_for(const Catalog *catalog, const char *name, const CoreType *core_type) {
    const TableEvent *found = NULL;
    LIST_EACH(event, catalog->events)
        if (same_name(event->name, name) && (!event->fallback || !found || found->fallback) &&
            applies(catalog, &event->cpus, core_type))
            found = event;
    return found;
}

const TableMetric *catalog_metric(const Catalog *catalog, const char *name) {
    const TableMetric *found = NULL;
    LIST_EACH(metric, catalog->metrics)
        if (same_name(metric->name, name) && (!found || metric->cpus.count == 0))
            found = metric;
    return found;
}

/* The last entry for the first core type that has one: among those with a formula, or among those without. */
static const TableMetric *find_metric_for(const Catalog *catalog, const char *name, const Machine *machine,
                                          bool with_formula) {
    const TableMetric *found = NULL;
    for (size_t i = 0; !found && i < machine->core_types.count; i++) {
        LIST_EACH(metric, catalog->metrics) {
            bool has_formula = metric->formula.text != NULL;
            if (has_formula == with_formula && same_name(metric->name, name) &&
                applies(catalog, &metric->cpus, &machine->core_types.items[i]))
                found = metric;
        }
    }
    return found;
}

const TableMetric *catalog_metric_for(const Catalog *catalog, const char *name, const Machine *machine) {
    const TableMetric *found = find_metric_for(catalog, name, machine, true);
    if (found)
        return found;
    found = catalog_metric(catalog, name);
    return found && found->cpus.count == 0 && found->formula.text ? found : NULL;
}

const char *catalog_metric_absence(const Catalog *catalog, const char *name, const Machine *machine) {
    const TableMetric *found = find_metric_for(catalog, name, machine, false);
    return found ? found->unavailable : "no event table has a formula for this CPU";
}

const Profile *catalog_profile(const Catalog *catalog, const char *name) {
    const Profile *found = NULL;
    LIST_EACH(profile, catalog->profiles)
        if (same_name(profile->name, name))
            found = profile;
    return found;
}
