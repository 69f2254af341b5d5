#pragma once

/* Drains each CPU's table of the BPF program into the charges of cgroups and processes, and keeps the machine's
 * counters in its slots. */

#include "daemon/source/bpf/cgroup-charges.h"
#include "daemon/source/bpf/process-charges.h"
#include "daemon/source/bpf/slots.h"

typedef struct CpuReader {
    CpuSlots slots;
    bool has_taps;
    /* Its table also has work from a time that nothing was charged for, or of a CPU that was not followed. */
    bool is_stale;
    uint64_t drained_ns;
    /* The table that a flush has made ours, until it is drained. With -ENXIO it is the active one of an offline CPU. */
    BpfTable *flushed;
    int flush_result;
    uint64_t flushed_ns;
} CpuReader;

typedef struct BpfReader {
    SourceContext *context;
    const Source *machine;
    OsBpf *bpf;
    CpuReader *cpus; /* By lane. */
    size_t lane_count;
    CgroupCharges cgroups;
    ProcessCharges processes;
    bool by_process;
    /* Unless it is hooked and not paused, the time is an outage, and what is drained is thrown away. */
    bool is_hooked;
    bool is_paused;
} BpfReader;

/* Makes room for the store's lanes. */
int reader_fit(BpfReader *reader);
/* After a change of setup. */
void reader_forget_taps(BpfReader *reader);
/* Puts the open counters into their slots. Returns false when some must be tried again. */
bool reader_fill_slots(BpfReader *reader);
/* Before the machine's source closes a group's counters on a lane. */
void reader_release(BpfReader *reader, size_t lane, const int *fds, size_t count, Gap reason);
void reader_release_all(BpfReader *reader);

/* A LaneReader's calls, on a BpfReader. The first flushes, and reader_drain() must follow in the same sweep. */
void reader_interrupt(void *userdata, size_t lane);
bool reader_take_values(void *userdata, size_t lane, const PlannedGroup *plan, uint64_t *values);
/* After the machine's sweep. */
void reader_drain(BpfReader *reader, const Sweep *sweep);
/* Between two sweeps: drains only the tables that are filling up. */
void reader_relieve(BpfReader *reader);
/* The program was off, and knows neither who runs nor since when. */
void reader_start_afresh(BpfReader *reader);
/* Call it right after a drain. */
void reader_tell_processes_apart(BpfReader *reader, bool by_process);

/* All that the program has done, on every CPU. */
BpfWork reader_work(const BpfReader *reader);
/* What a charge takes, by the flushes so far. 0 without any. */
uint64_t reader_flush_cost_ns(const BpfReader *reader);
