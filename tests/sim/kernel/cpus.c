#include "tests/sim/kernel/cpus.h"

#include <math.h>

#include "tests/sim/kernel/bpf.h"
#include "tests/sim/kernel/heap.h"
#include "tests/sim/kernel/require.h"
#include "tests/sim/kernel/schedule.h"

static Cpu *cpus[MAX_CPUS];
static int id_limit;

void cpu_add(int id) {
    REQUIRE(id >= 0 && id < MAX_CPUS && !cpus[id], "cannot add CPU %d", id);
    cpus[id] = own_alloc(sizeof(Cpu));
    cpus[id]->id = id;
    id_limit = MAX(id_limit, id + 1);
    cpus[id]->occupants[cpus[id]->occupant_count++] = own_alloc(sizeof(Occupant));
    cpu_add_context(cpus[id], NULL);
}

Cpu *cpu_find(int id) {
    return id >= 0 && id < MAX_CPUS ? cpus[id] : NULL;
}

Context *cpu_add_context(Cpu *cpu, const struct Pmu *pmu) {
    Context **link = &cpu->contexts;
    while (*link)
        link = &(*link)->next;
    *link = own_alloc(sizeof(Context));
    **link = (Context){.pmu = pmu, .cpu = cpu};
    return *link;
}

void cpu_sync(const Cpu *cpu) {
    for (Context *context = cpu->contexts; context; context = context->next)
        context_sync(context);
}

void cpus_sync(void) {
    for (int id = 0; id < id_limit; id++)
        if (cpus[id])
            cpu_sync(cpus[id]);
}

static Occupant *occupant_new(json_t *description) {
    Occupant *occupant = own_alloc(sizeof(*occupant));
    json_t *path = NULL;
    json_t *rates = NULL;
    const char *name = NULL;
    REQUIRE(json_unpack(description, "[oFois!]", &path, &occupant->share, &rates, &occupant->pid, &name) == 0,
            "bad occupant");
    snprintf(occupant->name, sizeof(occupant->name), "%s", name);
    REQUIRE(json_array_size(rates) <= MAX_SIGNALS, "too many signals");
    if (json_is_string(path))
        occupant->cgroup = files_find(json_string_value(path));
    for (size_t i = 0; i < json_array_size(rates); i++) {
        double rate = ldexp(json_number_value(json_array_get(rates, i)) / (double)NS_PER_SECOND, RATE_BITS);
        REQUIRE(rate >= 0 && rate < 0x1p64, "the rate of signal %zu is out of range", i);
        occupant->rates[i] = (uint64_t)ceil(rate);
    }
    return occupant;
}

void cpu_set_workload(Cpu *cpu, const json_t *occupants) {
    size_t count = json_array_size(occupants);
    REQUIRE(count > 0 && count <= MAX_OCCUPANTS, "a CPU has room for %d busy cgroups", MAX_OCCUPANTS - 1);
    bpf_catch_up(cpu);

    bool same_occupants = count == 1 && cpu->occupant_count == 1;
    for (size_t i = 0; i < cpu->occupant_count; i++)
        own_free(cpu->occupants[i]);
    for (size_t i = 0; i < count; i++)
        cpu->occupants[i] = occupant_new(json_array_get(occupants, i));
    cpu->occupant_count = count;
    bpf_note_occupants(cpu);
    for (Context *context = cpu->contexts; context && !same_occupants; context = context->next)
        context_schedule(context);
}
