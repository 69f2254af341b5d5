#include "daemon/source/bpf/process-charges.h"

#include <inttypes.h>

#include "common/base/array.h"
#include "common/base/text.h"
#include "daemon/store/target-labels.h"

enum {
    FIRST_CAPACITY = 64,
    MOST_PROCESSES = 8192,
};

struct SampledProcess {
    uint64_t pid;
    uint64_t last_ns; /* Of the row that the next two are from. */
    char name[BPF_NAME_SIZE];
    TargetName *cgroup; /* A reference, or NULL. */
    double significance;
};

static Share *shares_of(const ProcessCharges *charges, size_t index) {
    return &charges->shares[index * charges->series->count];
}

static uint32_t *bucket_of(const ProcessCharges *charges, uint64_t pid) {
    size_t mask = 2 * charges->capacity - 1, at = pid * UINT64_C(0x9e3779b97f4a7c15) >> 40 & mask;
    while (charges->buckets[at] != 0 && charges->items[charges->buckets[at] - 1].pid != pid)
        at = (at + 1) & mask;
    return &charges->buckets[at];
}

static bool grow(ProcessCharges *charges) {
    size_t old = charges->capacity, capacity = MAX(2 * old, FIRST_CAPACITY), width = charges->series->count;
    if (capacity > MOST_PROCESSES || !ARRAY_GROW(charges->items, old, capacity) ||
        !ARRAY_GROW(charges->shares, old * width, capacity * width) ||
        !ARRAY_GROW(charges->buckets, 2 * old, 2 * capacity))
        return false;
    charges->capacity = capacity;
    memset(charges->buckets, 0, 2 * capacity * sizeof(*charges->buckets));
    for (size_t i = 0; i < charges->count; i++)
        *bucket_of(charges, charges->items[i].pid) = (uint32_t)i + 1;
    return true;
}

void process_charges_add(ProcessCharges *charges, const BpfRow *row, TargetName *cgroup, const Share *shares) {
    bool has_room = charges->count < charges->capacity || grow(charges);
    uint32_t *bucket = charges->capacity > 0 ? bucket_of(charges, row->key.pid) : NULL;
    if (!bucket || (*bucket == 0 && !has_room))
        return;
    if (*bucket == 0) {
        charges->items[charges->count++] = (SampledProcess){.pid = row->key.pid};
        *bucket = (uint32_t)charges->count;
    }

    SampledProcess *process = &charges->items[*bucket - 1];
    if (row->last_ns >= process->last_ns) {
        process->last_ns = row->last_ns;
        memcpy(process->name, row->name, sizeof(process->name) - 1);
        target_name_unref(process->cgroup);
        process->cgroup = cgroup ? target_name_ref(cgroup) : NULL;
    }
    for (size_t i = 0; i < charges->series->count; i++)
        share_add(&shares_of(charges, *bucket - 1)[i], &shares[i]);
}

/* One for which the group never ran has no count, and is weighed by its time. Left out, it would seem to have been
 * idle. */
static void weigh(const ProcessCharges *charges) {
    for (size_t series = 0; series < charges->series->count; series++) {
        double total = 0, total_ns = 0;
        for (size_t i = 0; i < charges->count; i++) {
            const Share *share = &shares_of(charges, i)[series];
            total += share->count;
            total_ns += (double)(share->covered_ns + share->unseen_ns);
        }
        for (size_t i = 0; i < charges->count; i++) {
            const Share *share = &shares_of(charges, i)[series];
            double part = process_significance(share->count, total);
            if (share->covered_ns == 0 && share->unseen_ns > 0)
                part = (double)share->unseen_ns / total_ns;
            charges->items[i].significance = MAX(charges->items[i].significance, part);
        }
    }
}

static SampledProcess *take_most_significant(const ProcessCharges *charges) {
    SampledProcess *best = NULL;
    for (SampledProcess *process = charges->items; process < charges->items + charges->count; process++)
        if (process->significance > (best ? best->significance : 0))
            best = process;
    if (best)
        best->significance = 0;
    return best;
}

/* A process has one life, from its first sample among the top to its last. Gives NULL when memory runs out. */
static Target *living_target(Store *store, const char *id, const TargetName *cgroup) {
    Target *target = targets_find(&store->targets, TARGET_KIND_PROCESS, id);
    bool is_alive = target && target_is_alive(target);
    if (is_alive && target_name_is_in(target->name, cgroup))
        return target;
    CLEANUP(target_name_unref) TargetName *name = target_name_of_process(id, cgroup);
    if (!name)
        return NULL;
    if (is_alive) {
        store_rename_target(store, target, name);
        return target;
    }
    uint64_t begin_ns = target && target->lives.count > 0 ? spans_last_end(&target->lives) : store->timeline.end_ns;
    return store_begin_target(store, name, begin_ns, &target) < 0 ? NULL : target;
}

static void charge_process(const ProcessCharges *charges, const SampledProcess *process, Span when) {
    /* A byte that is not printable takes four. */
    char name[4 * BPF_NAME_SIZE], id[sizeof(name) + 24];
    text_copy_printable(name, sizeof(name), process->name);
    text_format(id, sizeof(id), "%s:%" PRIu64, name, process->pid);
    Target *target = living_target(charges->store, id, process->cgroup);
    for (size_t i = 0; target && i < charges->series->count; i++) {
        const Share *share = &shares_of(charges, (size_t)(process - charges->items))[i];
        const Series *series = charges->series->items[i];
        if (share->covered_ns > 0) {
            const Work work = share_estimate(share, (Pending){0}, when);
            target_add(charges->store, target, series, &work);
        } else if (share->unseen_ns > 0) {
            target_miss(charges->store, target, series, GAP_STARVED, share->unseen_ns);
        }
        if (share->gap != GAP_NONE)
            target_miss(charges->store, target, series, share->gap, share->missed_ns);
    }
}

/* An outage would be one for cgroups too. So the rest of the machine has a target, which only carries this gap. */
static void note_blindness(const ProcessCharges *charges) {
    Target *rest = living_target(charges->store, OTHER_ID, NULL);
    for (size_t i = 0; rest && i < charges->series->count; i++)
        target_miss(charges->store, rest, charges->series->items[i], GAP_OVERHEAD, 0);
}

static void empty(ProcessCharges *charges) {
    if (charges->count == 0)
        return;
    for (size_t i = 0; i < charges->count; i++)
        target_name_unref(charges->items[i].cgroup);
    memset(charges->shares, 0, charges->count * charges->series->count * sizeof(Share));
    memset(charges->buckets, 0, 2 * charges->capacity * sizeof(*charges->buckets));
    charges->count = 0;
}

void process_charges_hand_on(ProcessCharges *charges, Span when) {
    weigh(charges);
    for (size_t kept = 0; kept < charges->store->top_processes && charges->count > 0; kept++) {
        const SampledProcess *process = take_most_significant(charges);
        if (!process)
            break;
        charge_process(charges, process, when);
    }
    if (charges->was_blind)
        note_blindness(charges);
    charges->was_blind = false;
    empty(charges);
}

void process_charges_retire(const ProcessCharges *charges, uint64_t row, uint64_t now_ns) {
    TARGETS_EACH(target, &charges->store->targets) {
        if (target->name->kind != TARGET_KIND_PROCESS || !target_is_alive(target) ||
            target->next_row[TIER_SAMPLES] > row)
            continue;
        store_end_target(target, now_ns);
    }
}

void process_charges_done(ProcessCharges *charges) {
    empty(charges);
    free(charges->items);
    free(charges->shares);
    free(charges->buckets);
    *charges = (ProcessCharges){.store = charges->store, .series = charges->series};
}
