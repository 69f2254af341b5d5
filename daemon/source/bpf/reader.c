#include "daemon/source/bpf/reader.h"

#include <assert.h>

#include "common/base/array.h"
#include "common/linux/os.h"

/* A time shorter than an interval by this factor is not worth a mark in the history. */
#define NEGLIGIBLE_FRACTION 50
/* Two flushes that are apart by no more than this part of an interval count as one instant. */
#define INSTANT_FRACTION 200

static int cpu_of(const BpfReader *reader, size_t lane) {
    return reader->context->store->cpus.items[lane].place.cpu;
}

/* The program has room only for the CPUs that the kernel called possible. No other gets taps. */
static bool has_room(const BpfReader *reader, size_t lane) {
    size_t count;
    os_bpf_cpus(reader->bpf, &count);
    return (size_t)cpu_of(reader, lane) < count;
}

static BpfCpu *shared_of(const BpfReader *reader, size_t lane) {
    size_t count;
    BpfCpu *all = os_bpf_cpus(reader->bpf, &count);
    assert((size_t)cpu_of(reader, lane) < count);
    return &all[cpu_of(reader, lane)];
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

/* After a failure the table stays active, and the next flush has its rows. */
static void flush_cpu(BpfReader *reader, size_t lane) {
    CpuReader *cpu = &reader->cpus[lane];
    BpfCpu *shared = shared_of(reader, lane);
    BpfTable *table = &shared->tables[shared->active % 2];
    cpu->flush_result = os_bpf_flush(reader->bpf, cpu_of(reader, lane));
    cpu->flushed_ns = os_now_ns();
    /* Nothing runs on an offline CPU, so its rows are whole and ours. */
    if (cpu->flush_result >= 0 || cpu->flush_result == -ENXIO)
        cpu->flushed = table;
}

/* Flushes first, unless the machine's sweep has done so. Returns whether the flush ran. */
static bool drain_cpu(BpfReader *reader, size_t lane) {
    CpuReader *cpu = &reader->cpus[lane];
    if (!cpu->flushed)
        flush_cpu(reader, lane);
    BpfTable *table = TAKE(cpu->flushed);
    if (!table)
        return false;
    int r = cpu->flush_result;
    if (r == -ENXIO)
        cpu->slots.was_unplugged = false;

    uint64_t now_ns = cpu->flushed_ns;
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
        if (!has_room(reader, lane))
            continue;
        BpfCpu *shared = shared_of(reader, lane);
        if (!cpu->has_taps)
            slots_choose_taps(&cpu->slots, &reader->cgroups.setup->attribution, counted, shared);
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

void reader_interrupt(void *userdata, size_t lane) {
    BpfReader *reader = userdata;
    if (lane < reader->lane_count && is_followed(reader, lane) && slots_expect_readout(&reader->cpus[lane].slots))
        flush_cpu(reader, lane);
}

bool reader_take_values(void *userdata, size_t lane, const PlannedGroup *plan, uint64_t *values) {
    BpfReader *reader = userdata;
    CpuReader *cpu = lane < reader->lane_count ? &reader->cpus[lane] : NULL;
    if (!cpu || !cpu->flushed || cpu->flush_result < 0)
        return false;
    for (TapState *state = cpu->slots.taps; state < cpu->slots.taps + cpu->slots.tap_count; state++)
        if (state->tap->group == plan)
            return readout_take(&state->readout, state->tap, &shared_of(reader, lane)->flush,
                                reader->context->status->interval_ns, values);
    return false;
}

static bool are_close(const BpfReader *reader, uint64_t a_ns, uint64_t b_ns) {
    return MAX(a_ns, b_ns) - MIN(a_ns, b_ns) <= reader->context->status->interval_ns / INSTANT_FRACTION;
}

/* The time that a count was read for, when that reaches well beyond the row. Else all of it is the row's. */
static Span read_for(const BpfReader *reader, const Sweep *sweep, Span read) {
    bool is_late = sweep->ends_row && read.end_ns > sweep->now_ns && !are_close(reader, read.end_ns, sweep->now_ns);
    return is_late ? (Span){MAX(read.start_ns, reader->context->store->timeline.end_ns), read.end_ns} : (Span){0};
}

/* Returns whether the CPU has a table to drain. */
static bool flush_if_needed(BpfReader *reader, size_t lane, const Sweep *sweep) {
    CpuReader *cpu = &reader->cpus[lane];
    if (!is_followed(reader, lane)) {
        cpu->is_stale = true;
        return false;
    }
    slots_follow_reads(&cpu->slots, reader->machine, lane);
    if (cpu->flushed)
        return true;
    if (reader->is_hooked && (cpu->is_stale || has_work(reader, lane)))
        flush_cpu(reader, lane);
    else
        cpu->drained_ns = sweep->now_ns;
    return cpu->flushed != NULL;
}

void reader_drain(BpfReader *reader, const Sweep *sweep) {
    /* What was drained between two sweeps is all the row's, however late this one is. */
    cgroup_charges_hand_on(&reader->cgroups, (Span){0}, false);
    /* The counts of several CPUs are added up as a batch if they were read for about the same time. */
    Span batch = {0};
    uint64_t last_flush_ns = sweep->now_ns;
    for (size_t lane = 0; lane < reader->lane_count; lane++) {
        if (!flush_if_needed(reader, lane, sweep))
            continue;
        const Span read = {reader->cpus[lane].drained_ns, reader->cpus[lane].flushed_ns - sweep->suspended_ns};
        if (!are_close(reader, read.start_ns, batch.start_ns) || !are_close(reader, read.end_ns, batch.end_ns)) {
            if (batch.end_ns > 0)
                cgroup_charges_hand_on(&reader->cgroups, read_for(reader, sweep, batch), false);
            batch = read;
        }
        drain_cpu(reader, lane);
        last_flush_ns = MAX(last_flush_ns, read.end_ns);
    }
    os_bpf_read_news(reader->bpf, take_news, reader);
    cgroup_charges_hand_on(&reader->cgroups, read_for(reader, sweep, batch), sweep->ends_row);
    if (sweep->ends_row)
        process_charges_hand_on(&reader->processes, read_for(reader, sweep, (Span){0, last_flush_ns}));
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
        uint64_t cost_ns = reader->cpus[lane].slots.live ? shared_of(reader, lane)->flush.charge_ns : 0;
        if (cost_ns > 0 && (least_ns == 0 || cost_ns < least_ns))
            least_ns = cost_ns;
    }
    return least_ns;
}
