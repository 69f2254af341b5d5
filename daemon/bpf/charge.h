#pragma once

/* What the BPF program does with a Tally. It is apart from the kernel's hooks so that the simulator can run it too.
 * The daemon can write to all of a Tally, so the verifier wants each index bounded where it is used. */

#include "daemon/bpf/tally.h"

#define CHARGE_INLINE static inline __attribute__((always_inline))

/* The file that includes this one defines these. A read that fails gives a negative errno. */
CHARGE_INLINE __u64 charge_read_counter(__u32 index);
CHARGE_INLINE __u64 charge_read_clock(void);
CHARGE_INLINE void charge_name_process(TallyRow *row);

enum {
    CHARGE_PROBES = 16,
    CHARGE_MAX_ERRNO = 4095,
    /* A charge that took longer was interrupted by a hypervisor, and says nothing of its cost. */
    CHARGE_LONGEST_NS = 500000,
};

/* Finds the key's row, or takes a new one while fewer than `limit` are in use. */
CHARGE_INLINE TallyRow *charge_find_row(TallyTable *table, TallyKey key, __u64 limit) {
    __u64 hash = (key.cgroup * 0x9e3779b97f4a7c15ULL + key.pid) * 0xd6e8feb86659fd93ULL >> 40;
    for (__u32 probe = 0; probe < CHARGE_PROBES; probe++) {
        __u16 *bucket = &table->buckets[(hash + probe) % TALLY_BUCKETS];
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
        TallyRow *row = &table->rows[(index - 1) % TALLY_ROWS];
        if (row->key.cgroup == key.cgroup && row->key.pid == key.pid)
            return row;
    }
    return 0;
}

CHARGE_INLINE TallyRow *charge_choose_row(Tally *tally) {
    TallyTable *table = &tally->tables[tally->active % 2];
    TallyKey key = tally->running;
    TallyRow *row = 0;
    if (tally->by_process && key.pid != 0)
        row = charge_find_row(table, key, TALLY_PROCESS_ROWS);
    if (row) {
        charge_name_process(row);
        return row;
    }
    key.pid = 0;
    row = charge_find_row(table, key, TALLY_ROWS - 1);
    if (row)
        return row;
    row = &table->rows[TALLY_ROWS - 1];
    row->key.cgroup = TALLY_OVERFLOW;
    return row;
}

/* Gives what was counted since the last charge to the one that ran. Returns how long that took. */
CHARGE_INLINE __u64 charge(Tally *tally, __u32 cpu) {
    __u64 now_ns = charge_read_clock();
    TallyRow *row = charge_choose_row(tally);
    row->time_ns += now_ns - tally->since_ns;
    row->last_ns = now_ns;
    tally->since_ns = now_ns;
    for (__u32 slot = 0; slot < TALLY_SLOTS && slot < tally->slot_count; slot++) {
        __u64 reading = charge_read_counter(cpu * TALLY_SLOTS + slot);
        if (reading >= (__u64)-CHARGE_MAX_ERRNO)
            continue;
        row->counts[slot] += reading - tally->readings[slot];
        tally->readings[slot] = reading;
    }
    __u64 took_ns = charge_read_clock() - now_ns;
    return took_ns < CHARGE_LONGEST_NS ? took_ns : CHARGE_LONGEST_NS;
}

/* `next` gets the CPU. */
CHARGE_INLINE void charge_switch(Tally *tally, __u32 cpu, TallyKey next) {
    int other_cgroup = next.cgroup != tally->running.cgroup;
    int other_process = other_cgroup || next.pid != tally->running.pid;
    tally->work.switches++;
    tally->work.cgroup_changes += other_cgroup;
    tally->work.process_changes += other_process;
    if (tally->by_process ? other_process : other_cgroup) {
        tally->work.charges_ns += charge(tally, cpu);
        tally->work.charges++;
    }
    tally->running = next;
}

/* `running` keeps the CPU, and may have been moved to another cgroup. */
CHARGE_INLINE void charge_flush(Tally *tally, __u32 cpu, TallyKey running) {
    tally->flush_ns = charge(tally, cpu);
    tally->running = running;
    tally->active ^= 1;
}
