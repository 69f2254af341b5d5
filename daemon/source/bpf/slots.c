#include "daemon/source/bpf/slots.h"

#include <assert.h>

#include "common/linux/os.h"
#include "daemon/source/perf/scaler.h"

/* A row whose group ran for less than this, and for under half of its time, saw little but the aftermath of a switch.
 * Scaling that up would mislead. */
#define THIN_NS (200 * NS_PER_US)
/* The timer that rotates the groups also preempts tasks. So a group can run for only the first or last microseconds of
 * each of a task's turns. Those are the kernel's, and say nothing of the task. */
#define EDGES_NS NS_PER_MS
#define EDGES_FRACTION 20

static uint32_t bit(size_t slot) {
    return UINT32_C(1) << slot;
}

static uint32_t mask_of(const Tap *tap) {
    return (bit(tap->members.count) - 1) << tap->first_slot;
}

void slots_choose_taps(CpuSlots *slots, const Attribution *attribution, const Lane *lane, BpfCpu *shared) {
    size_t charged = 0, flushed = 0;
    slots->tap_count = 0;
    LIST_EACH(tap, attribution->taps) {
        if (!lane_is_in(lane, tap->group->domain))
            continue;
        assert(slots->tap_count < BPF_MAX_SLOTS);
        slots->taps[slots->tap_count++] = (TapState){.tap = tap, .gap = GAP_ABSENT};
        charged = MAX(charged, tap->first_slot + tap->members.count);
        if (tap->readout_slots)
            flushed = MAX(flushed, tap->clock_slot + 1);
    }
    shared->slot_count = (uint16_t)charged;
    shared->flush_slot_count = (uint16_t)flushed;
}

bool slots_expect_readout(const CpuSlots *slots) {
    for (const TapState *state = slots->taps; state < slots->taps + slots->tap_count; state++)
        if (state->tap->readout_slots & slots->filled && state->gap == GAP_NONE && !state->takes_turns)
            return true;
    return false;
}

void slots_follow_reads(CpuSlots *slots, const Source *machine, size_t lane) {
    for (TapState *state = slots->taps; state < slots->taps + slots->tap_count; state++) {
        MachineCounter counter = machine_source_counter(machine, state->tap->group, lane);
        uint64_t enabled_ns = counter.times.enabled_ns - state->times.enabled_ns;
        if (enabled_ns > 0)
            state->takes_turns = counter.times.running_ns - state->times.running_ns != enabled_ns;
        state->times = counter.times;
        bool is_live = (slots->live & mask_of(state->tap)) == mask_of(state->tap);
        if (is_live || counter.gap != GAP_NONE)
            state->gap = counter.gap;
    }
}

static void release(CpuSlots *slots, const OsBpf *bpf, int cpu, size_t slot) {
    os_bpf_clear_slot(bpf, cpu, slot);
    slots->filled &= ~bit(slot);
    slots->live &= ~bit(slot);
}

bool slots_fill(CpuSlots *slots, const OsBpf *bpf, const Source *machine, size_t lane, int cpu) {
    int wanted[BPF_MAX_SLOTS];
    for (size_t slot = 0; slot < BPF_MAX_SLOTS; slot++)
        wanted[slot] = -1;
    for (const TapState *state = slots->taps; state < slots->taps + slots->tap_count; state++) {
        const Tap *tap = state->tap;
        const int *fds = machine_source_counter(machine, tap->group, lane).fds;
        for (size_t i = 0; fds && i < tap->members.count; i++)
            wanted[tap->first_slot + i] = fds[tap->members.items[i]];
        if (fds && tap->readout_slots)
            wanted[tap->clock_slot] = fds[planned_group_clock(tap->group)];
    }

    for (size_t slot = 0; slot < BPF_MAX_SLOTS; slot++)
        if (slots->filled & bit(slot) && slots->fds[slot] != wanted[slot])
            release(slots, bpf, cpu, slot);
    for (size_t slot = 0; slot < BPF_MAX_SLOTS; slot++) {
        if (wanted[slot] < 0 || slots->filled & bit(slot))
            continue;
        if (os_bpf_fill_slot(bpf, cpu, slot, wanted[slot]) < 0) {
            for (size_t i = 0; i < slots->tap_count; i++)
                if (mask_of(slots->taps[i].tap) & ~slots->filled)
                    slots->taps[i].gap = GAP_FAILED;
            return false;
        }
        slots->fds[slot] = wanted[slot];
        slots->filled |= bit(slot);
    }
    return true;
}

static uint32_t slots_holding(const CpuSlots *slots, const int *fds, size_t count) {
    uint32_t holding = 0;
    for (size_t slot = 0; slot < BPF_MAX_SLOTS; slot++)
        for (size_t i = 0; slots->filled & bit(slot) && i < count; i++)
            if (slots->fds[slot] == fds[i])
                holding |= bit(slot);
    return holding;
}

bool slots_hold_any(const CpuSlots *slots, const int *fds, size_t count) {
    return slots_holding(slots, fds, count) != 0;
}

void slots_release(CpuSlots *slots, const OsBpf *bpf, int cpu, const int *fds, size_t count, Gap reason) {
    uint32_t holding = slots_holding(slots, fds, count);
    /* The kernel lets go of a counter only a grace period after its slot was cleared. Until then it would take turns
     * with its successor, or stand in a trial's way. */
    os_perf_ioctl(fds[0], PERF_EVENT_IOC_DISABLE);
    for (size_t slot = 0; slot < BPF_MAX_SLOTS; slot++)
        if (holding & bit(slot))
            release(slots, bpf, cpu, slot);
    for (TapState *state = slots->taps; state < slots->taps + slots->tap_count; state++) {
        if (mask_of(state->tap) & holding) {
            state->gap = reason;
            state->readout = (Readout){0};
        }
    }
}

void slots_release_all(CpuSlots *slots, const OsBpf *bpf, int cpu) {
    for (size_t slot = 0; slot < BPF_MAX_SLOTS; slot++)
        if (slots->filled & bit(slot))
            release(slots, bpf, cpu, slot);
}

static bool is_possible(const Tap *tap, const BpfRow *row) {
    double most = most_events_per_ns(tap->group->domain->kind) * (double)(row->time_ns + SCALER_SLACK_NS);
    LIST_EACH(feed, tap->feeds)
        if ((double)row->counts[feed.slot] > most)
            return false;
    return true;
}

static Share missed(uint64_t time_ns, Gap gap) {
    /* A task that ran did so on a CPU that was online. */
    return (Share){.missed_ns = time_ns, .gap = gap_is_halt(gap) ? GAP_FAILED : gap};
}

/* The row's share of any of the tap's series, with `count` as what a count is multiplied by. */
static Share judge_row(const CpuSlots *slots, const TapState *state, const BpfRow *row, bool is_sliver) {
    const Tap *tap = state->tap;
    uint64_t time_ns = row->time_ns;
    if ((slots->live & mask_of(tap)) != mask_of(tap))
        return is_sliver ? (Share){0} : missed(time_ns, gap_worse(state->gap, GAP_ABSENT));
    if (!is_possible(tap, row))
        return missed(time_ns, GAP_INVALID);

    /* The group's clock and the program's are read a moment apart, which adds up over short turns. So the group's is
     * used only when there is a need. */
    bool uses_clock = tap->has_clock && (state->takes_turns || state->gap != GAP_NONE || slots->was_unplugged);
    uint64_t running_ns = uses_clock ? MIN(row->counts[tap->first_slot], time_ns) : time_ns;
    Share counted = {.count = 1, .covered_ns = running_ns, .running_ns = running_ns};
    if (slots->was_unplugged || state->gap != GAP_NONE) {
        Share lost =
            missed(uses_clock ? time_ns - running_ns : time_ns, slots->was_unplugged ? GAP_FAILED : state->gap);
        share_add(&counted, &lost);
    } else if (running_ns == 0 || running_ns < MIN(EDGES_NS, time_ns / EDGES_FRACTION)) {
        counted = (Share){.unseen_ns = time_ns};
    } else if (running_ns < MIN(THIN_NS, time_ns / 2)) {
        counted.unseen_ns = time_ns - running_ns;
    } else {
        counted.count = (double)time_ns / (double)running_ns;
        counted.covered_ns = time_ns;
    }
    return counted;
}

GroupTimes slots_read_row(const CpuSlots *slots, const TapState *state, const BpfRow *row, bool is_sliver,
                          Share *shares) {
    const Share any = judge_row(slots, state, row, is_sliver);
    LIST_EACH(feed, state->tap->feeds) {
        Share *share = &shares[feed.series];
        *share = any;
        share->count *= (double)row->counts[feed.slot] * feed.scale;
        share->lost_seconds = feed.share * (double)any.missed_ns / NS_PER_SECOND;
    }
    return (GroupTimes){row->time_ns, any.running_ns};
}
