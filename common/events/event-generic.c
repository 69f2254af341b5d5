#include "common/events/event-generic.h"

#include <linux/perf_event.h>

#include "common/base/text.h"

typedef struct NamedEvent {
    const char *name;
    const char *alias;
    uint32_t type;
    uint64_t config;
} NamedEvent;

static const NamedEvent NAMED_EVENTS[] = {
    {"cycles", "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"bus-cycles", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES},
    {"stalled-cycles-frontend", "idle-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", "idle-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"ref-cycles", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"cpu-clock", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"task-clock", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"context-switches", "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", "migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"minor-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"alignment-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS},
    {"cgroup-switches", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CGROUP_SWITCHES},
};

/* perf has these too. They count nothing, so they are not offered. */
static const NamedEvent UNLISTED_EVENTS[] = {
    {"dummy", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY},
    {"bpf-output", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_BPF_OUTPUT},
};

/* Rows are in the order of the kernel's enums. The first spelling is the usual one. */
typedef const char *const Spellings[5];

static Spellings CACHES[] = {
    {"L1-dcache", "l1d", "l1-d", "L1-data"},
    {"L1-icache", "l1i", "l1-i", "L1-instruction"},
    {"LLC"},
    {"dTLB", "d-tlb", "Data-TLB"},
    {"iTLB", "i-tlb", "Instruction-TLB"},
    {"branch", "bpu", "btb", "bpc"},
    {"node"},
};
static Spellings OPERATIONS[] = {{"load", "loads", "read"},
                                 {"store", "stores", "write"},
                                 {"prefetch", "prefetches", "speculative-read", "speculative-load"}};
static Spellings RESULTS[] = {{"refs", "access", "accesses", "ops", "Reference"}, {"misses", "miss"}};

static Encoding cache_encoding(size_t cache, size_t operation, size_t result) {
    return (Encoding){.type = PERF_TYPE_HW_CACHE, .config = {cache | operation << 8 | result << 16}};
}

bool generic_event_at(size_t index, GenericEvent *ret) {
    if (index < ELEMENTS(NAMED_EVENTS)) {
        text_format(ret->name, sizeof(ret->name), "%s", NAMED_EVENTS[index].name);
        ret->encoding = (Encoding){.type = NAMED_EVENTS[index].type, .config = {NAMED_EVENTS[index].config}};
        return true;
    }
    index -= ELEMENTS(NAMED_EVENTS);
    size_t missed = index % 2, operation = index / 2 % ELEMENTS(OPERATIONS), cache = index / 2 / ELEMENTS(OPERATIONS);
    if (cache >= ELEMENTS(CACHES))
        return false;
    text_format(ret->name, sizeof(ret->name), "%s-%s%s", CACHES[cache][0], OPERATIONS[operation][!missed],
                missed ? "-misses" : "");
    ret->encoding = cache_encoding(cache, operation, missed);
    return true;
}

/* Reads one of the words, and the dash after it if more follows. */
static bool take_word(const char **cursor, Spellings *rows, size_t count, size_t *ret_row) {
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < ELEMENTS(rows[0]) && rows[row][i]; i++) {
            size_t length = strlen(rows[row][i]);
            if (strncasecmp(*cursor, rows[row][i], length) != 0)
                continue;
            const char *after = *cursor + length;
            if (*after && (*after != '-' || !after[1]))
                continue;
            *cursor = after + (*after == '-');
            *ret_row = row;
            return true;
        }
    }
    return false;
}

static bool find_named(const NamedEvent *events, size_t count, const char *name, Encoding *ret) {
    for (const NamedEvent *event = events; event < events + count; event++) {
        if (name[0] && (strcasecmp(name, event->name) == 0 || strcasecmp(name, event->alias) == 0)) {
            *ret = (Encoding){.type = event->type, .config = {event->config}};
            return true;
        }
    }
    return false;
}

bool generic_event_find(const char *name, Encoding *ret) {
    if (find_named(NAMED_EVENTS, ELEMENTS(NAMED_EVENTS), name, ret) ||
        find_named(UNLISTED_EVENTS, ELEMENTS(UNLISTED_EVENTS), name, ret))
        return true;

    size_t cache, operation = PERF_COUNT_HW_CACHE_OP_READ, result = PERF_COUNT_HW_CACHE_RESULT_ACCESS;
    if (!take_word(&name, CACHES, ELEMENTS(CACHES), &cache) || !*name)
        return false;
    take_word(&name, OPERATIONS, ELEMENTS(OPERATIONS), &operation);
    take_word(&name, RESULTS, ELEMENTS(RESULTS), &result);
    if (*name)
        return false;
    *ret = cache_encoding(cache, operation, result);
    return true;
}
