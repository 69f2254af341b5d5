#include "clients/pmctl/commands/events/explanation.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "clients/pmctl/commands/events/generic-meaning.h"
#include "common/base/suggest.h"
#include "common/base/text.h"
#include "common/events/event-presence.h"
#include "common/events/libpfm.h"
#include "common/protocol/varlink.h"

static json_t *hex_json(uint64_t value) {
    return json_sprintf("0x%" PRIx64, value);
}

static json_t *texts_json(const StringList *list) {
    CLEANUP(json_decref) json_t *array = json_array();
    LIST_EACH(text, *list)
        if (json_array_append_new(array, json_text(text)) < 0)
            return NULL;
    return TAKE(array);
}

static json_t *entry_json(const TableEvent *entry) {
    if (!entry->spelling)
        return json_object();
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:b, s:b, s:o, s:f}", "spelling", json_text(entry->spelling),
                     "vendor_name", json_text(entry->vendor_name), "libpfm", json_text(entry->libpfm), "counts",
                     json_text(entry->counts), "omits", json_text(entry->omits), "source", json_text(entry->source),
                     "verified", entry->verified, "fallback", entry->fallback, "table", json_text(entry->origin),
                     "scale", entry->scale);
}

static json_t *listed_json(const ListedEvent *listed) {
    if (!listed)
        return json_object();
    const VendorEvent *event = &listed->event;
    return json_pack("{s:o, s:o, s:o, s:f}", "spelling", json_sprintf("%s/%s/", event->pmu, event->terms),
                     "vendor_name", json_text(event->name), "source", json_text(listed->source), "scale", event->scale);
}

static json_t *caveat_json(const Host *host, const CoreType *type, const EventCode *code) {
    Error why;
    if (!type || code->entry)
        return json_null();
    if (host->machine.has_core_pmu && core_lacks_code(type, &code->encoding, &why) > 0)
        return json_text(arena_printf(host->arena, "It may open and read 0, since %s.", why.message));
    return json_text(generic_caveat(&host->catalog, type, &code->encoding));
}

static json_t *encoding_json(const Host *host, const CoreType *type, const EventCode *code) {
    const Encoding *encoding = &code->encoding;
    EncodingText text = encoding_format(encoding);
    /* An E-core's PMU gets its type at boot, so it is known only on the machine itself. */
    bool has_type = !host->machine.is_elsewhere || encoding->type != PERF_TYPE_RAW ||
                    text_equal(code->pmu, "cpu_core") || !text_after(code->pmu, "cpu_");
    return json_pack("{s:s, s:o, s:o, s:o, s:o, s:f, s:o}", "encoding",
                     has_type ? text.text : strchr(text.text, ',') + 1, "type",
                     has_type ? json_integer(encoding->type) : json_null(), "config", hex_json(encoding->config[0]),
                     "config1", hex_json(encoding->config[1]), "config2", hex_json(encoding->config[2]), "scale",
                     code->scale, "caveat", caveat_json(host, type, code));
}

static json_t *trial_json(const Host *host, const Event *event, size_t index) {
    SupportTrial trial;
    if (host->machine.is_elsewhere)
        return json_object();
    if (host_try_code(host, event, index, &trial) < 0)
        return NULL;
    return json_pack("{s:s, s:o}", "state", support_name(trial.support), "reason", json_text(trial.reason));
}

static json_t *code_json(const Host *host, const Event *event, size_t index) {
    const EventCode *code = &event->codes.items[index];
    const CoreType *type = event->kind == PMU_CORE ? &host->machine.core_types.items[index] : NULL;
    const CpuSet *model = type ? known_model(&host->catalog, type) : NULL;
    /* A table's pmu/terms/ spelling is missing wherever that sysfs is, which says nothing about the CPU. */
    bool cpu_lacks_it = code->missing && code->entry && !code->entry->spelling;
    bool has_spelling = code->entry || code->listed;

    CLEANUP(json_decref)
    json_t *result =
        json_pack("{s:o, s:o, s:n, s:n, s:o}", "pmu", json_text(code->pmu), "cpu",
                  json_text(model ? model->name : NULL), "encoding", "config", "unavailable",
                  json_text(cpu_lacks_it || (!has_spelling && host->machine.is_elsewhere) ? code->missing : NULL));
    if (json_object_update_new(result, code->entry ? entry_json(code->entry) : listed_json(code->listed)) < 0 ||
        (!code->missing && json_object_update_new(result, encoding_json(host, type, code)) < 0) ||
        json_object_update_new(result, trial_json(host, event, index)) < 0)
        return NULL;
    return TAKE(result);
}

static const char *event_summary(const Host *host, const Event *event) {
    const EventCode *code = &event->codes.items[0];
    const char *bare = arena_strndup(host->arena, event->spelling, strcspn(event->spelling, ":"));
    const TableEvent *meaning = bare ? catalog_event(&host->catalog, bare) : NULL;
    if (meaning)
        return meaning->summary;
    if (code->missing)
        return NULL;
    bool may_be_in_libpfm = code->encoding.type == PERF_TYPE_RAW && !host->machine.is_elsewhere;
    const char *described = may_be_in_libpfm ? libpfm_description(event->spelling) : NULL;
    if (described || code->listed)
        return described;
    if (code->encoding.type == PERF_TYPE_TRACEPOINT)
        return "Hits of a kernel tracepoint";
    const char *generic = generic_summary(host->arena, &code->encoding);
    return generic || event->kind != PMU_CORE
               ? generic
               : "A code of the CPU's own. One that the CPU does not have may open all the same, and read 0";
}

/* Appends the event's codes. A machine that is not here is asked one core type at a time, since the kernel's way of
 * telling them apart needs that machine's sysfs. */
static int add_codes(const Host *host, const char *spelling, Event *event, json_t *codes, Error *error) {
    size_t parts = host->machine.is_elsewhere ? host->machine.core_types.count : 1;
    for (size_t i = 0; i < parts; i++) {
        Host part = *host;
        if (host->machine.is_elsewhere) {
            part.machine.core_types.items += i;
            part.machine.core_types.count = 1;
        }
        Resolver resolver = host_resolver(&part);
        int r = event_resolve(&resolver, spelling, event, error);
        if (r < 0)
            return r;
        for (size_t code = 0; code < event->codes.count; code++)
            if (json_array_append_new(codes, code_json(&part, event, code)) < 0)
                return error_no_memory(error);
        if (event->kind != PMU_CORE)
            break;
    }
    return 0;
}

static int explain_event(const Host *host, const char *spelling, json_t **ret, Error *error) {
    Event event = {0};
    CLEANUP(json_decref) json_t *codes = json_array();
    int r = add_codes(host, spelling, &event, codes, error);
    if (r < 0)
        return r;
    *ret = json_pack("{s:o, s:s, s:o, s:o, s:O}", "name", json_text(event.name), "kind", "event", "summary",
                     json_text(event.codes.count > 0 ? event_summary(host, &event) : NULL), "unit",
                     json_text(event.unit), "codes", codes);
    return 0;
}

/* Why the tables give no core type of the machine that portable event, or NULL. */
static const char *event_absence(const Host *host, const char *name) {
    const char *why = NULL;
    for (size_t i = 0; catalog_event(&host->catalog, name) && i < host->machine.core_types.count; i++) {
        const TableEvent *entry = catalog_event_for(&host->catalog, name, &host->machine.core_types.items[i]);
        if (entry && entry->spelling)
            return NULL;
        why = entry ? entry->unavailable : "no event table has it for this CPU";
    }
    return why;
}

static json_t *metric_absence_json(const Host *host, const char *name, const TableMetric *metric) {
    if (!metric)
        return json_text(catalog_metric_absence(&host->catalog, name, &host->machine));
    LIST_EACH(input, metric->formula.inputs) {
        const char *why = event_absence(host, input);
        if (why)
            return json_sprintf("%s: %s", input, why);
    }
    return json_null();
}

static json_t *metric_json(const Host *host, const TableMetric *any) {
    const TableMetric *metric = catalog_metric_for(&host->catalog, any->name, &host->machine);
    const TableMetric *described = metric && metric->summary ? metric : any;
    const char *reading = metric && metric->reading ? metric->reading : any->reading;
    return json_pack("{s:o, s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "name", json_text(any->name), "kind", "metric",
                     "summary", json_text(described->summary), "unit", json_text(described->unit), "reading",
                     json_text(reading), "formula", json_text(metric ? metric->formula.text : NULL), "events",
                     texts_json(metric ? &metric->formula.inputs : &(StringList){0}), "table",
                     json_text(metric ? metric->origin : NULL), "unavailable",
                     metric_absence_json(host, any->name, metric));
}

static json_t *profile_json(const Host *host, const Profile *profile) {
    StringList events = {0};
    LIST_EACH(item, profile->events)
        LIST_EACH(spelling, item.spellings)
            if (!LIST_APPEND(host->arena, events, spelling))
                return NULL;
    return json_pack("{s:o, s:s, s:o, s:o, s:o, s:o}", "name", json_text(profile->name), "kind", "profile", "summary",
                     json_text(profile->summary), "events", texts_json(&events), "metrics",
                     texts_json(&profile->metrics), "table", json_text(profile->origin));
}

/* An unknown name may have been meant for a metric or a profile, unless an event is nearer. */
static void suggest_others(const Host *host, const char *name, Error *error) {
    const Catalog *catalog = &host->catalog;
    Resolver resolver = host_resolver(host);
    Suggestion suggestion = {.typed = name}, event = {.typed = name};
    event_offer_names(&resolver, &event);
    LIST_EACH(metric, catalog->metrics)
        suggestion_offer(&suggestion, metric->name);
    LIST_EACH(profile, catalog->profiles)
        suggestion_offer(&suggestion, profile->name);
    if (suggestion.best[0] && (!event.best[0] || suggestion.distance <= event.distance))
        error_format(error, 0, "unknown name '%s'%s", name, suggestion_phrase(&suggestion));
}

int explanation_build(const Host *host, const char *name, json_t **ret, Error *error) {
    int r = 0;
    CLEANUP(json_decref) json_t *result = NULL;
    const TableMetric *metric = catalog_metric(&host->catalog, name);
    const Profile *profile = catalog_profile(&host->catalog, name);
    if (metric)
        result = metric_json(host, metric);
    else if (profile)
        result = profile_json(host, profile);
    else
        r = explain_event(host, name, &result, error);
    if (r == -ERROR_UNKNOWN_EVENT)
        suggest_others(host, name, error);
    if (r == -ERROR_UNKNOWN_EVENT || r == -EINVAL)
        return -ERROR_USAGE;
    if (r < 0)
        return r;
    if (json_object_set_new(result, "cpu_model", json_text(host->machine.model.id)) < 0)
        return error_no_memory(error);
    *ret = TAKE(result);
    return 0;
}
