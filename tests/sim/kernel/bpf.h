#pragma once

/* The BPF program, behind daemon/bpf/loader.h and os-bpf.h. */

#include "tests/sim/kernel/model.h"

typedef struct BpfSettings {
    /* What the load fails with, or 0. */
    int load_errno;
    /* What reading one counter in a charge costs, as the program measures it. No virtual time passes for it. */
    uint64_t read_cost_ns;
    /* How much faster than the counters' clock a flush's goes, as under NTP. */
    double clock_drift;
} BpfSettings;

typedef struct BpfUse {
    unsigned hooks;
    uint64_t filled_slots, flushes;
} BpfUse;

extern BpfSettings bpf_settings;
extern BpfUse bpf_use;

/* Call these before and after a change to what runs on the CPU. */
void bpf_catch_up(Cpu *cpu);
void bpf_note_occupants(Cpu *cpu);
void bpf_note_directory(const Node *node, bool removed);

/* From now on each CPU makes so many switches a second. They cost what they would, and move no count. */
void bpf_set_switches(double per_second, double process_share, double cgroup_share);
/* The line of /proc/stat that counts them. */
void bpf_write_proc_stat(void);
