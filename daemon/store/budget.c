#include "daemon/store/budget.h"

#include <math.h>

#include "daemon/store/charging.h"
#include "daemon/store/store-private.h"

#define PAST_SERIES_SHARE 0.25
#define TARGETS_SHARE 0.25
/* Of the targets' share, what their names and totals may take. The rest is for their rows. */
#define NAMES_SHARE 0.2
/* Dropping goes through all rows, so it makes this much room at once. */
#define DROPPED_AT_ONCE 0.125

enum {
    RANKS = 256,
    RANKS_PER_DOUBLING = 8,
};

static uint64_t share_of(uint64_t bytes, double share) {
    return (uint64_t)((double)bytes * share);
}

static uint64_t kept_bytes(const Series *series) {
    uint64_t bytes = 0;
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        bytes += ring_count(&series->machine.rows[tier]) * series->machine.rows[tier].row_size;
    return bytes;
}

uint64_t budget_past_series_bytes(const Store *store) {
    uint64_t bytes = 0;
    SERIES_EACH(series, store)
        if (!series_is_fed(series))
            bytes += kept_bytes(series);
    return bytes;
}

Retention budget_retention(const Store *store, const RetentionWish *wish, size_t cells, bool has_targets) {
    RetentionWish narrowed = *wish;
    if (store)
        narrowed.memory_limit -= MIN(budget_past_series_bytes(store), share_of(wish->memory_limit, PAST_SERIES_SHARE));
    if (has_targets)
        narrowed.memory_limit -= share_of(wish->memory_limit, TARGETS_SHARE);
    return retention_fit(&narrowed, cells);
}

static uint64_t left_by_the_machine(const Store *store) {
    return store->memory_limit - MIN(store->retention.bytes, store->memory_limit);
}

static uint64_t bytes_for_targets(const Store *store) {
    uint64_t left = left_by_the_machine(store);
    return MAX(left - MIN(budget_past_series_bytes(store), left), share_of(store->memory_limit, TARGETS_SHARE));
}

/* The tiers share the room by their numbers of rows. */
static size_t most_charges(const Store *store, Tier tier) {
    size_t all_rows = 0;
    for (Tier each = 0; each < TIER_COUNT; each++)
        all_rows += store->retention.rows[each];
    double share = (1 - NAMES_SHARE) * (double)store->retention.rows[tier] / (double)all_rows;
    return MIN(share_of(bytes_for_targets(store), share) / sizeof(Charge), UINT32_MAX / 2);
}

static double peak_of(const Charge *charge, Tier tier, Span row) {
    if (charge_is_range(charge))
        return 0;
    return tier == TIER_SAMPLES ? charge->count / MAX(span_seconds(row), 1e-9) : charge->peak;
}

/* Raises `highest`, by slot, to the tier's rates, and each target's significance to its rates beside those. */
static void compare_rates(Store *store, Tier tier, float *highest) {
    const Ring *rows = &store->timeline.spans[tier];
    for (uint64_t row = rows->first; row < rows->next; row++) {
        ChargeRow listed = charges_row(&store->charges[tier], row);
        Span span = *(const Span *)ring_kept_row(rows, row);
        for (size_t i = 0; i < listed.count; i++) {
            const Charge *charge = &listed.items[i];
            Target *target = store->targets.by_number[charge->target];
            float peak = (float)peak_of(charge, tier, span);
            highest[charge->slot] = MAX(highest[charge->slot], peak);
            if (target && peak > 0)
                target->significance = MAX(target->significance, peak / highest[charge->slot]);
        }
    }
}

/* A target is as significant as its highest rate beside the highest of any target in these tiers, in whichever series
 * that is most. So the cause of a burst stays, however short its life. The first pass only finds the highest rates. */
static void judge_significance(Store *store, Tier finest, Tier coarsest) {
    float highest[1 << TARGET_SLOT_BITS] = {0};
    for (int pass = 0; pass < 2; pass++) {
        TARGETS_EACH(target, &store->targets)
            target->significance = 0;
        for (Tier tier = finest; tier <= coarsest; tier++)
            compare_rates(store, tier, highest);
    }
}

/* 0 for the least significant. */
static size_t rank_of(const Target *target) {
    double rank = target->significance > 0 ? RANKS - 1 + RANKS_PER_DOUBLING * log2f(target->significance) : 0;
    return (size_t)MAX(rank, 0);
}

/* The targets to drop: all below a rank, and some of that rank. */
typedef struct Cut {
    size_t rank;
    double share; /* Of that rank. */
    double owed;
} Cut;

static Cut find_cut(const uint64_t by_rank[RANKS], uint64_t wanted) {
    size_t rank = 0;
    for (; rank < RANKS - 1 && by_rank[rank] < wanted; rank++)
        wanted -= by_rank[rank];
    return (Cut){.rank = rank, .share = (double)wanted / (double)MAX(by_rank[rank], 1)};
}

static bool cut_takes(Cut *cut, const Target *target) {
    if (rank_of(target) != cut->rank)
        return rank_of(target) < cut->rank;
    cut->owed += cut->share;
    if (cut->owed <= 0)
        return false;
    cut->owed -= 1;
    return true;
}

/* Rows that are not merged yet must stay, or the coarser tiers would lack them. */
static uint64_t first_row_to_stay(const Store *store, Tier tier) {
    return tier + 1 < TIER_COUNT ? store->timeline.unmerged[tier] : store->timeline.spans[tier].next - 1;
}

static void drop_least_significant(Store *store, Tier tier, size_t wanted) {
    const Timeline *timeline = &store->timeline;
    uint64_t end_row = first_row_to_stay(store, tier);
    const Span *last = timeline_span(timeline, tier, end_row - 1);
    if (!last)
        return;
    judge_significance(store, tier, tier);

    uint64_t by_rank[RANKS] = {0};
    for (uint64_t row = timeline->spans[tier].first; row < end_row; row++) {
        ChargeRow listed = charges_row(&store->charges[tier], row);
        for (size_t i = 0; i < listed.count; i++)
            by_rank[rank_of(store->targets.by_number[listed.items[i].target])]++;
    }
    Cut cut = find_cut(by_rank, wanted);
    TARGETS_EACH(target, &store->targets)
        if (target->next_row[tier] > timeline->spans[tier].first && cut_takes(&cut, target))
            target->dropped_until_ns[tier] = MAX(target->dropped_until_ns[tier], last->end_ns);
    charges_compact(&store->charges[tier], &store->targets, timeline, tier);
}

/* Enough for a full tier of rows like this one, so that a steady tick need not allocate. Pages that history has not
 * reached cost nothing. */
static size_t roomy_capacity(const Store *store, Tier tier, size_t row_count) {
    size_t steady = MAX(row_count * store->retention.rows[tier], store->charges[tier].count + row_count);
    return MIN(steady + steady / 2, most_charges(store, tier));
}

static bool has_room(const Charges *charges, size_t count) {
    return charges->count + count <= charges->capacity;
}

bool budget_make_room_for_charges(Store *store, Tier tier, size_t count) {
    Charges *charges = &store->charges[tier];
    size_t kept = charges_from(charges, 0);
    if (charges->count - kept > kept / 4 || !has_room(charges, count))
        charges_compact(charges, &store->targets, &store->timeline, tier);
    else
        return true;

    /* With little room to spare, each row would need a compaction. */
    size_t spare = share_of(charges->capacity, DROPPED_AT_ONCE);
    if (has_room(charges, count + spare / 2))
        return true;
    for (Tier each = tier; each < TIER_COUNT; each++)
        if (roomy_capacity(store, each, count) > store->charges[each].capacity)
            charges_set_capacity(&store->charges[each], roomy_capacity(store, each, count));
    if (!has_room(charges, count + spare / 2))
        drop_least_significant(store, tier, charges->count + count + spare - charges->capacity);
    /* What must stay can be more than the limit, as the machine's shortest history can. */
    return has_room(charges, count) || charges_set_capacity(charges, 2 * (charges->count + count)) >= 0;
}

static void fit_charges(Store *store, Tier tier) {
    Charges *charges = &store->charges[tier];
    size_t most = most_charges(store, tier), kept = charges_from(charges, 0);
    size_t must_stay = charges_from(charges, first_row_to_stay(store, tier));
    bool is_full = ring_count(&charges->starts) == charges->starts.capacity;
    bool is_over_limit = charges->capacity > MAX(most, 4 * must_stay);
    bool is_mostly_empty = is_full && kept < charges->capacity / 8;
    if (!is_over_limit && !is_mostly_empty)
        return;
    charges_compact(charges, &store->targets, &store->timeline, tier);
    if (charges->count > most)
        drop_least_significant(store, tier, charges->count - most);
    charges_set_capacity(charges, MIN(2 * charges->count, most));
}

static bool can_be_forgotten(const Store *store, const Target *target) {
    return spans_last_end(&target->lives) < store->timeline.end_ns;
}

/* Only takes their rows and totals. The targets themselves then expire. */
static void forget_least_significant(Store *store, uint64_t wanted_bytes) {
    judge_significance(store, TIER_SAMPLES, TIER_MINUTES);
    uint64_t by_rank[RANKS] = {0};
    TARGETS_EACH(target, &store->targets)
        if (can_be_forgotten(store, target))
            by_rank[rank_of(target)] += target_bytes(target);

    Cut cut = find_cut(by_rank, wanted_bytes);
    TARGETS_EACH(target, &store->targets) {
        if (!can_be_forgotten(store, target) || !cut_takes(&cut, target))
            continue;
        store_export_target(store, target, false, 0);
        target_drop_counts(target);
        for (Tier tier = 0; tier < TIER_COUNT; tier++)
            target->dropped_until_ns[tier] = TIME_NEVER;
    }
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        charges_compact(&store->charges[tier], &store->targets, &store->timeline, tier);
}

static void fit_names(Store *store) {
    uint64_t living = 0, gone = 0;
    TARGETS_EACH(target, &store->targets) {
        if (can_be_forgotten(store, target))
            gone += target_bytes(target);
        else
            living += target_bytes(target);
    }
    /* However many live, there is some room for those that have gone. */
    uint64_t share = share_of(bytes_for_targets(store), NAMES_SHARE), most = share - MIN(living, share / 2);
    if (gone > most)
        forget_least_significant(store, gone - most + share_of(most, DROPPED_AT_ONCE));
}

/* The one that ended first goes first. */
static void fit_past_series(Store *store) {
    uint64_t left = left_by_the_machine(store);
    uint64_t for_targets = store->targets.count_slots > 0 ? share_of(store->memory_limit, TARGETS_SHARE) : 0;
    uint64_t most = MAX(left - MIN(for_targets, left), share_of(store->memory_limit, PAST_SERIES_SHARE));
    while (budget_past_series_bytes(store) > most) {
        Series *oldest = NULL;
        SERIES_EACH(series, store)
            if (!series_is_fed(series) && kept_bytes(series) > 0 &&
                (!oldest || spans_last_end(&series->lives) < spans_last_end(&oldest->lives)))
                oldest = series;
        if (!oldest)
            break;
        for (Tier tier = 0; tier < TIER_COUNT; tier++)
            ring_done(&oldest->machine.rows[tier]);
        oldest->lives.count = 0;
    }
}

void budget_enforce(Store *store) {
    fit_past_series(store);
    if (store->targets.capacity == 0)
        return;
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        fit_charges(store, tier);
    fit_names(store);
}

bool budget_has_dropped_rows(const Store *store) {
    TARGETS_EACH(target, &store->targets)
        for (Tier tier = 0; tier < TIER_COUNT; tier++)
            if (target->dropped_until_ns[tier] > timeline_oldest_in(&store->timeline, tier))
                return true;
    return false;
}
