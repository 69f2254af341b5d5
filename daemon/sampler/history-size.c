#include "daemon/sampler/history-size.h"

#include <string.h>

#include "daemon/sampler/pacer.h"
#include "daemon/store/budget.h"

Retention history_retention(const Setup *setup, const Store *store, size_t cpus, size_t uncore_lanes) {
    const Config *config = &setup->config;
    size_t cells = 0;
    LIST_EACH(series, setup->whole_machine.series)
        cells += row_width(series->wanted->scope == SCOPE_UNCORE ? uncore_lanes : cpus);
    Pacer pacer = {0};
    pacer_configure(&pacer, config);
    RetentionWish wish = {.memory_limit = config->history_memory,
                          .shortest_interval_ns = pacer.shortest_ns,
                          .longest_interval_ns = pacer.longest_ns};
    LIST_EACH(metric, setup->whole_machine.metrics)
        if (!metric->unavailable && metric->scope == SCOPE_CPU && formula_is_ratio(metric->formula))
            wish.range_cells += row_width(cpus);
    memcpy(wish.keep_ns, config->history_ns, sizeof(wish.keep_ns));
    return budget_retention(store, &wish, cells, setup->per_cgroup.series.count > 0);
}
