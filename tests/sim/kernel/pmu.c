#include "tests/sim/kernel/pmu.h"

#include <errno.h>
#include <math.h>

#include "tests/sim/kernel/cpus.h"
#include "tests/sim/kernel/heap.h"
#include "tests/sim/kernel/require.h"
#include "tests/sim/kernel/schedule.h"

/* Of every signal, this much happens in user mode, and this much outside KVM guests. tests/harness/ has the same. */
#define USER_SHARE 0.75
#define HOST_SHARE 0.875

enum {
    SIGNAL_NOTHING = 0,
    INTEL_SLOTS = 0x0400,
    INTEL_FIRST_METRIC = 0x8000,
    MAX_VALIDATED = 64,
};

static Pmu *pmus;

static uint64_t column(const json_t *row, size_t index) {
    return (uint64_t)json_integer_value(json_array_get(row, index));
}

static void add_domain(Pmu *pmu, const json_t *cpus) {
    Context *context = NULL;
    for (size_t i = 0; i < json_array_size(cpus); i++) {
        Cpu *cpu = cpu_find((int)column(cpus, i));
        REQUIRE(cpu, "a PMU names a CPU that is not there");
        if (!context)
            context = pmu->kind == PMU_SOFTWARE ? cpu->contexts : cpu_add_context(cpu, pmu);
        pmu->contexts[cpu->id] = context;
    }
}

void pmu_add(json_t *description) {
    Pmu *pmu = own_alloc(sizeof(*pmu));
    json_t *domains = NULL;
    int type = 0;
    int kind = 0;
    REQUIRE(json_unpack(description, "{si si si sb sb sb si sO sO sO so !}", "type", &type, "kind", &kind,
                        "unknown_errno", &pmu->unknown_errno, "no_exclude", &pmu->no_exclude, "arm", &pmu->arm,
                        "perf_metrics", &pmu->perf_metrics, "offcore", &pmu->offcore, "generic", &pmu->generic, "codes",
                        &pmu->codes, "constraints", &pmu->constraints, "domains", &domains) == 0,
            "bad PMU");
    pmu->type = (uint32_t)type;
    pmu->kind = (PmuKind)kind;
    for (size_t i = 0; i < json_array_size(domains); i++)
        add_domain(pmu, json_array_get(domains, i));
    pmu->next = pmus;
    pmus = pmu;
}

Context *pmu_context(const Event *event) {
    return event->pmu->contexts[event->cpu->id];
}

bool pmu_context_is_online(const Context *context) {
    if (!context->pmu || context->pmu->kind != PMU_UNCORE)
        return context->cpu->online;
    for (int id = 0; id < MAX_CPUS; id++)
        if (context->pmu->contexts[id] == context && cpu_find(id)->online)
            return true;
    return false;
}

size_t pmu_contexts_of(const Cpu *cpu, Context **contexts, size_t room) {
    size_t count = 0;
    contexts[count++] = cpu->contexts;
    for (const Pmu *pmu = pmus; pmu; pmu = pmu->next)
        if (pmu->kind != PMU_SOFTWARE && pmu->contexts[cpu->id]) {
            REQUIRE(count < room, "too many PMUs");
            contexts[count++] = pmu->contexts[cpu->id];
        }
    return count;
}

static bool is_generic(const struct perf_event_attr *attr) {
    return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

static const Pmu *find_pmu(const struct perf_event_attr *attr, const Cpu *cpu) {
    uint32_t type = is_generic(attr) ? (uint32_t)(attr->config >> 32) : attr->type;
    if (is_generic(attr) && type == 0)
        type = PERF_TYPE_RAW;
    for (const Pmu *pmu = pmus; pmu; pmu = pmu->next)
        if ((pmu->type == type || (pmu->arm && type == PERF_TYPE_RAW)) && pmu->contexts[cpu->id])
            return is_generic(attr) && pmu->kind != PMU_CORE ? NULL : pmu;
    return NULL;
}

static int map_generic(Event *event, const struct perf_event_attr *attr) {
    for (size_t i = 0; i < json_array_size(event->pmu->generic); i++) {
        const json_t *row = json_array_get(event->pmu->generic, i);
        if (column(row, 0) == attr->type && column(row, 1) == (uint32_t)attr->config) {
            event->config = column(row, 2);
            return (int64_t)event->config < 0 ? (int)event->config : 0;
        }
    }
    return -ENOENT;
}

static double mode_share(const Event *event, const struct perf_event_attr *attr) {
    double share = (attr->exclude_user ? 0 : USER_SHARE) + (attr->exclude_kernel ? 0 : 1 - USER_SHARE);
    if (event->pmu->kind == PMU_CORE)
        share *= (attr->exclude_host ? 0 : HOST_SHARE) + (attr->exclude_guest ? 0 : 1 - HOST_SHARE);
    return share;
}

static int find_signal(Event *event, const struct perf_event_attr *attr) {
    event->signal = SIGNAL_NOTHING;
    for (size_t i = 0; i < json_array_size(event->pmu->codes); i++) {
        const json_t *row = json_array_get(event->pmu->codes, i);
        if (column(row, 0) != event->config)
            continue;
        event->signal = (int)column(row, 1);
        event->weight =
            (uint64_t)ldexp(json_number_value(json_array_get(row, 2)) * mode_share(event, attr), WEIGHT_BITS);
        event->snapshot = json_is_true(json_array_get(row, 3));
        return 0;
    }
    return -event->pmu->unknown_errno;
}

static uint64_t find_counters(const Event *event) {
    for (size_t i = 0; i < json_array_size(event->pmu->constraints); i++) {
        const json_t *row = json_array_get(event->pmu->constraints, i);
        if ((event->config & column(row, 0)) == column(row, 1))
            return column(row, 2);
    }
    return 0;
}

/* validate_group(), which tries an empty PMU. x86 passes over disabled siblings, and Arm over all that is disabled. */
static bool group_is_valid(const Event *event) {
    uint64_t constraints[MAX_VALIDATED];
    size_t count = 0;
    Responses responses = {0};
    for (const Event *member = event->leader; member && count < MAX_VALIDATED - 1; member = member->next_member) {
        bool passed_over = member->state != EVENT_ON && (event->pmu->arm || member != event->leader);
        if (member->pmu != event->pmu || passed_over)
            continue;
        if (!responses_add(&responses, member))
            return false;
        constraints[count++] = member->counters;
    }
    if (event->state == EVENT_ON || !event->pmu->arm)
        constraints[count++] = event->counters;
    return responses_add(&responses, event) && counters_suffice(constraints, count);
}

/* intel_pmu_hw_config() */
static bool lacks_slots_leader(const Event *event) {
    return event->needs_leader && (event->leader->pmu != event->pmu || event->leader->config != INTEL_SLOTS);
}

int pmu_init_event(Event *event, const struct perf_event_attr *attr) {
    event->pmu = find_pmu(attr, event->cpu);
    if (!event->pmu)
        return -ENOENT;
    event->config = attr->config;
    int r = is_generic(attr) ? map_generic(event, attr) : 0;
    if (r == 0)
        r = find_signal(event, attr);
    if (r < 0)
        return r;
    if (event->pmu->no_exclude && (attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
                                   attr->exclude_idle || attr->exclude_host || attr->exclude_guest))
        return -EINVAL;
    if (event->pmu->kind == PMU_SOFTWARE)
        return 0;
    event->counters = find_counters(event);
    /* Each generic event selects other responses, so its own number can stand for them. */
    if (event->pmu->offcore != 0 && event->config == (uint64_t)event->pmu->offcore)
        event->response = is_generic(attr) ? ~attr->config : attr->config1;
    event->needs_leader = event->pmu->perf_metrics && (event->config & ~UINT64_C(0x0700)) == INTEL_FIRST_METRIC;
    if (lacks_slots_leader(event) || (event->leader != event && !group_is_valid(event)))
        return -EINVAL;
    return 0;
}
