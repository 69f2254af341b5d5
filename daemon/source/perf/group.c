#include "daemon/source/perf/group.h"

/* Grows an array by zeroed items, or leaves it. */
#define GROW(array, from, to) \
    ({ \
        __typeof__(array) grown_ = reallocarray(array, to, sizeof(*(array))); \
        if (grown_) { \
            memset(grown_ + (from), 0, ((to) - (from)) * sizeof(*(array))); \
            (array) = grown_; \
        } \
        grown_ != NULL; \
    })

int group_fit(Group *group, const Sites *sites) {
    const SiteTable *table = sites_for(sites, group->plan->scope);
    size_t from = group->site_count, to = table->count, slots = group->plan->slots.count;
    if (slots == 0 || from == to)
        return 0;
    if (!GROW(group->bank.counters, from, to) || !GROW(group->bank.fds, from * slots, to * slots) ||
        !GROW(group->bank.last_values, from * slots, to * slots) || !GROW(group->times, from, to) ||
        !GROW(group->raw, from * slots, to * slots) || !GROW(group->has_counted, from, to))
        return -ENOMEM;
    for (size_t site = from; site < to; site++)
        group->bank.counters[site] =
            (Counter){.belongs = site_is_in(&table->items[site], group->plan->domain), .closed_for = GAP_ABSENT};
    group->site_count = to;
    return 0;
}

void group_done(Group *group) {
    free(group->bank.counters);
    free(group->bank.fds);
    free(group->bank.last_values);
    free(group->times);
    free(group->raw);
    free(group->has_counted);
    *group = (Group){0};
}
