#include "daemon/store/top-processes.h"

#include "common/base/text.h"
#include "daemon/store/target-labels.h"

/* NULL for a cgroup, and for the target that only carries the gaps of the rest. */
static Target *process_of(const Store *store, const Charge *charge) {
    Target *target = store->targets.by_number[charge->target];
    bool is_process = target && target->name->kind == TARGET_KIND_PROCESS;
    return is_process && !text_equal(target->name->id, OTHER_ID) ? target : NULL;
}

/* Returns how many processes the row has. */
static size_t weigh(const Store *store, ChargeRow row) {
    double totals[1 << TARGET_SLOT_BITS];
    memset(totals, 0, store->targets.count_slots * sizeof(totals[0]));
    size_t count = 0;
    for (size_t i = 0; i < row.count; i++) {
        Target *process = process_of(store, &row.items[i]);
        if (!process)
            continue;
        if (i == 0 || row.items[i - 1].target != row.items[i].target)
            count++;
        process->significance = 0;
        process->is_top = false;
        totals[row.items[i].slot] += row.items[i].count;
    }
    for (const Charge *charge = row.items; charge < row.items + row.count; charge++) {
        Target *process = process_of(store, charge);
        if (process)
            process->significance =
                MAX(process->significance, (float)process_significance(charge->count, totals[charge->slot]));
    }
    return count;
}

static void choose_next(const Store *store, ChargeRow row) {
    Target *best = NULL;
    for (const Charge *charge = row.items; charge < row.items + row.count; charge++) {
        Target *target = store->targets.by_number[charge->target];
        bool is_better = target && !target->is_top && (!best || target->significance > best->significance);
        if (is_better && process_of(store, charge))
            best = target;
    }
    if (best)
        best->is_top = true;
}

void keep_top_processes(Store *store, Tier tier) {
    Charges *charges = &store->charges[tier];
    ChargeRow row = charges_row(charges, charges->starts.next - 1);
    /* With 0, processes have just been switched off, and these are the last. */
    if (row.count == 0 || store->top_processes == 0 || weigh(store, row) <= store->top_processes)
        return;
    for (size_t chosen = 0; chosen < store->top_processes; chosen++)
        choose_next(store, row);
    size_t kept = 0;
    for (size_t i = 0; i < row.count; i++) {
        const Target *process = process_of(store, &row.items[i]);
        if (!process || process->is_top)
            row.items[kept++] = row.items[i];
    }
    charges->count -= row.count - kept;
}
