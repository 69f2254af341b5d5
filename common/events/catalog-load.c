#include <math.h>

#include "common/base/suggest.h"
#include "common/base/text.h"
#include "common/events/catalog.h"
#include "common/events/vendor-list.h"

static int parse_format(const IniValue *value, UNUSED void *field) {
    if (!text_equal(value->text, "1"))
        return error_set(value->error, EINVAL, "this version reads format 1, not '%s'", value->text);
    return 0;
}

static int parse_scale(const IniValue *value, void *field) {
    char *end;
    double scale = strtod(value->text, &end);
    if (*end || !isfinite(scale) || scale <= 0 || scale > 1e12)
        return error_set(value->error, EINVAL, "'%s' is not a number above 0 and up to 1e12", value->text);
    *(double *)field = scale;
    return 0;
}

int ini_formula(const IniValue *value, void *field) {
    /* Quotes around one word name an event, as in "msr/tsc/"; around more, they are only quotes. */
    return formula_parse(value->arena, strchr(value->text, ' ') ? value->text : value->quoted, field, value->error);
}

static int begin_table(void *catalog, UNUSED const IniValue *name, void **ret_object) {
    *ret_object = catalog;
    return 0;
}

/* Appends a new entry of `type`, initialised by the last arguments, and makes it the section's object. */
#define BEGIN_ENTRY(list, type, ...) \
    type *entry = ARENA_NEW(name->arena, type); \
    if (!entry || !LIST_APPEND(name->arena, ((Catalog *)catalog)->list, entry)) \
        return error_no_memory(name->error); \
    *entry = (type){__VA_ARGS__}; \
    *ret_object = entry; \
    return 0

static int begin_cpu_set(void *catalog, const IniValue *name, void **ret_object) {
    BEGIN_ENTRY(cpu_sets, CpuSet, .id = name->text, .name = name->text);
}

static int begin_event(void *catalog, const IniValue *name, void **ret_object) {
    BEGIN_ENTRY(events, TableEvent, .name = name->text, .origin = name->origin, .scale = 1);
}

static int begin_metric(void *catalog, const IniValue *name, void **ret_object) {
    BEGIN_ENTRY(metrics, TableMetric, .name = name->text, .origin = name->origin);
}

static int begin_profile(void *catalog, const IniValue *name, void **ret_object) {
    BEGIN_ENTRY(profiles, Profile, .name = name->text, .origin = name->origin);
}

static int check_cpu_names(const Catalog *catalog, const StringList *ids, Error *error) {
    LIST_EACH(id, *ids) {
        if (strcasecmp(id, "any") == 0 || catalog_cpu_set(catalog, id))
            continue;
        Suggestion suggestion = {.typed = id};
        LIST_EACH(set, catalog->cpu_sets)
            suggestion_offer(&suggestion, set->id);
        return error_set(error, EINVAL, "cpus: no [cpu %s] comes before this section%s", id,
                         suggestion_phrase(&suggestion));
    }
    return 0;
}

static int check_cpu_set(UNUSED void *catalog, void *object, Error *error) {
    const CpuSet *set = object;
    return set->patterns.count > 0 ? 0 : error_set(error, EINVAL, "[cpu %s] has no 'match'", set->id);
}

static int check_event(void *catalog, void *object, Error *error) {
    const TableEvent *event = object;
    if (event->name[strcspn(event->name, " ,:/{}")])
        return error_set(error, EINVAL, "the event name '%s' has a space or one of , : / { }", event->name);
    if (event->cpus.count == 0 && (event->spelling || event->unavailable))
        return error_set(error, EINVAL, "[event %s] needs 'cpus': names of [cpu] sections, or any", event->name);
    if (event->cpus.count > 0 && !event->spelling == !event->unavailable)
        return error_set(error, EINVAL, "[event %s] needs either 'event' or 'unavailable'", event->name);
    return check_cpu_names(catalog, &event->cpus, error);
}

int table_metric_check(UNUSED void *root, void *object, Error *error) {
    const TableMetric *metric = object;
    return metric->formula.text ? 0 : error_set(error, EINVAL, "[metric %s] has no 'formula'", metric->name);
}

static int check_metric(void *catalog, void *object, Error *error) {
    const TableMetric *metric = object;
    if (metric->cpus.count == 0 && metric->summary && !metric->unavailable)
        return 0; /* It may describe a metric whose formulas are all for particular CPUs. */
    if (metric->unavailable && (metric->formula.text || metric->cpus.count == 0))
        return error_set(error, EINVAL, "[metric %s] with 'unavailable' needs 'cpus', and no 'formula'", metric->name);
    int r = metric->unavailable ? 0 : table_metric_check(catalog, object, error);
    return r < 0 ? r : check_cpu_names(catalog, &metric->cpus, error);
}

static const IniKey TABLE_KEYS[] = {{"format", parse_format, 0, false}, {0}};

static const IniKey CPU_KEYS[] = {
    {"name", ini_string, offsetof(CpuSet, name), false},
    {"match", ini_words, offsetof(CpuSet, patterns), true},
    {"pmu", ini_string, offsetof(CpuSet, pmu), false},
    {0},
};

static const IniKey EVENT_KEYS[] = {
    {"cpus", ini_words, offsetof(TableEvent, cpus), true},
    {"summary", ini_string, offsetof(TableEvent, summary), false},
    {"unit", ini_string, offsetof(TableEvent, unit), false},
    {"event", ini_string, offsetof(TableEvent, spelling), false},
    {"scale", parse_scale, offsetof(TableEvent, scale), false},
    {"vendor_name", ini_string, offsetof(TableEvent, vendor_name), false},
    {"libpfm", ini_string, offsetof(TableEvent, libpfm), false},
    {"counts", ini_string, offsetof(TableEvent, counts), false},
    {"omits", ini_string, offsetof(TableEvent, omits), false},
    {"source", ini_string, offsetof(TableEvent, source), false},
    {"unavailable", ini_string, offsetof(TableEvent, unavailable), false},
    {"verified", ini_boolean, offsetof(TableEvent, verified), false},
    {"fallback", ini_boolean, offsetof(TableEvent, fallback), false},
    {"never_zero", ini_boolean, offsetof(TableEvent, never_zero), false},
    {0},
};

static const IniKey METRIC_KEYS[] = {
    {"formula", ini_formula, offsetof(TableMetric, formula), false},
    {"unit", ini_string, offsetof(TableMetric, unit), false},
    {"summary", ini_string, offsetof(TableMetric, summary), false},
    {"reading", ini_string, offsetof(TableMetric, reading), false},
    {"unavailable", ini_string, offsetof(TableMetric, unavailable), false},
    {"cpus", ini_words, offsetof(TableMetric, cpus), true},
    {0},
};

static const IniKey PROFILE_KEYS[] = {
    {"summary", ini_string, offsetof(Profile, summary), false},
    {"events", ini_event_list, offsetof(Profile, events), true},
    {"metrics", ini_words, offsetof(Profile, metrics), true},
    {0},
};

static const IniSection SECTIONS[] = {
    {"table", false, TABLE_KEYS, begin_table, NULL},       {"cpu", true, CPU_KEYS, begin_cpu_set, check_cpu_set},
    {"event", true, EVENT_KEYS, begin_event, check_event}, {"metric", true, METRIC_KEYS, begin_metric, check_metric},
    {"profile", true, PROFILE_KEYS, begin_profile, NULL},  {0},
};

static int add_vendor_list(Arena *arena, Catalog *catalog, const char *path, const Buffer *text, Error *error) {
    VendorReader reader;
    int r = vendor_list_check(&reader, path, buffer_text(text), text->length, error);
    if (r < 0)
        return r;
    ImportedList list = {path, arena_strdup(arena, reader.models)};
    return list.models && LIST_APPEND(arena, catalog->imported_lists, list) ? 0 : error_no_memory(error);
}

static int read_table(const IniSchema *schema, const Access *access, const char *path, Error *error) {
    CLEANUP(buffer_done) Buffer text = {0};
    int r = file_read(access, path, &text, error);
    if (r < 0)
        return r;
    if (vendor_list_begins(buffer_text(&text)))
        return add_vendor_list(schema->arena, schema->root, path, &text, error);
    return ini_file_parse(schema, path, buffer_text(&text), text.length, error);
}

int catalog_load(Arena *arena, const Access *access, const char *directory, Catalog *ret, Error *error) {
    Catalog catalog = {0};
    IniSchema schema = {.sections = SECTIONS, .root = &catalog, .arena = arena};
    StringList paths = {0};
    int r = directory ? file_list_drop_ins(access, arena, directory, &paths, error) : 0;
    for (const ShippedTable *table = shipped_tables; r >= 0 && table->path; table++)
        r = ini_file_parse(&schema, table->path, table->text, strlen(table->text), error);
    for (size_t i = 0; r >= 0 && i < paths.count; i++)
        r = read_table(&schema, access, paths.items[i], error);
    if (r >= 0)
        *ret = catalog;
    return r;
}
