#include "clients/pmctl/commands/hotspots/tally.h"

#include <errno.h>
#include <search.h>

enum {
    TALLY_MAX_BYTES = 16 << 20,
    /* What an item costs besides itself: its node in a tree, its place in a list, and the allocator's share. */
    ITEM_OVERHEAD_BYTES = 96,
};

typedef union StackRoom {
    SampledStack stack;
    char bytes[sizeof(SampledStack) + STACK_MAX_DEPTH * sizeof(Location *)];
} StackRoom;

/* A sample on its way into the tally. */
typedef struct Entry {
    Tally *tally;
    Processes *processes;
    Process *process;
    pid_t tid;
    SampledStack *stack;
} Entry;

static int compare_locations(const void *a, const void *b) {
    uint64_t left = ((const Location *)a)->place.offset, right = ((const Location *)b)->place.offset;
    return (left > right) - (left < right);
}

static int compare_stacks(const void *a, const void *b) {
    const SampledStack *left = a, *right = b;
    if (left->process != right->process)
        return (uintptr_t)left->process < (uintptr_t)right->process ? -1 : 1;
    if (left->depth != right->depth)
        return left->depth < right->depth ? -1 : 1;
    return memcmp(left->frames, right->frames, left->depth * sizeof(left->frames[0]));
}

static bool make_room(Tally *tally, size_t bytes) {
    if (tally->bytes >= TALLY_MAX_BYTES)
        return false;
    tally->bytes += bytes + ITEM_OVERHEAD_BYTES;
    return true;
}

static int push_place(const Entry *entry, CodePlace place) {
    CodeFile *file = place.file;
    Location wanted = {.place = {file, file->kind == CODE_UNKNOWN ? 0 : place.offset}};
    Location **found = tfind(&wanted, &file->locations, compare_locations);
    if (!found) {
        if (!make_room(entry->tally, sizeof(Location)))
            return -ENOSPC;
        Location *location = ARENA_NEW(&entry->tally->arena, Location);
        if (!location)
            return -ENOMEM;
        *location = wanted;
        found = tsearch(location, &file->locations, compare_locations);
        if (!found)
            return -ENOMEM;
        file->location_count++;
    }
    entry->stack->frames[entry->stack->depth++] = *found;
    return 0;
}

/* `context` is a PERF_CONTEXT_*. */
static int locate(const Entry *entry, uint64_t context, uint64_t address, CodePlace *ret) {
    CodeFiles *files = entry->processes->files;
    if (context == PERF_CONTEXT_USER)
        return process_locate(entry->processes, entry->process, entry->tid, address, ret);
    *ret = (CodePlace){context == PERF_CONTEXT_KERNEL ? files->kernel : files->guest, address};
    return 0;
}

static uint64_t context_of(const SampleRecord *sample) {
    switch (sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) {
    case PERF_RECORD_MISC_USER:
        return PERF_CONTEXT_USER;
    case PERF_RECORD_MISC_KERNEL:
        return PERF_CONTEXT_KERNEL;
    default:
        return PERF_CONTEXT_GUEST;
    }
}

/* A chain has a part for the kernel and one for user space. Each begins with a marker and the address that was
 * interrupted, and goes on with return addresses. */
static int push_callers(const Entry *entry, const SampleRecord *sample) {
    uint64_t context = PERF_CONTEXT_GUEST;
    for (uint64_t i = 0; i < sample->chain_length && entry->stack->depth < STACK_MAX_DEPTH; i++) {
        uint64_t address = sample->chain[i];
        if (address >= PERF_CONTEXT_MAX) {
            context = address;
            continue;
        }
        bool was_interrupted = i > 0 && sample->chain[i - 1] == context;
        if (was_interrupted && context == context_of(sample))
            continue;
        /* A return address is past its call, and so may be in the next function. */
        CodePlace place;
        int r = locate(entry, context, was_interrupted ? address : address - 1, &place);
        /* Code without frame pointers leaves anything in their register. */
        if (r < 0 || place.file->kind == CODE_UNKNOWN)
            return r;
        r = push_place(entry, place);
        if (r < 0)
            return r;
    }
    return 0;
}

static int find_or_keep(Tally *tally, const SampledStack *stack, SampledStack **ret) {
    SampledStack **found = tfind(stack, &tally->tree, compare_stacks);
    if (found) {
        *ret = *found;
        return 0;
    }
    size_t size = sizeof(*stack) + stack->depth * sizeof(stack->frames[0]);
    if (!make_room(tally, size))
        return -ENOSPC;
    SampledStack *kept = arena_alloc(&tally->arena, 1, size);
    if (!kept)
        return -ENOMEM;
    memcpy(kept, stack, size);
    if (!tsearch(kept, &tally->tree, compare_stacks) || !LIST_APPEND(&tally->arena, tally->stacks, kept))
        return -ENOMEM;
    *ret = kept;
    return 0;
}

static int find_stack(const Entry *entry, const SampleRecord *sample, bool has_chain, SampledStack **ret) {
    CodePlace place;
    int r = locate(entry, context_of(sample), sample->address, &place);
    if (r >= 0)
        r = push_place(entry, place);
    if (r >= 0 && has_chain)
        r = push_callers(entry, sample);
    return r < 0 ? r : find_or_keep(entry->tally, entry->stack, ret);
}

int tally_add(Tally *tally, Processes *processes, const SampleRecord *sample, bool has_chain, uint64_t weight) {
    Process *process;
    int r = processes_of_sample(processes, sample, &process);
    if (r < 0 || !process)
        return r;

    StackRoom room;
    room.stack = (SampledStack){.process = process->label};
    SampledStack *stack = NULL;
    r = find_stack(&(Entry){tally, processes, process, sample->tid, &room.stack}, sample, has_chain, &stack);
    if (r == -ENOSPC) {
        tally->dropped++;
        tally->dropped_weight += (double)weight;
        return 0;
    }
    if (r < 0)
        return r;

    stack->samples++;
    stack->weight += (double)weight;
    stack->frames[0]->place.file->weight += (double)weight;
    if (tally->samples++ == 0)
        tally->first_sample_ns = sample->time_ns;
    tally->exact_samples += (sample->header.misc & PERF_RECORD_MISC_EXACT_IP) != 0;
    tally->weight += (double)weight;
    tally->squared_weight += (double)weight * (double)weight;
    return 0;
}

static void leave_to_the_arena(UNUSED void *stack) {
}

void tally_done(Tally *tally) {
    tdestroy(tally->tree, leave_to_the_arena);
    arena_done(&tally->arena);
    *tally = (Tally){0};
}
