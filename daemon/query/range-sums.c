#include "daemon/query/range-sums.h"

int inputs_add_ranges(Inputs *inputs, const Store *store) {
    for (size_t i = 0; i < inputs->items.count; i++) {
        QueryItem *item = &inputs->items.items[i];
        if (!item->formula || item->input_count == 0 || item->scope == SCOPE_UNCORE || !formula_is_ratio(item->formula))
            continue;
        const Measure *metric = measures_find(&store->measures, item->name, item->scope == SCOPE_CGROUP);
        QueryInput range = {.is_range = true, .item = i};
        if (range_key(&inputs->arena, &store->measures, metric, &range.key) < 0 ||
            !LIST_APPEND(&inputs->arena, inputs->list, range))
            return -ENOMEM;
        item->has_range = true;
        item->range_input = inputs->list.count - 1;
    }
    return 0;
}

static uint64_t fed_ns(const Series *series, Span span) {
    return series ? spans_overlap_ns(&series->lives, span) : 0;
}

RangeRows range_rows_find(const Inputs *inputs, const QueryInput *range, const Store *store, RowRun run) {
    const QueryItem *item = &inputs->items.items[range->item];
    const Span span = timeline_run_span(&store->timeline, run);
    RangeRows rows = {0};
    uint64_t all_fed_ns = span_ns(span);
    for (size_t i = 0; i < item->input_count; i++) {
        RowRun rest = run;
        rows.inputs[i] = input_take_rows(&inputs->list.items[item->inputs[i]], store, &rest).series;
        all_fed_ns = MIN(all_fed_ns, fed_ns(rows.inputs[i], span));
    }
    if (run.tier == TIER_SAMPLES) {
        rows.formula = all_fed_ns > 0 ? item->formula : NULL;
        return rows;
    }
    rows.merged = store_find_series(store, &range->key);
    rows.is_short = fed_ns(rows.merged, span) < all_fed_ns;
    return rows;
}
