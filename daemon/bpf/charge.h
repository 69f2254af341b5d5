#pragma once

/* What the BPF program does with a BpfCpu. It is apart from the kernel's hooks so that the simulator can run it too.
 * The daemon can write to all of a BpfCpu, so the verifier wants each index bounded where it is used. */

#include "daemon/bpf/shared.h"

#define CHARGE_INLINE static inline __attribute__((always_inline))

/* The file that includes this one defines these. A read that fails gives a negative errno. */
CHARGE_INLINE __u64 charge_read_counter(__u32 index);
CHARGE_INLINE __u64 charge_read_clock(void);
CHARGE_INLINE void charge_name_process(BpfRow *row);

enum {
    CHARGE_PROBES = 16,
    CHARGE_MAX_ERRNO = 4095,
    /* A charge that took longer was interrupted by a hypervisor, and says nothing of its cost. */
    CHARGE_LONGEST_NS = 500000,
};

/* Finds the key's row, or takes a new one while fewer than `limit` are in use. */
CHARGE_INLINE BpfRow *charge_find_row(BpfTable *table, BpfKey key, __u64 limit) {
    __u64 hash = (key.cgroup * 0x9e3779b97f4a7c15ULL + key.pid) * 0xd6e8feb86659fd93ULL >> 40;
    for (__u32 probe = 0; probe < CHARGE_PROBES; probe++) {
        __u16 *bucket = &table->buckets[(hash + probe) % BPF_MAX_BUCKETS];
        __u64 index = *bucket;
        if (index == 0) {
            index = table->used;
            if (index >= limit)
                return 0;
            table->used = index + 1;
            *bucket = (__u16)(index + 1);
            table->rows[index].key = key;
            return &table->rows[index];
        }
        BpfRow *row = &table->rows[(index - 1) % BPF_MAX_ROWS];
        if (row->key.cgroup == key.cgroup && row->key.pid == key.pid)
            return row;
    }
    return 0;
}

CHARGE_INLINE BpfRow *charge_choose_row(BpfCpu *state) {
    BpfTable *table = &state->tables[state->active % 2];
    BpfKey key = state->running;
    BpfRow *row = 0;
    if (state->by_process && key.pid != 0)
        row = charge_find_row(table, key, BPF_MAX_PROCESS_ROWS);
    if (row) {
        charge_name_process(row);
        return row;
    }
    key.pid = 0;
    row = charge_find_row(table, key, BPF_MAX_ROWS - 1);
    if (row)
        return row;
    row = &table->rows[BPF_MAX_ROWS - 1];
    row->key.cgroup = CGROUP_ID_OVERFLOW;
    return row;
}

CHARGE_INLINE int charge_is_error(__u64 reading) {
    return reading >= (__u64)-CHARGE_MAX_ERRNO;
}

CHARGE_INLINE void charge_note_reading(BpfFlush *flush, __u32 slot, __u64 reading) {
    flush->readings[slot] = reading;
    flush->read_slots |= 1ULL << slot;
}

/* Gives what was counted since the last charge to the one that ran. Returns how long that took. `flush` may be NULL. */
CHARGE_INLINE __u64 charge(BpfCpu *state, __u32 cpu, BpfFlush *flush) {
    __u64 now_ns = charge_read_clock();
    BpfRow *row = charge_choose_row(state);
    row->time_ns += now_ns - state->since_ns;
    row->last_ns = now_ns;
    state->since_ns = now_ns;
    for (__u32 slot = 0; slot < BPF_MAX_SLOTS && slot < state->slot_count; slot++) {
        __u64 reading = charge_read_counter(cpu * BPF_MAX_SLOTS + slot);
        if (charge_is_error(reading))
            continue;
        row->counts[slot] += reading - state->readings[slot];
        state->readings[slot] = reading;
        if (flush)
            charge_note_reading(flush, slot, reading);
    }
    __u64 took_ns = charge_read_clock() - now_ns;
    return took_ns < CHARGE_LONGEST_NS ? took_ns : CHARGE_LONGEST_NS;
}

/* `next` gets the CPU. */
CHARGE_INLINE void charge_switch(BpfCpu *state, __u32 cpu, BpfKey next) {
    int other_cgroup = next.cgroup != state->running.cgroup;
    int other_process = other_cgroup || next.pid != state->running.pid;
    state->work.switches++;
    state->work.cgroup_changes += other_cgroup;
    state->work.process_changes += other_process;
    if (state->by_process ? other_process : other_cgroup) {
        state->work.charges_ns += charge(state, cpu, 0);
        state->work.charges++;
    }
    state->running = next;
}

/* `running` keeps the CPU, and may have been moved to another cgroup. */
CHARGE_INLINE void charge_flush(BpfCpu *state, __u32 cpu, BpfKey running) {
    BpfFlush *flush = &state->flush;
    flush->read_slots = 0;
    flush->charge_ns = charge(state, cpu, flush);
    flush->at_ns = state->since_ns;
    for (__u32 slot = 0; slot < BPF_MAX_SLOTS && slot < state->flush_slot_count; slot++) {
        if (slot < state->slot_count)
            continue;
        __u64 reading = charge_read_counter(cpu * BPF_MAX_SLOTS + slot);
        if (!charge_is_error(reading))
            charge_note_reading(flush, slot, reading);
    }
    state->running = running;
    state->active ^= 1;
}
