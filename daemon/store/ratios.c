/* Which metrics are ratios, and which series they are made of. */

#include <errno.h>

#include "common/base/text.h"
#include "daemon/store/store-private.h"

int range_key(Arena *arena, const Measures *measures, const Measure *metric, SeriesKey *ret) {
    CLEANUP(buffer_done) Buffer meaning = {0};
    buffer_puts(&meaning, "formula=");
    for (const char *letter = metric->formula; *letter; letter++)
        if (!strchr(" \t\n?", *letter))
            buffer_append(&meaning, letter, 1);
    LIST_EACH(name, metric->inputs) {
        const Measure *event = measures_find(measures, name, metric->scope == SCOPE_CGROUP);
        if (event && !event->formula && event->meaning[0])
            buffer_printf(&meaning, " %s", event->meaning);
    }
    *ret = (SeriesKey){"", arena_strdup(arena, metric->name), metric->scope,
                       meaning.failed ? NULL : arena_strdup(arena, buffer_text(&meaning))};
    return ret->metric && ret->meaning ? 0 : -ENOMEM;
}

static int hold_ratio(Ratios *ratios, Store *store, const Measures *measures, const Measure *metric) {
    Arena *arena = &ratios->arena;
    Ratio ratio = {.scope = metric->scope};
    SeriesKey key;
    Error unused;
    int r = formula_parse(arena, metric->formula, &ratio.formula, &unused);
    if (r < 0 || ratio.formula.inputs.count != metric->inputs.count || !formula_is_ratio(&ratio.formula))
        return r == -ENOMEM ? r : 0;
    r = range_key(arena, measures, metric, &key);
    if (r < 0)
        return r;
    ratio.name = key.metric;
    if (!LIST_APPEND(arena, ratios->list, ratio))
        return -ENOMEM;
    if (metric->scope == SCOPE_UNCORE)
        return 0;
    return store_hold_series(store, &key, &ratios->list.items[ratios->list.count - 1].range);
}

int ratios_hold(Ratios *ratios, Store *store, const Measures *measures) {
    int r = 0;
    LIST_EACH(measure, measures->list)
        if (r >= 0 && measure.formula && measure_is_counted(&measure))
            r = hold_ratio(ratios, store, measures, &measure);
    return r;
}

void ratios_done(Ratios *ratios) {
    LIST_EACH(ratio, ratios->list)
        store_release_series(ratio.range);
    arena_done(&ratios->arena);
    *ratios = (Ratios){0};
}

/* The metric's own series of the event if it has one, and else the event's. */
static const Series *fed_input(const Store *store, const Ratio *ratio, const char *name) {
    const Measure *event = measures_find(&store->measures, name, ratio->scope == SCOPE_CGROUP);
    if (!event || event->formula || event->is_gauge)
        return NULL;
    SERIES_EACH(series, store)
        if (series_is_fed(series) && series->key.scope == event->scope && text_equal(series->key.event, event->name) &&
            text_equal(series->key.metric, ratio->name))
            return series;
    return store_fed_series(store, event->name, event->scope);
}

void ratios_find_inputs(Store *store) {
    for (size_t i = 0; i < store->ratios.list.count; i++) {
        Ratio *ratio = &store->ratios.list.items[i];
        const Measure *metric = NULL;
        for (size_t k = 0; k < store->measures.list.count && !metric; k++) {
            const Measure *each = &store->measures.list.items[k];
            if (each->formula && each->scope == ratio->scope && text_equal(each->name, ratio->name))
                metric = each;
        }
        bool is_whole = metric != NULL;
        for (size_t k = 0; is_whole && k < metric->inputs.count; k++) {
            ratio->inputs[k] = fed_input(store, ratio, metric->inputs.items[k]);
            is_whole = ratio->inputs[k] != NULL;
        }
        ratio->input_count = is_whole ? metric->inputs.count : 0;
    }
}
