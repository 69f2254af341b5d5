#include "daemon/query/target-sums.h"

#include <limits.h>

#include "common/base/array.h"
#include "common/base/text.h"
#include "daemon/query/range-sums.h"
#include "daemon/store/charging.h"

void target_sums_begin(TargetSums *sums, size_t input_count) {
    arena_done(&sums->arena);
    sums->input_count = input_count;
    sums->outages = NULL;
    sums->early_hole_seconds = 0;
    sums->early_hole = GAP_NONE;
    for (size_t i = 0; i < sums->count; i++)
        sums->items[i] = (SliceTarget){.name = sums->items[i].name};
}

static bool is_in(const Target *target, TargetKind kind, Span span) {
    return target->name->kind == kind && spans_overlap_ns(&target->lives, span) > 0;
}

static int compare_names(const TargetName *a, const TargetName *b) {
    return a == b ? 0 : target_name_compare(a, b->kind, b->id);
}

/* Moves on to where the name is, or would be. Both lists are sorted, so one pass finds all. */
static bool seek(const TargetSums *sums, const TargetName *name, size_t *at) {
    int order = 1;
    while (*at < sums->count && (order = compare_names(sums->items[*at].name, name)) < 0)
        (*at)++;
    return *at < sums->count && order == 0;
}

static int insert_missing(TargetSums *sums, const Store *store, TargetKind kind, Span span, size_t missing) {
    SliceTarget *items = calloc(sums->count + missing, sizeof(*items));
    if (!items)
        return -ENOMEM;
    size_t at = 0, copied = 0, count = 0;
    TARGETS_EACH(target, &store->targets) {
        if (!is_in(target, kind, span) || seek(sums, target->name, &at))
            continue;
        while (copied < at)
            items[count++] = sums->items[copied++];
        items[count++] = (SliceTarget){.name = target_name_ref(target->name)};
    }
    while (copied < sums->count)
        items[count++] = sums->items[copied++];
    free(sums->items);
    sums->items = items;
    sums->count = count;
    sums->changes++;
    return 0;
}

int target_sums_list(TargetSums *sums, const Store *store, TargetKind kind, Span span, bool takes_labels) {
    size_t at = 0, missing = 0;
    TARGETS_EACH(target, &store->targets) {
        if (!is_in(target, kind, span))
            continue;
        if (!seek(sums, target->name, &at)) {
            missing++;
        } else if (takes_labels && sums->items[at].name != target->name) {
            if (!target_names_equal(sums->items[at].name, target->name))
                sums->changes++;
            target_name_unref(sums->items[at].name);
            sums->items[at].name = target_name_ref(target->name);
        }
    }
    return missing > 0 ? insert_missing(sums, store, kind, span, missing) : 0;
}

/* Pairs of the store's targets and ours, for one run of rows. */
typedef struct Pairing {
    const Store *store;
    SliceTarget **by_number;
    Gap *outages;
} Pairing;

static int pair_targets(TargetSums *sums, const Pairing *pairing, TargetKind kind, Span span) {
    size_t at = 0, living = 0, width = sums->input_count;
    TARGETS_EACH(target, &pairing->store->targets) {
        if (!is_in(target, kind, span) || !seek(sums, target->name, &at))
            continue;
        pairing->by_number[target->number] = &sums->items[at];
        sums->items[at].lived_seconds += (double)spans_overlap_ns(&target->lives, span) / NS_PER_SECOND;
        if (!sums->items[at].inputs)
            living++;
    }
    TargetInputSum *room = arena_alloc(&sums->arena, living * width + 1, sizeof(*room));
    if (!room)
        return -ENOMEM;
    for (size_t i = 0; i < sums->count; i++) {
        if (sums->items[i].lived_seconds > 0 && !sums->items[i].inputs) {
            sums->items[i].inputs = room;
            room += width;
        }
    }
    return 0;
}

/* Where the first row begins that the memory limit has left the target. */
static uint64_t kept_from(const Timeline *timeline, const Target *target, RowRun run) {
    for (uint64_t row = run.first; row < run.first + run.count; row++) {
        uint64_t start_ns = timeline_run_span(timeline, (RowRun){run.tier, row, 1}).start_ns;
        if (start_ns >= target->dropped_until_ns[run.tier])
            return start_ns;
    }
    return timeline_run_span(timeline, run).end_ns;
}

static bool lives_throughout(const Target *target, Span span) {
    return spans_overlap_ns(&target->lives, span) == span_ns(span);
}

static void add_watched_time(const Pairing *pairing, size_t input, InputRows rows) {
    const Store *store = pairing->store;
    const Span span = timeline_run_span(&store->timeline, rows.run);
    Gap usual_gap = GAP_ABSENT;
    double usual_seconds = rows.series ? store_watched_seconds(store, NULL, rows.series, span, &usual_gap) : 0;
    pairing->outages[input] = gap_worse(pairing->outages[input], usual_gap);
    TARGETS_EACH(target, &store->targets) {
        if (!pairing->by_number[target->number])
            continue;
        TargetInputSum *sum = &pairing->by_number[target->number]->inputs[input];
        Span kept = {kept_from(&store->timeline, target, rows.run), span.end_ns};
        Gap gap = usual_gap;
        if (!rows.series || (kept.start_ns == span.start_ns && lives_throughout(target, span)))
            sum->watched_seconds += usual_seconds;
        else
            sum->watched_seconds += store_watched_seconds(store, target, rows.series, kept, &gap);
        if (spans_overlap_ns(&target->lives, (Span){span.start_ns, kept.start_ns}) > 0)
            gap = gap_worse(gap, GAP_DROPPED);
        sum->charges.gap = gap_worse(sum->charges.gap, gap);
    }
}

static size_t add_charges(const Pairing *pairing, size_t input, InputRows rows) {
    const Store *store = pairing->store;
    Tier tier = rows.run.tier;
    size_t visited = 0;
    for (uint64_t row = rows.run.first; row < rows.run.first + rows.run.count; row++) {
        Span span = timeline_run_span(&store->timeline, (RowRun){tier, row, 1});
        ChargeRow listed = charges_row(&store->charges[tier], row);
        visited += listed.count;
        for (size_t i = 0; i < listed.count; i++) {
            const Charge *charge = &listed.items[i];
            SliceTarget *summed = charge->slot == rows.series->target_slot ? pairing->by_number[charge->target] : NULL;
            if (summed && span.start_ns >= store->targets.by_number[charge->target]->dropped_until_ns[tier])
                charge_sum_add(&summed->inputs[input].charges, charge, tier, span_seconds(span));
        }
    }
    return visited;
}

static void add_ranges(const Pairing *pairing, size_t input, RangeRows rows, RowRun run) {
    const Store *store = pairing->store;
    TARGETS_EACH(target, &store->targets) {
        if (!pairing->by_number[target->number])
            continue;
        TargetInputSum *sum = &pairing->by_number[target->number]->inputs[input];
        sum->is_short |= rows.is_short;
        if (rows.merged)
            range_add_target_merged(&sum->range, store, target->number, rows.merged, run);
        if (rows.formula)
            range_add_target_samples(&sum->range, store, target->number, rows.formula, rows.inputs, run);
    }
}

/* Marks the targets that lived in this row. */
static void mark_living(TargetSums *sums, const Pairing *pairing, Tier tier, uint64_t row) {
    const Span span = timeline_run_span(&pairing->store->timeline, (RowRun){tier, row, 1});
    for (size_t i = 0; i < sums->count; i++)
        sums->items[i].lives_on = false;
    TARGETS_EACH(target, &pairing->store->targets)
        if (pairing->by_number[target->number])
            pairing->by_number[target->number]->lives_on = spans_overlap_ns(&target->lives, span) > span_ns(span) / 2;
}

void target_sums_add_hole(TargetSums *sums, double seconds, Gap gap) {
    if (!sums->outages) {
        sums->early_hole_seconds += seconds;
        sums->early_hole = gap_worse(sums->early_hole, gap);
        return;
    }
    for (size_t i = 0; i < sums->count; i++) {
        SliceTarget *target = &sums->items[i];
        if (!target->lives_on)
            continue;
        target->lived_seconds += seconds;
        for (size_t input = 0; input < sums->input_count; input++)
            target->inputs[input].charges.gap = gap_worse(target->inputs[input].charges.gap, gap);
    }
}

ssize_t target_sums_add(TargetSums *sums, const Inputs *inputs, const Store *store, bool is_live, TargetKind kind,
                        RowRun run) {
    const Span span = timeline_run_span(&store->timeline, run);
    CLEANUP(free) SliceTarget **by_number = calloc(store->targets.capacity + 1, sizeof(SliceTarget *));
    if (!sums->outages)
        sums->outages = arena_alloc(&sums->arena, sums->input_count + 1, sizeof(Gap));
    const Pairing pairing = {store, by_number, sums->outages};
    if (!by_number || !sums->outages || target_sums_list(sums, store, kind, span, is_live) < 0 ||
        pair_targets(sums, &pairing, kind, span) < 0)
        return -ENOMEM;

    if (sums->early_hole != GAP_NONE) {
        mark_living(sums, &pairing, run.tier, run.first);
        target_sums_add_hole(sums, sums->early_hole_seconds, sums->early_hole);
        sums->early_hole = GAP_NONE;
    }
    mark_living(sums, &pairing, run.tier, run.first + run.count - 1);

    /* A target costs about as much as this many charges. */
    size_t work = 4 * store->targets.count * (inputs->list.count + 2);
    for (size_t input = 0; input < inputs->list.count; input++) {
        if (inputs->list.items[input].is_range) {
            add_ranges(&pairing, input, range_rows_find(inputs, &inputs->list.items[input], store, run), run);
            work += 4 * store->targets.count * run.count;
            continue;
        }
        for (RowRun rest = run; rest.count > 0;) {
            InputRows rows = input_take_rows(&inputs->list.items[input], store, &rest);
            add_watched_time(&pairing, input, rows);
            if (rows.series)
                work += add_charges(&pairing, input, rows);
        }
    }
    return (ssize_t)work;
}

void target_sums_prune(TargetSums *sums) {
    size_t kept = 0;
    for (size_t i = 0; i < sums->count; i++) {
        if (sums->items[i].inputs)
            sums->items[kept++] = sums->items[i];
        else
            target_name_unref(sums->items[i].name);
    }
    if (kept < sums->count)
        sums->changes++;
    sums->count = kept;
}

void target_sums_done(TargetSums *sums) {
    for (size_t i = 0; i < sums->count; i++)
        target_name_unref(sums->items[i].name);
    free(sums->items);
    arena_done(&sums->arena);
    *sums = (TargetSums){0};
}

const SliceTarget *target_sums_find(const TargetSums *sums, TargetKind kind, const char *id) {
    size_t low = 0, high = sums->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = target_name_compare(sums->items[middle].name, kind, id);
        if (order == 0)
            return &sums->items[middle];
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

const SliceTarget *target_sums_find_parent(const TargetSums *sums, const TargetName *name) {
    /* A byte that is not printable takes four. */
    char path[4 * PATH_MAX];
    if (name->kind != TARGET_KIND_CGROUP || text_equal(name->id, "/") ||
        !text_format(path, sizeof(path), "%s", name->id))
        return NULL;
    for (char *slash; (slash = strrchr(path, '/'));) {
        *slash = '\0';
        const SliceTarget *parent = target_sums_find(sums, name->kind, path[0] ? path : "/");
        if (parent)
            return parent;
    }
    return NULL;
}
