#include "daemon/query/inputs.h"

#include "common/base/text.h"

static bool has_own_series_for(const Store *store, const char *event, const char *metric) {
    SERIES_EACH(series, store)
        if (text_equal(series->key.metric, metric) && text_equal(series->key.event, event))
            return true;
    return false;
}

static int add_input(Inputs *inputs, QueryItem *item, const Measure *event, const char *metric) {
    size_t index = 0;
    for (; index < inputs->list.count; index++) {
        const SeriesKey *key = &inputs->list.items[index].key;
        if (text_equal(key->event, event->name) && text_equal(key->metric, metric))
            break;
    }
    item->inputs[item->input_count++] = index;
    if (index < inputs->list.count)
        return 0;

    Arena *arena = &inputs->arena;
    SeriesKey key = {arena_strdup(arena, event->name), arena_strdup(arena, metric), event->scope,
                     arena_strdup(arena, event->meaning)};
    if (!key.event || !key.metric || !key.meaning ||
        !LIST_APPEND(arena, inputs->list, (QueryInput){.key = key, .is_gauge = event->is_gauge}))
        return -ENOMEM;
    return 0;
}

static int add_metric_inputs(Inputs *inputs, const Store *store, const Measure *metric, QueryItem *item) {
    Error unused;
    Formula *formula = ARENA_NEW(&inputs->arena, Formula);
    int r = formula ? formula_parse(&inputs->arena, metric->formula, formula, &unused) : -ENOMEM;
    item->formula = formula;
    if (r < 0 || formula->inputs.count != metric->inputs.count)
        return r == -ENOMEM ? r : 0;

    LIST_EACH(name, metric->inputs) {
        const Measure *event = measures_find(&store->measures, name, metric->scope == SCOPE_CGROUP);
        if (!event || event->formula) {
            item->input_count = 0;
            return 0;
        }
        r = add_input(inputs, item, event, has_own_series_for(store, name, metric->name) ? metric->name : "");
        if (r < 0)
            return r;
    }
    return 0;
}

static int add_item(Inputs *inputs, const Store *store, const char *name, const Measure *measure) {
    QueryItem item = {.name = arena_strdup(&inputs->arena, name)};
    int r = item.name ? 0 : -ENOMEM;
    if (r >= 0 && measure) {
        item.scope = measure->scope;
        item.until_ns = measure->until_ns;
        r = measure->formula ? add_metric_inputs(inputs, store, measure, &item) : add_input(inputs, &item, measure, "");
    }
    if (r < 0)
        return r;
    return LIST_APPEND(&inputs->arena, inputs->items, item) ? 0 : -ENOMEM;
}

static int add_items(Inputs *inputs, const Store *store, const StringList *names, bool with_metrics, Rollup rollup) {
    int r = 0;
    LIST_EACH(name, *names)
        if (r >= 0)
            r = add_item(inputs, store, name, measures_find(&store->measures, name, rollup_is_attributed(rollup)));
    if (names->count > 0)
        return r;
    LIST_EACH(measure, store->measures.list) {
        bool is_asked_for = measure_is_counted(&measure) && (with_metrics || !measure.formula);
        if (r >= 0 && is_asked_for && scope_fits_rollup(measure.scope, rollup))
            r = add_item(inputs, store, measure.name, &measure);
    }
    return r;
}

int inputs_find(const Store *store, const StringList *names, bool with_metrics, Rollup rollup, Inputs *ret) {
    Inputs inputs = {0};
    int r = add_items(&inputs, store, names, with_metrics, rollup);
    if (r < 0)
        inputs_done(&inputs);
    else
        *ret = inputs;
    return r;
}

void inputs_done(Inputs *inputs) {
    arena_done(&inputs->arena);
    *inputs = (Inputs){0};
}

static bool was_fed_in(const Series *series, const Timeline *timeline, Tier tier, uint64_t row) {
    return spans_overlap_ns(&series->lives, timeline_run_span(timeline, (RowRun){tier, row, 1})) > 0;
}

InputRows input_take_rows(const QueryInput *input, const Store *store, RowRun *rest) {
    SeriesKey own_key = input->key;
    own_key.metric = "";
    const Series *of_metric = input->key.metric[0] ? store_find_series(store, &input->key) : NULL;
    InputRows rows = {store_find_series(store, &own_key), *rest};
    if (of_metric) {
        bool serves = was_fed_in(of_metric, &store->timeline, rest->tier, rest->first);
        rows.run.count = 1;
        while (rows.run.count < rest->count &&
               was_fed_in(of_metric, &store->timeline, rest->tier, rest->first + rows.run.count) == serves)
            rows.run.count++;
        if (serves)
            rows.series = of_metric;
    }
    rest->first += rows.run.count;
    rest->count -= rows.run.count;
    return rows;
}
