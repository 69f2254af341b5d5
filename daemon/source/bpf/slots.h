#pragma once

/* One CPU's slots: which of the machine's counters are in them, and what a row of the program's means.
 *
 * A slot is empty, filled, or live. The program's first charge after a slot is filled takes the counter's whole past,
 * so a slot is live only from the next flush on. A tap counts only while all its slots are. */

#include "daemon/bpf/os-bpf.h"
#include "daemon/source/bpf/readout.h"
#include "daemon/source/bpf/share.h"
#include "daemon/source/perf/machine-source.h"

/* How a tap's group has fared since the last drain, by the daemon's own reads of it. */
typedef struct TapState {
    const Tap *tap;
    GroupTimes times; /* The group's, as they were last seen. */
    bool takes_turns;
    Gap gap; /* Why it counts nothing, when it does not. */
    Readout readout;
} TapState;

/* Zero is one with no taps and empty slots. */
typedef struct CpuSlots {
    uint32_t filled; /* A bit for each slot. */
    uint32_t live;
    int fds[BPF_MAX_SLOTS]; /* Borrowed from the machine's source, which says when it closes one. */
    TapState taps[BPF_MAX_SLOTS];
    size_t tap_count;
    bool was_unplugged; /* Hotplug has stopped its counters at some time since the last drain. */
} CpuSlots;

/* Takes the taps that count on the lane, and tells the program how many slots they need. */
void slots_choose_taps(CpuSlots *slots, const Attribution *attribution, const Lane *lane, BpfCpu *shared);
/* Whether a flush is likely to spare a read(). */
bool slots_expect_readout(const CpuSlots *slots);
/* Notes what the machine's latest reads have found. */
void slots_follow_reads(CpuSlots *slots, const Source *machine, size_t lane);
/* Gives each slot its open counter, and empties the others. Returns false if one could not be filled. */
bool slots_fill(CpuSlots *slots, const OsBpf *bpf, const Source *machine, size_t lane, int cpu);
bool slots_hold_any(const CpuSlots *slots, const int *fds, size_t count);
/* Empties those that hold one of these counters. */
void slots_release(CpuSlots *slots, const OsBpf *bpf, int cpu, const int *fds, size_t count, Gap reason);
void slots_release_all(CpuSlots *slots, const OsBpf *bpf, int cpu);

/* Sets the row's share of each series that the tap feeds, and gives the tap's times. With `is_sliver`, the drain is too
 * short for a slot that is not live to be worth a gap. */
GroupTimes slots_read_row(const CpuSlots *slots, const TapState *state, const BpfRow *row, bool is_sliver,
                          Share *shares);
