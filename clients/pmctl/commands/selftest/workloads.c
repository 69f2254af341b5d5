#include "clients/pmctl/commands/selftest/workloads.h"

#include <assert.h>
#include <sys/mman.h>

#include "clients/pmctl/commands/selftest/loops.h"
#include "clients/pmctl/commands/selftest/spare-memory.h"
#include "common/base/quantity.h"
#include "common/base/text.h"

enum {
    MIB = 1 << 20,
    COMPUTE_ROUNDS = 25000000,
    BRANCH_ROUNDS = 5000000,
    FAULTED_PAGES = 4096,
    CHASED_LOADS = 1000000,
    /* More than any first-level TLB holds, and well inside any second level. */
    FEW_PAGES = 256,
    /* The largest second-level TLBs reach 16,384 small pages, as they join neighbours into one entry. */
    MANY_PAGES_BYTES = 256 * MIB,
    MANY_PAGES_AT_LEAST = 8192,
    /* Some L3 caches keep a line only once it has been used again. */
    WARMING_LAPS = 12,
};

static size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* The test runs on machines that are in service, so it never takes the last of their memory. */
static int check_memory(size_t size, Error *error) {
    uint64_t available = spare_memory_bytes();
    if (size > available / 2)
        return error_set(error, ENOMEM, "it needs %s, which is over half of the %s of memory available",
                         format_size(size).text, format_size(available).text);
    return 0;
}

static int field_map(Field *field, size_t size, bool huge_pages, Error *error) {
    int r = check_memory(size, error);
    if (r < 0)
        return r;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return error_set(error, errno, "cannot map %s: %m", format_size(size).text);
    /* A kernel without huge pages refuses both, and then has nothing to turn off. */
    madvise(memory, size, huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    field->memory = memory;
    field->size = size;
    return 0;
}

void field_done(Field *field) {
    if (field->memory)
        munmap(field->memory, field->size);
    *field = (Field){0};
}

/* Each place uses another of its lines, or the pointers of a page-strided chase would share one cache set. */
static void **pointer_in_place(const Field *field, size_t place) {
    size_t line = place & (field->stride / CACHE_LINE_BYTES - 1);
    return (void **)(field->memory + place * field->stride + line * CACHE_LINE_BYTES);
}

int field_link(Field *field, size_t size, size_t stride, bool huge_pages, Error *error) {
    int r = field_map(field, size, huge_pages, error);
    if (r < 0)
        return r;
    field->stride = stride;
    size_t places = size / stride;
    for (size_t i = 0; i < places; i++)
        *pointer_in_place(field, i) = pointer_in_place(field, i);

    /* Sattolo's shuffle: no place is swapped with itself, which leaves one cycle through all of them. */
    unsigned short seed[3] = {1, 2, 3};
    for (size_t i = places - 1; i > 0; i--) {
        void **here = pointer_in_place(field, i), **there = pointer_in_place(field, (size_t)nrand48(seed) % i);
        void *next = *here;
        *here = *there;
        *there = next;
    }
    field->cursor = pointer_in_place(field, 0);
    return 0;
}

static int prepare_compute(Field *field, UNUSED uint64_t l3_bytes, UNUSED Error *error) {
    field->steps = COMPUTE_ROUNDS;
    return 0;
}

static void run_compute(Field *field) {
    compute_loop(field->steps);
}

static int prepare_branches(Field *field, UNUSED uint64_t l3_bytes, UNUSED Error *error) {
    field->steps = BRANCH_ROUNDS;
    return 0;
}

static void run_branches(Field *field) {
    branch_loop(field->steps);
}

static int prepare_faults(Field *field, UNUSED uint64_t l3_bytes, Error *error) {
    field->steps = FAULTED_PAGES;
    field->stride = page_size();
    return field_map(field, FAULTED_PAGES * field->stride, false, error);
}

static void drop_pages(Field *field, Run run) {
    if (run == RUN_COLD)
        madvise(field->memory, field->size, MADV_DONTNEED);
}

static void run_faults(Field *field) {
    touch_pages(field->memory, field->steps, field->stride);
}

/* A sixteenth leaves room for the cache's other users. */
static int prepare_inside_l3(Field *field, uint64_t l3_bytes, Error *error) {
    size_t size = MAX(MIN(l3_bytes / 16, 2 * MIB), 64 * 1024);
    field->steps = size / CACHE_LINE_BYTES;
    return field_link(field, size, CACHE_LINE_BYTES, true, error);
}

static void flush_or_warm_lines(Field *field, Run run) {
    if (run == RUN_COLD)
        flush_lines(field->memory, field->size);
    else
        field->cursor = chase_pointers(field->cursor, WARMING_LAPS * field->steps);
}

static int prepare_beyond_l3(Field *field, uint64_t l3_bytes, Error *error) {
    field->steps = CHASED_LOADS;
    return field_link(field, 4 * l3_bytes, CACHE_LINE_BYTES, true, error);
}

static int prepare_inside_tlb(Field *field, UNUSED uint64_t l3_bytes, Error *error) {
    field->steps = CHASED_LOADS;
    return field_link(field, FEW_PAGES * page_size(), page_size(), false, error);
}

static int prepare_beyond_tlb(Field *field, UNUSED uint64_t l3_bytes, Error *error) {
    field->steps = CHASED_LOADS;
    return field_link(field, MAX(MANY_PAGES_BYTES, MANY_PAGES_AT_LEAST * page_size()), page_size(), false, error);
}

/* Taking a right away makes the kernel drop the pages from the TLB. */
static void flush_tlb(Field *field, Run run) {
    if (run == RUN_COLD) {
        mprotect(field->memory, field->size, PROT_READ | PROT_WRITE);
        mprotect(field->memory, field->size, PROT_READ);
    }
}

static void run_chase(Field *field) {
    field->cursor = chase_pointers(field->cursor, field->steps);
}

/* clang-format off */
#define COLD_AND_WARM(low, high) {{low, high}, {low, high}}
/* clang-format on */
#define ABOUT(count) COLD_AND_WARM(0.98 * (count), 1.02 * (count))

/* The ranges of misses are wide: prefetchers hide some, and page walks add some. They are meant to tell the right
 * event from one that is stuck, or that counts another level. Every cold range begins above zero. */
const Workload WORKLOADS[] = {
    {
        .name = "compute",
        .summary = "a loop of four instructions",
        .step = "round",
        .expectations = {{"instructions", ABOUT(COMPUTE_LOOP_INSTRUCTIONS)}, {"cycles", COLD_AND_WARM(2, 16)}},
        .prepare = prepare_compute,
        .run = run_compute,
    },
    {
        .name = "branches",
        .summary = "a loop with a branch that goes either way at random",
        .step = "round",
        .expectations = {{"branches", ABOUT(BRANCH_LOOP_BRANCHES)}, {"branch-misses", COLD_AND_WARM(0.4, 1)}},
        .prepare = prepare_branches,
        .run = run_branches,
    },
    {
        .name = "faults",
        .summary = "a store to each page, unmapped at first",
        .step = "page",
        .is_portable = true,
        .expectations = {{"page-faults", {{0.98, 1.02}, {0, 0.02}}}},
        .prepare = prepare_faults,
        .set_up = drop_pages,
        .run = run_faults,
    },
    {
        .name = "inside-l3",
        .summary = "a random pointer chase that fits in L3",
        .step = "load",
        .needs_l3_size = true,
        .must_stay_cached = true,
        .expectations = {{"l3-misses", {{0.1, 2}, {0, 0.25}}}},
        .prepare = prepare_inside_l3,
        .set_up = flush_or_warm_lines,
        .run = run_chase,
    },
    {
        .name = "beyond-l3",
        .summary = "a random pointer chase over four times the L3",
        .step = "load",
        .needs_l3_size = true,
        .expectations = {{"l3-misses", COLD_AND_WARM(0.5, 2)}, {"l3-accesses", COLD_AND_WARM(0.7, 3)}},
        .prepare = prepare_beyond_l3,
        .run = run_chase,
    },
    {
        .name = "inside-tlb",
        .summary = "a chase from page to page that fits in the second-level TLB",
        .step = "load",
        .expectations = {{"dtlb-walks", {{FEW_PAGES / 16.0 / CHASED_LOADS, 0.05}, {0, 0.05}}}},
        .prepare = prepare_inside_tlb,
        .set_up = flush_tlb,
        .run = run_chase,
    },
    {
        .name = "beyond-tlb",
        .summary = "a chase from page to page, without huge pages",
        .step = "load",
        .expectations = {{"dtlb-walks", COLD_AND_WARM(0.5, 2)}},
        .prepare = prepare_beyond_tlb,
        .set_up = flush_tlb,
        .run = run_chase,
    },
    {0},
};

const Workload *workload_named(const char *name) {
    const Workload *workload = WORKLOADS;
    while (workload->name && !text_equal(workload->name, name))
        workload++;
    assert(workload->name);
    return workload;
}
