#include "daemon/store/charging.h"

#include <assert.h>
#include <errno.h>

#include "common/base/text.h"
#include "daemon/store/store-private.h"
#include "daemon/store/top-processes.h"

/* Less of a row than this going unread is no gap. */
#define NEGLIGIBLE_SHARE 1e-4

int store_begin_target(Store *store, TargetName *name, uint64_t now_ns, Target **ret) {
    Target *target = NULL;
    int r = targets_get(&store->targets, name, &target);
    if (r < 0)
        return r;
    if (target_is_alive(target))
        return -EEXIST;
    if (spans_reserve(&target->lives) < 0 || target_make_room(target, &store->targets) < 0)
        return -ENOMEM;
    store_rename_target(store, target, name);
    spans_add(&target->lives, (Span){now_ns, TIME_NEVER});
    *ret = target;
    return 0;
}

void store_end_target(Target *target, uint64_t now_ns) {
    spans_end(&target->lives, now_ns);
}

void store_rename_target(Store *store, Target *target, TargetName *name) {
    assert(text_equal(name->id, target->name->id));
    TargetName *old = target->name;
    target->name = target_name_ref(name);
    target_name_unref(old);
    if (target->is_exported)
        store->generation++;
}

void store_export_target(Store *store, Target *target, bool is_exported, uint64_t now_ns) {
    if (target->is_exported == is_exported)
        return;
    target->is_exported = is_exported;
    target->exported_ns = now_ns;
    store->generation++;
}

void store_note_outage(Store *store, Span span, Gap gap) {
    spans_add(&store->outages[gap], span);
    if (!gap_loses_counts(gap))
        return;
    TARGETS_EACH(target, &store->targets) {
        if (!target->is_exported)
            continue;
        double seconds = (double)spans_overlap_ns(&target->lives, span) / NS_PER_SECOND;
        for (size_t slot = 0; slot < target->count_slots; slot++)
            target->counts[slot].gap_seconds += seconds;
    }
}

/* For a span in which the target lived throughout. */
static uint64_t watched_ns(const Store *store, const Series *series, Span span, Gap *gap) {
    uint64_t fed_ns = 0, out_ns = 0;
    SPANS_EACH_IN(fed, &series->lives, span) {
        fed_ns += span_ns(fed);
        for (Gap reason = 0; reason < GAP_COUNT; reason++) {
            uint64_t overlap_ns = spans_overlap_ns(&store->outages[reason], fed);
            out_ns += overlap_ns;
            if (overlap_ns > 0)
                *gap = gap_worse(*gap, reason);
        }
    }
    if (fed_ns < span_ns(span))
        *gap = gap_worse(*gap, GAP_ABSENT);
    return fed_ns - MIN(out_ns, fed_ns);
}

double store_watched_seconds(const Store *store, const Target *target, const Series *series, Span span, Gap *ret_gap) {
    *ret_gap = GAP_NONE;
    if (!target)
        return (double)watched_ns(store, series, span, ret_gap) / NS_PER_SECOND;
    uint64_t sum_ns = 0;
    SPANS_EACH_IN(life, &target->lives, span)
        sum_ns += watched_ns(store, series, life, ret_gap);
    return (double)sum_ns / NS_PER_SECOND;
}

static TargetCount *touch(Store *store, Target *target, const Series *series) {
    assert(series->key.scope == SCOPE_CGROUP && series->target_slot < target->count_slots);
    store->targets.touched[target->number / 64] |= UINT64_C(1) << target->number % 64;
    return &target->counts[series->target_slot];
}

/* A merged row is final, and keeps its gap. */
static uint64_t first_pending_row(const Store *store, Pending pending) {
    const Ring *rows = &store->timeline.spans[TIER_SAMPLES];
    return MAX(rows->next - MIN(pending.rows, ring_count(rows)), store->timeline.unmerged[TIER_SAMPLES]);
}

static void fill_charge(Charge *charge, double count, float cpu_time_ns, double coverage) {
    double all = charge->count + count;
    if (all > 0)
        coverage = (charge->count * (double)charge->coverage / FULL_COVERAGE + count * coverage) / all;
    charge_set_coverage(charge, coverage);
    charge->count = (float)all;
    charge->blind = 0;
    /* Some CPUs' shares may be left, but not what only rounding leaves. */
    bool is_whole = cpu_time_ns >= charge->pending_ns * (1 - 1e-3F);
    charge->pending_ns = is_whole ? 0 : charge->pending_ns - cpu_time_ns;
    if (is_whole && charge->gap == GAP_PENDING)
        charge->gap = GAP_NONE;
}

/* Gives each pending row the part of the estimate for which the target ran in it. */
static void fill_pending_rows(Store *store, const Target *target, const Series *series, const Work *work,
                              double late_ns) {
    double count_per_ns = work->count / (double)work->times.enabled_ns;
    double coverage = (double)work->times.running_ns / (double)work->times.enabled_ns;
    uint64_t first = first_pending_row(store, work->pending), next = store->timeline.spans[TIER_SAMPLES].next;
    double open_ns = 0;
    for (uint64_t row = first; row < next; row++) {
        const Charge *charge = charges_find(&store->charges[TIER_SAMPLES], row, target->number, series->target_slot);
        open_ns += charge ? charge->pending_ns : 0;
    }
    /* The rest is what other CPUs' counters wait to give. */
    double our_share = open_ns > late_ns ? late_ns / open_ns : 1;
    for (uint64_t row = first; row < next; row++) {
        Charge *charge = charges_find(&store->charges[TIER_SAMPLES], row, target->number, series->target_slot);
        if (charge && charge->pending_ns > 0)
            fill_charge(charge, count_per_ns * our_share * charge->pending_ns, (float)our_share * charge->pending_ns,
                        coverage);
    }
}

static double share_in(Span span, Span part) {
    return (double)span_ns(span_intersect(span, part)) / (double)span_ns(span);
}

/* A read comes some time after the tick that ends the row, and that delay varies. The count is therefore shared out by
 * the time that it really covers: whole in one row, it would make a burst of every slow sweep. */
void target_add(Store *store, Target *target, const Series *series, const Work *work) {
    TargetCount *counts = touch(store, target, series);
    total_add(&counts->total, work->count);

    double share = 1;
    if (work->pending.enabled_ns > 0 && work->times.enabled_ns > 0) {
        double late_ns = (double)MIN(work->pending.enabled_ns, work->times.enabled_ns);
        fill_pending_rows(store, target, series, work, late_ns);
        share -= late_ns / (double)work->times.enabled_ns;
    }
    counts->enabled_ns += (float)(share * (double)work->times.enabled_ns);
    counts->running_ns += (float)(share * (double)work->times.running_ns);
    if (work->sees_all)
        counts->seen = (Span){0, TIME_NEVER};
    if (span_ns(work->when) == 0) {
        counts->count += (float)(share * work->count);
        return;
    }

    const Span row = {store->timeline.end_ns, store->row_end_ns}, later = {store->row_end_ns, TIME_NEVER};
    counts->count += (float)(share * work->count * share_in(work->when, row));
    counts->count_ahead += (float)(share * work->count * share_in(work->when, later));
    if (span_ns(counts->seen) == 0)
        counts->seen = work->when;
    counts->seen = (Span){MIN(counts->seen.start_ns, work->when.start_ns), MAX(counts->seen.end_ns, work->when.end_ns)};
}

void target_miss(Store *store, Target *target, const Series *series, Gap gap, uint64_t cpu_time_ns) {
    TargetCount *counts = touch(store, target, series);
    counts->gap = (uint8_t)gap_worse((Gap)counts->gap, gap);
    counts->missed_ns += (float)cpu_time_ns;
    if (gap == GAP_PENDING)
        counts->pending_ns += (float)cpu_time_ns;
}

void target_abandon(Store *store, const Target *target, const Series *series, Pending pending, Gap gap) {
    for (uint64_t row = first_pending_row(store, pending); row < store->timeline.spans[TIER_SAMPLES].next; row++) {
        Charge *charge = charges_find(&store->charges[TIER_SAMPLES], row, target->number, series->target_slot);
        if (charge && charge->pending_ns > 0)
            charge->gap = gap_worse((Gap)charge->gap, gap_once_final(gap_worse(gap, GAP_PENDING))) & SAMPLE_GAP_MASK;
    }
}

static bool covers(Span outer, Span inner) {
    return outer.start_ns <= inner.start_ns && outer.end_ns >= inner.end_ns;
}

/* The time in which the target lived, and no read saw any of its work. */
static double blind_seconds(const Store *store, const Target *target, const Series *series, Span row) {
    const TargetCount *counts = &target->counts[series->target_slot];
    bool ran_unseen = counts->missed_ns > 0 && counts->running_ns <= 0;
    bool was_left_alone = span_ns(counts->seen) == 0 && counts->gap == GAP_NONE;
    if (was_left_alone || (covers(counts->seen, row) && !ran_unseen))
        return 0;

    Gap unused;
    double seconds = store_watched_seconds(store, target, series, row, &unused);
    if (!ran_unseen && span_ns(span_intersect(row, counts->seen)) > 0)
        seconds -= store_watched_seconds(store, target, series, span_intersect(row, counts->seen), &unused);
    return seconds > NEGLIGIBLE_SHARE * span_seconds(row) || ran_unseen ? seconds : 0;
}

/* Returns false when there is nothing to keep. */
static bool make_charge(const Store *store, const Target *target, const Series *series, Span row, Charge *ret) {
    const TargetCount *counts = &target->counts[series->target_slot];
    double blind = blind_seconds(store, target, series, row), wanted_ns = counts->enabled_ns + counts->missed_ns;
    double coverage = wanted_ns > 0 ? counts->running_ns / wanted_ns : 1;
    Gap gap = gap_worse((Gap)counts->gap, blind > 0 ? GAP_ABSENT : GAP_NONE);
    if (counts->count <= 0 && gap == GAP_NONE && coverage >= 1)
        return false;

    *ret = (Charge){.target = target->number & ((1U << TARGET_NUMBER_BITS) - 1),
                    .slot = series->target_slot & ((1U << TARGET_SLOT_BITS) - 1),
                    .gap = gap & SAMPLE_GAP_MASK,
                    .count = counts->count,
                    .pending_ns = counts->pending_ns};
    charge_set_blind(ret, blind, span_seconds(row));
    charge_set_coverage(ret, coverage);
    return true;
}

/* Returns whether the next row has something already. */
static bool start_row(TargetCount *counts, Span ended) {
    bool is_ahead = counts->count_ahead > 0;
    /* Else a row that leaves the target alone would seem to have been cut short. */
    Span seen = is_ahead ? (Span){ended.end_ns, counts->seen.end_ns} : (Span){0};
    *counts = (TargetCount){
        .total = counts->total, .gap_seconds = counts->gap_seconds, .count = counts->count_ahead, .seen = seen};
    return is_ahead;
}

/* The targets that the row under way has anything for, in the order of their numbers. Gives NULL after the last. */
static Target *next_touched(const Targets *targets, const Target *previous) {
    for (size_t number = previous ? previous->number + 1 : 0; number < targets->capacity;) {
        uint64_t rest = targets->touched[number / 64] >> number % 64;
        if (rest)
            return targets->by_number[number + (size_t)__builtin_ctzll(rest)];
        number += 64 - number % 64;
    }
    return NULL;
}

/* Makes the charges of the row, into `charges` if it is given. Returns how many there are. */
static size_t make_charges(const Store *store, Span row, Charges *charges) {
    const Series *by_slot[1 << TARGET_SLOT_BITS];
    memset(by_slot, 0, store->targets.count_slots * sizeof(by_slot[0]));
    SERIES_EACH(series, store)
        if (series->key.scope == SCOPE_CGROUP)
            by_slot[series->target_slot] = series;

    size_t count = 0;
    for (Target *target = NULL; (target = next_touched(&store->targets, target));) {
        for (size_t slot = 0; slot < target->count_slots; slot++) {
            Charge charge;
            if (!by_slot[slot] || !make_charge(store, target, by_slot[slot], row, &charge))
                continue;
            count++;
            if (charges) {
                charges_append(charges, charge);
                target->next_row[TIER_SAMPLES] = charges->starts.next;
            }
        }
    }
    return count;
}

static void start_rows(Targets *targets, Span ended) {
    for (Target *target = NULL; (target = next_touched(targets, target));) {
        bool is_ahead = false;
        for (size_t slot = 0; slot < target->count_slots; slot++)
            if (start_row(&target->counts[slot], ended))
                is_ahead = true;
        if (!is_ahead)
            targets->touched[target->number / 64] &= ~(UINT64_C(1) << target->number % 64);
    }
}

/* Without room for a row, no target may seem idle in it, nor in the coarser rows that it will be part of. */
static void give_up_row(Store *store, Tier tier, Span row) {
    for (Tier coarser = tier; coarser < TIER_COUNT; coarser++) {
        TARGETS_EACH(target, &store->targets)
            target->dropped_until_ns[coarser] = MAX(target->dropped_until_ns[coarser], row.end_ns);
        charges_compact(&store->charges[coarser], &store->targets, &store->timeline, coarser);
    }
}

void charging_commit(Store *store, Span span) {
    Charges *charges = &store->charges[TIER_SAMPLES];
    charges_begin_row(charges, store->timeline.spans[TIER_SAMPLES].next - 1);
    if (store->targets.count == 0)
        return;
    if (budget_make_room_for_charges(store, TIER_SAMPLES, make_charges(store, span, NULL)))
        make_charges(store, span, charges);
    else
        give_up_row(store, TIER_SAMPLES, span);
    start_rows(&store->targets, span);
}

void charging_merge(Store *store, RowRun run) {
    Tier tier = run.tier + 1;
    uint64_t row = store->timeline.spans[tier].next - 1;
    charges_begin_row(&store->charges[tier], row);
    size_t count = charges_merge(&store->charges[run.tier], &store->timeline, run, NULL);
    if (!budget_make_room_for_charges(store, tier, count)) {
        give_up_row(store, tier, timeline_run_span(&store->timeline, run));
        return;
    }
    charges_merge(&store->charges[run.tier], &store->timeline, run, &store->charges[tier]);
    keep_top_processes(store, tier);
    ChargeRow merged = charges_row(&store->charges[tier], row);
    for (size_t i = 0; i < merged.count; i++) {
        Target *target = store->targets.by_number[merged.items[i].target];
        if (target)
            target->next_row[tier] = row + 1;
    }
}
