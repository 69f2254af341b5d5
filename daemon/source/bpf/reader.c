#include "daemon/source/bpf/reader.h"

#include "common/base/array.h"
#include "common/linux/os.h"

/* A time shorter than an interval by this factor is not worth a mark in the history. */
#define NEGLIGIBLE_FRACTION 50

static int cpu_of(const BpfReader *reader, size_t lane) {
    return reader->context->store->cpus.items[lane].place.cpu;
}

/* NULL for a CPU that the kernel did not call possible. */
static BpfCpu *shared_of(const BpfReader *reader, size_t lane) {
    size_t count;
    BpfCpu *all = os_bpf_cpus(reader->bpf, &count);
    return (size_t)cpu_of(reader, lane) < count ? &all[cpu_of(reader, lane)] : NULL;
}

static uint64_t negligible_ns(const BpfReader *reader) {
    return reader->context->status->interval_ns / NEGLIGIBLE_FRACTION;
}

int reader_fit(BpfReader *reader) {
    size_t lanes = reader->context->store->cpus.count;
    if (!ARRAY_GROW(reader->cpus, reader->lane_count, lanes))
        return -ENOMEM;
    for (; reader->lane_count < lanes; reader->lane_count++)
        reader->cpus[reader->lane_count].is_stale = true;
    return 0;
}

void reader_forget_taps(BpfReader *reader) {
    for (size_t lane = 0; lane < reader->lane_count; lane++) {
        reader->cpus[lane].has_taps = false;
        reader->cpus[lane].slots.tap_count = 0;
    }
}

static void take_news(const CgroupNews *news, void *userdata) {
    BpfReader *reader = userdata;
    const Store *store = reader->context->store;
    /* What fails here is made up for by the next walk. */
    cgroup_tree_take_news(&reader->cgroups.tree, news,
                          reader->context->has_history ? store->timeline.end_ns : os_now_ns());
}

static void charge_row(BpfReader *reader, size_t lane, const BpfRow *row, bool is_sliver) {
    const CpuSlots *slots = &reader->cpus[lane].slots;
    Share shares[MAX_ATTRIBUTED_SERIES];
    memset(shares, 0, reader->cgroups.series->count * sizeof(shares[0]));
    CgroupNode *payer = cgroup_charges_payer(&reader->cgroups, row->key.cgroup);
    for (const TapState *state = slots->taps; state < slots->taps + slots->tap_count; state++) {
        GroupTimes times = slots_read_row(slots, state, row, is_sliver, shares);
        LIST_EACH(name, state->tap->timed)
            cgroup_charges_add_times(payer, (size_t)store_group_slot(reader->context->store, name), times);
    }
    if (payer)
        cgroup_charges_add(&reader->cgroups, payer, shares, row->time_ns);
    cgroup_charges_note_lane(payer, lane, row->time_ns, reader->context->status->interval_ns);
    if (row->key.pid != 0)
        process_charges_add(&reader->processes, row, payer && payer->target ? payer->target->name : NULL, shares);
}

static void charge_table(BpfReader *reader, size_t lane, const BpfTable *table, bool is_sliver) {
    os_bpf_read_news(reader->bpf, take_news, reader);
    for (size_t i = 0; i < MIN(table->used, BPF_MAX_ROWS - 1); i++)
        if (table->rows[i].key.cgroup != CGROUP_ID_IDLE && table->rows[i].time_ns > 0)
            charge_row(reader, lane, &table->rows[i], is_sliver);
    if (table->rows[BPF_MAX_ROWS - 1].time_ns > 0) {
        reader->context->status->attribution.overflow_ns += table->rows[BPF_MAX_ROWS - 1].time_ns;
        reader->context->status->attribution.overflowed_ns = os_now_ns();
    }
}

static void empty_table(BpfTable *table) {
    memset(table->rows, 0, MIN(table->used, BPF_MAX_ROWS) * sizeof(BpfRow));
    memset(table->buckets, 0, sizeof(table->buckets));
    table->rows[BPF_MAX_ROWS - 1] = (BpfRow){0};
    table->used = 0;
}

/* After a failure the table stays active, and the next drain has its rows. */
static bool drain_cpu(BpfReader *reader, size_t lane) {
    CpuReader *cpu = &reader->cpus[lane];
    BpfCpu *shared = shared_of(reader, lane);
    BpfTable *table = &shared->tables[shared->active % 2];
    int r = os_bpf_flush(reader->bpf, cpu_of(reader, lane));
    if (r < 0 && r != -ENXIO)
        return false;
    /* Nothing runs on an offline CPU, so its rows are whole and ours. */
    if (r == -ENXIO)
        cpu->slots.was_unplugged = false;

    uint64_t now_ns = os_now_ns();
    if (!cpu->is_stale && reader->is_hooked && !reader->is_paused && reader->context->has_history)
        charge_table(reader, lane, table, now_ns - cpu->drained_ns < negligible_ns(reader));
    empty_table(table);
    cpu->drained_ns = now_ns;
    cpu->slots.was_unplugged = false;
    if (r >= 0) {
        cpu->is_stale = false;
        cpu->slots.live = cpu->slots.filled;
    }
    return r >= 0;
}

static bool is_followed(const BpfReader *reader, size_t lane) {
    return reader->cpus[lane].has_taps && reader->context->store->cpus.items[lane].wanted;
}

bool reader_fill_slots(BpfReader *reader) {
    bool is_complete = true;
    for (size_t lane = 0; lane < reader->lane_count; lane++) {
        CpuReader *cpu = &reader->cpus[lane];
        const Lane *counted = &reader->context->store->cpus.items[lane];
        BpfCpu *shared = shared_of(reader, lane);
        if (!shared)
            continue;
        if (!cpu->has_taps)
            shared->slot_count = (uint32_t)slots_choose_taps(&cpu->slots, &reader->cgroups.setup->attribution, counted);
        cpu->has_taps = true;
        shared->by_process = reader->by_process;
        is_complete &= slots_fill(&cpu->slots, reader->bpf, reader->machine, lane, cpu_of(reader, lane));
        if (cpu->slots.live != cpu->slots.filled) {
            is_complete &= drain_cpu(reader, lane);
            slots_follow_reads(&cpu->slots, reader->machine, lane);
        }
    }
    return is_complete;
}

void reader_release(BpfReader *reader, size_t lane, const int *fds, size_t count, Gap reason) {
    CpuSlots *slots = lane < reader->lane_count ? &reader->cpus[lane].slots : NULL;
    if (!slots || !slots_hold_any(slots, fds, count))
        return;
    slots->was_unplugged = reason == GAP_OFFLINE;
    drain_cpu(reader, lane);
    slots_release(slots, reader->bpf, cpu_of(reader, lane), fds, count, reason);
}

void reader_release_all(BpfReader *reader) {
    for (size_t lane = 0; lane < reader->lane_count; lane++) {
        slots_release_all(&reader->cpus[lane].slots, reader->bpf, cpu_of(reader, lane));
        reader->cpus[lane] = (CpuReader){.is_stale = true};
    }
}

/* A CPU that has been idle since its last drain is left in peace. */
static bool has_work(const BpfReader *reader, size_t lane) {
    const volatile BpfCpu *shared = shared_of(reader, lane);
    return shared->running.cgroup != CGROUP_ID_IDLE || shared->tables[shared->active % 2].used > 0;
}

/* The time that a count was read for, when that reaches well beyond the row. Else all of it is the row's. */
static Span read_for(const BpfReader *reader, const Sweep *sweep, uint64_t now_ns) {
    bool is_late = sweep->ends_row && now_ns - sweep->now_ns > negligible_ns(reader);
    return is_late ? (Span){reader->context->store->timeline.end_ns, now_ns} : (Span){0};
}

void reader_drain(BpfReader *reader, const Sweep *sweep) {
    uint64_t drained_ns = os_now_ns() - sweep->suspended_ns, batch_ns = drained_ns;
    for (size_t lane = 0; reader->is_hooked && lane < reader->lane_count; lane++) {
        CpuReader *cpu = &reader->cpus[lane];
        if (!is_followed(reader, lane)) {
            cpu->is_stale = true;
            continue;
        }
        slots_follow_reads(&cpu->slots, reader->machine, lane);
        if (!cpu->is_stale && !has_work(reader, lane)) {
            cpu->drained_ns = sweep->now_ns;
            continue;
        }
        /* The CPUs whose counts are added up must have been read at about one time. */
        if (os_now_ns() - sweep->suspended_ns - batch_ns > negligible_ns(reader)) {
            cgroup_charges_hand_on(&reader->cgroups, read_for(reader, sweep, drained_ns), false);
            batch_ns = os_now_ns() - sweep->suspended_ns;
        }
        drain_cpu(reader, lane);
        drained_ns = cpu->drained_ns - sweep->suspended_ns;
        drained_ns = MAX(drained_ns, batch_ns);
    }
    os_bpf_read_news(reader->bpf, take_news, reader);
    const Span when = read_for(reader, sweep, drained_ns);
    cgroup_charges_hand_on(&reader->cgroups, when, sweep->ends_row);
    if (sweep->ends_row)
        process_charges_hand_on(&reader->processes, when);
    cgroup_charges_follow_tree(&reader->cgroups);
}

void reader_relieve(BpfReader *reader) {
    for (size_t lane = 0; lane < reader->lane_count; lane++) {
        const volatile BpfCpu *shared = is_followed(reader, lane) ? shared_of(reader, lane) : NULL;
        if (shared && shared->tables[shared->active % 2].used > BPF_MAX_PROCESS_ROWS / 2)
            drain_cpu(reader, lane);
    }
    os_bpf_read_news(reader->bpf, take_news, reader);
}

void reader_start_afresh(BpfReader *reader) {
    for (size_t lane = 0; lane < reader->lane_count; lane++) {
        reader->cpus[lane].is_stale = true;
        if (is_followed(reader, lane))
            drain_cpu(reader, lane);
    }
}

void reader_tell_processes_apart(BpfReader *reader, bool by_process) {
    reader->by_process = by_process;
    for (size_t lane = 0; lane < reader->lane_count; lane++)
        if (reader->cpus[lane].has_taps)
            shared_of(reader, lane)->by_process = by_process;
}

BpfWork reader_work(const BpfReader *reader) {
    BpfWork sum = {0};
    size_t count;
    const volatile BpfCpu *all = os_bpf_cpus(reader->bpf, &count);
    for (const volatile BpfCpu *cpu = all; cpu < all + count; cpu++) {
        sum.switches += cpu->work.switches;
        sum.process_changes += cpu->work.process_changes;
        sum.cgroup_changes += cpu->work.cgroup_changes;
        sum.charges += cpu->work.charges;
        sum.charges_ns += cpu->work.charges_ns;
    }
    return sum;
}

uint64_t reader_flush_cost_ns(const BpfReader *reader) {
    uint64_t least_ns = 0;
    for (size_t lane = 0; lane < reader->lane_count; lane++) {
        uint64_t cost_ns = reader->cpus[lane].slots.live ? shared_of(reader, lane)->flush_ns : 0;
        if (cost_ns > 0 && (least_ns == 0 || cost_ns < least_ns))
            least_ns = cost_ns;
    }
    return least_ns;
}
