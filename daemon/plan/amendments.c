#include "daemon/plan/amendments.h"

#include "common/base/text.h"

#define ORIGIN "pmctl add"

static void write_item(const EventListItem *item, Buffer *text) {
    buffer_puts(text, item->braced ? "{" : "");
    for (size_t i = 0; i < item->spellings.count; i++)
        buffer_printf(text, "%s%s", i > 0 ? "," : "", item->spellings.items[i]);
    buffer_puts(text, item->braced ? "}" : "");
    if (item->pinned || item->exclusive)
        buffer_printf(text, ":%s%s", item->pinned ? "D" : "", item->exclusive ? "e" : "");
}

int additions_split(Arena *arena, const char *list, StringList *ret, Error *error) {
    EventList items = {0};
    int r = event_list_parse(arena, list, ORIGIN, &items, error);
    if (r < 0)
        return r;
    if (items.count == 0)
        return error_set(error, EINVAL, "the list of events is empty");

    *ret = (StringList){0};
    LIST_EACH(item, items) {
        CLEANUP(buffer_done) Buffer text = {0};
        write_item(&item, &text);
        const char *copy = text.failed ? NULL : arena_strdup(arena, buffer_text(&text));
        if (!copy || !LIST_APPEND(arena, *ret, copy))
            return error_no_memory(error);
    }
    return 0;
}

/* Returns `addition_count` when there is none. */
static size_t index_of(const Amendments *amendments, const char *text) {
    size_t index = 0;
    while (index < amendments->addition_count && !text_equal(amendments->additions[index].text, text))
        index++;
    return index;
}

const Addition *additions_find(const Amendments *amendments, const char *text) {
    size_t index = index_of(amendments, text);
    return index < amendments->addition_count ? &amendments->additions[index] : NULL;
}

int additions_put(Amendments *amendments, const char *text, uint64_t until_ns, Error *error) {
    size_t index = index_of(amendments, text);
    if (index == MAX_ADDITIONS)
        return error_set(error, E2BIG, "there are more than the limit of %d additions; drop some, or add a profile",
                         MAX_ADDITIONS);
    Addition addition = {.until_ns = until_ns};
    if (!text_format(addition.text, sizeof(addition.text), "%s", text))
        return error_set(error, E2BIG, "'%.40s...' is longer than %d bytes", text, ADDITION_MAX_TEXT);
    amendments->additions[index] = addition;
    if (index == amendments->addition_count)
        amendments->addition_count++;
    return 0;
}

static void remove_at(Amendments *amendments, size_t index) {
    amendments->addition_count--;
    memmove(&amendments->additions[index], &amendments->additions[index + 1],
            (amendments->addition_count - index) * sizeof(Addition));
}

void additions_remove(Amendments *amendments, const char *text) {
    size_t index = index_of(amendments, text);
    if (index < amendments->addition_count)
        remove_at(amendments, index);
}

bool additions_remove_expired(Amendments *amendments, uint64_t now_ns) {
    size_t before = amendments->addition_count;
    for (size_t index = before; index > 0; index--)
        if (amendments->additions[index - 1].until_ns <= now_ns)
            remove_at(amendments, index - 1);
    return amendments->addition_count < before;
}

static bool copy_lists(Arena *arena, Config *config) {
    const Config original = *config;
    config->profiles = config->shipped_metrics = (NameList){0};
    config->events = (EventList){0};
    bool complete = true;
    LIST_EACH(profile, original.profiles)
        complete &= LIST_APPEND(arena, config->profiles, profile);
    LIST_EACH(metric, original.shipped_metrics)
        complete &= LIST_APPEND(arena, config->shipped_metrics, metric);
    LIST_EACH(item, original.events)
        complete &= LIST_APPEND(arena, config->events, item);
    return complete;
}

static bool is_metric(const Catalog *catalog, const Config *config, const char *name) {
    LIST_EACH(metric, config->metrics)
        if (strcasecmp(metric->name, name) == 0)
            return true;
    return catalog_metric(catalog, name) != NULL;
}

static bool has_profile(const Config *config, const char *name) {
    LIST_EACH(profile, config->profiles)
        if (strcasecmp(profile.name, name) == 0)
            return true;
    return false;
}

/* `text` must live as long as the arena. */
static int apply_one(const char *text, Arena *arena, const Catalog *catalog, Config *config, Error *error) {
    const ConfigName named = {text, ORIGIN};
    if (catalog_profile(catalog, text))
        return has_profile(config, text) || LIST_APPEND(arena, config->profiles, named) ? 0 : error_no_memory(error);
    if (is_metric(catalog, config, text))
        return LIST_APPEND(arena, config->shipped_metrics, named) ? 0 : error_no_memory(error);
    return event_list_parse(arena, text, ORIGIN, &config->events, error);
}

int additions_apply(const Amendments *amendments, Arena *arena, const Catalog *catalog, Config *config, Error *error) {
    if (amendments->addition_count > 0 && !copy_lists(arena, config))
        return error_no_memory(error);
    for (size_t i = 0; i < amendments->addition_count; i++) {
        const char *text = arena_strdup(arena, amendments->additions[i].text);
        int r = text ? apply_one(text, arena, catalog, config, error) : error_no_memory(error);
        if (r < 0)
            return r;
    }
    return 0;
}

/* `reason` is NULL for one that is counted. */
static bool report_name(const char *name, const char *reason, Arena *arena, AdditionReport *report) {
    StringList *list = reason ? &report->problems : &report->counted;
    const char *line = reason ? arena_printf(arena, "%s: %s", name, reason) : arena_strdup(arena, name);
    return line && (string_list_contains(list, line) || LIST_APPEND(arena, *list, line));
}

static bool report_events(const EventList *items, const Layout *layout, Arena *arena, AdditionReport *report) {
    bool complete = true;
    LIST_EACH(item, *items) {
        LIST_EACH(spelling, item.spellings) {
            const WantedEvent *found = NULL;
            LIST_EACH(wanted, layout->events)
                if (text_equal(wanted->event.spelling, spelling))
                    found = wanted;
            const EventCode *missing = found ? event_missing_everywhere(&found->event) : NULL;
            complete &=
                report_name(found ? found->event.name : spelling, missing ? missing->missing : NULL, arena, report);
        }
    }
    return complete;
}

int addition_report(const char *text, const Catalog *catalog, const Layout *layout, Arena *arena,
                    AdditionReport *report) {
    const Profile *profile = catalog_profile(catalog, text);
    EventList events = {0};
    StringList metrics = {0};
    if (profile) {
        events = profile->events;
        metrics = profile->metrics;
    } else if (layout_metric(layout, text)) {
        metrics = (StringList){&text, 1};
    } else if (event_list_parse(arena, text, ORIGIN, &events, &(Error){""}) < 0) {
        return -ENOMEM;
    }

    bool complete = report_events(&events, layout, arena, report);
    LIST_EACH(name, metrics) {
        const PlannedMetric *metric = layout_metric(layout, name);
        if (metric)
            complete &= report_name(metric->name, metric->unavailable, arena, report);
    }
    return complete ? 0 : -ENOMEM;
}

static const char *likely_cause(Falsehood falsehood, const CpuModel *model) {
    if (falsehood == READS_ALL_SLOTS)
        return "it reads the same as all slots, as in a virtual machine without the top-down register whose kernel is "
               "older than 6.11";
    if (model->guest)
        return "it opens and runs but reads 0 on a busy machine, so the hypervisor most likely filters it; choose an "
               "instance type or PMU level that has it";
    return "it opens and runs but reads 0 on a busy machine; a hypervisor may filter it, or this CPU or its firmware "
           "may lack it";
}

void false_counters_apply(const Amendments *amendments, const Machine *machine, Layout *layout) {
    for (size_t i = 0; i < amendments->false_counter_count; i++) {
        const FalseCounter *counter = &amendments->false_counters[i];
        LIST_EACH(wanted, layout->events) {
            if (wanted->event.kind != PMU_CORE || (size_t)counter->core_type >= wanted->event.codes.count)
                continue;
            EventCode *code = &wanted->event.codes.items[counter->core_type];
            if (code->missing || !encoding_equal(&code->encoding, &counter->encoding))
                continue;
            code->missing = likely_cause(counter->falsehood, &machine->model);
            wanted->was_false = true;
        }
    }
}
