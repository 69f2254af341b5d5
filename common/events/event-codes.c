#include "common/events/event-codes.h"

#include <linux/perf_event.h>

#include "common/events/event-presence.h"
#include "common/events/event-sysfs.h"
#include "common/events/pmu-names.h"
#include "common/linux/counting-policy.h"
#include "common/linux/open-failure.h"
#include "common/linux/pmu-drivers.h"

static int add_code(const Resolution *resolution, EventCode code) {
    if (pmu_is_refused(code.pmu) || (!code.missing && encoding_is_refused(&code.encoding)))
        code.missing = "it samples, traces or plants probes, and pmud only counts; use perf for it";
    if (!LIST_APPEND(resolution->resolver->arena, resolution->event->codes, code))
        return error_no_memory(resolution->error);
    return 0;
}

static int add_missing_code(const Resolution *resolution, const char *pmu, const ListedEvent *listed) {
    Arena *arena = resolution->resolver->arena;
    EventCode code = {
        .pmu = arena_strdup(arena, pmu), .missing = arena_strdup(arena, resolution->error->message), .listed = listed};
    return code.pmu && code.missing ? add_code(resolution, code) : error_no_memory(resolution->error);
}

int codes_add_missing(const Resolution *resolution, const char *pmu, const ListedEvent *listed) {
    resolution->event->kind = pmu_kind_elsewhere(pmu);
    if (resolution->event->kind != PMU_CORE)
        return add_missing_code(resolution, pmu, listed);
    LIST_EACH(type, resolution->resolver->machine->core_types) {
        int r = add_missing_code(resolution, type.pmu.name, listed);
        if (r < 0)
            return r;
    }
    return 0;
}

int codes_need_the_machine(const Resolution *resolution, const char *pmu) {
    error_format(resolution->error, 0,
                 "'%s' can be encoded only on the machine itself; --cpu-model takes portable names, the vendor's and "
                 "perf's names, and the core's codes",
                 resolution->event->spelling);
    return resolution->in_table ? codes_add_missing(resolution, pmu, NULL) : -EINVAL;
}

static bool is_generic_hardware(const Encoding *encoding) {
    return encoding->type == PERF_TYPE_HARDWARE || encoding->type == PERF_TYPE_HW_CACHE;
}

static int add_core_code(const Resolution *resolution, const CoreType *type, EventCode code) {
    bool is_hybrid = resolution->resolver->machine->core_types.count > 1;
    Encoding *encoding = &code.encoding;
    code.pmu = type->pmu.name;
    if (is_generic_hardware(encoding)) {
        /* An Intel hybrid takes the PMU in the upper half. Arm finds it by the CPU, and before Linux 6.6 refuses it. */
        if (is_hybrid && text_after(type->pmu.name, "cpu_"))
            encoding->config[0] |= (uint64_t)type->pmu.type << PERF_PMU_TYPE_SHIFT;
        return add_code(resolution, code);
    }

    if (is_hybrid)
        encoding->type = type->pmu.type;
    if (is_topdown_share(type, encoding->config[0])) {
        int r = pmu_has_alias(type->pmu.name, "slots");
        if (r < 0)
            return error_set(resolution->error, r, "cannot read the PMU %s in sysfs: %m", type->pmu.name);
        code.needs_slots = r;
    }
    return add_code(resolution, code);
}

static int add_other_core(const Resolution *resolution, const CoreType *type, const char *its_pmu) {
    error_format(resolution->error, 0, "it is written for the PMU %s only", its_pmu);
    return add_missing_code(resolution, type->pmu.name, NULL);
}

/* `only` is the one core type that a core's code is for, or NULL. */
static int add_encoding(const Resolution *resolution, Encoding encoding, const CoreType *only) {
    const Machine *machine = resolution->resolver->machine;
    Event *event = resolution->event;
    EventCode code = {.encoding = encoding, .scale = 1};
    if (encoding.type == PERF_TYPE_SOFTWARE || encoding.type == PERF_TYPE_TRACEPOINT) {
        bool is_software = encoding.type == PERF_TYPE_SOFTWARE;
        event->kind = PMU_SOFTWARE;
        event->unit = is_software && encoding.config[0] <= PERF_COUNT_SW_TASK_CLOCK ? "ns" : "";
        code.pmu = is_software ? "software" : "tracepoint";
        return add_code(resolution, code);
    }

    const Pmu *pmu = machine_pmu_of_type(machine, encoding.type);
    if (pmu && pmu->kind != PMU_CORE) {
        event->kind = pmu->kind;
        code.pmu = pmu->name;
        return add_code(resolution, code);
    }
    if (!pmu && encoding.type != PERF_TYPE_RAW && !is_generic_hardware(&encoding)) {
        error_format(resolution->error, 0, "this machine has no PMU of the type %u", encoding.type);
        return codes_add_missing(resolution, encoding.type == PERF_TYPE_BREAKPOINT ? "breakpoint" : "unknown", NULL);
    }

    int r = 0;
    event->kind = PMU_CORE;
    for (size_t i = 0; r >= 0 && i < machine->core_types.count; i++) {
        const CoreType *type = &machine->core_types.items[i];
        if (only && type != only)
            r = add_other_core(resolution, type, only->pmu.name);
        else
            r = add_core_code(resolution, type, code);
    }
    return r;
}

int codes_from_encoding(const Resolution *resolution, Encoding encoding) {
    return add_encoding(resolution, encoding, NULL);
}

int codes_from_encoding_of_one_core(const Resolution *resolution, Encoding encoding) {
    const Machine *machine = resolution->resolver->machine;
    uint32_t pmu_type = encoding.type;
    if (is_generic_hardware(&encoding))
        pmu_type = (uint32_t)(encoding.config[0] >> PERF_PMU_TYPE_SHIFT);
    if (pmu_type == 0)
        return add_encoding(resolution, encoding, NULL);

    /* Arm's PMUs all take the raw type. libpfm4 then goes by the first CPU, as the machine's model does. */
    const CoreType *only = &machine->core_types.items[0];
    for (size_t i = machine->core_types.count; i > 0; i--)
        if (text_equal(machine->core_types.items[i - 1].model.id, machine->model.id))
            only = &machine->core_types.items[i - 1];
    for (size_t i = 0; i < machine->core_types.count; i++)
        if (machine->core_types.items[i].pmu.type == pmu_type)
            only = &machine->core_types.items[i];
    return add_encoding(resolution, encoding, only);
}

static int mark_if_lacking(const Resolution *resolution, const CoreType *type, EventCode *code) {
    if (code->missing || !resolution->resolver->machine->has_core_pmu)
        return 0;
    int r = core_lacks_code(type, &code->encoding, resolution->error);
    if (r > 0 && !(code->missing = arena_strdup(resolution->resolver->arena, resolution->error->message)))
        return error_no_memory(resolution->error);
    return MIN(r, 0);
}

int codes_mark_lacking(const Resolution *resolution) {
    const Event *event = resolution->event;
    int r = 0;
    for (size_t i = 0; r >= 0 && event->kind == PMU_CORE && i < event->codes.count; i++)
        r = mark_if_lacking(resolution, &resolution->resolver->machine->core_types.items[i], &event->codes.items[i]);
    return r;
}

/* Adds a code, missing or not. `type` is the PMU's core type, or NULL. */
static int add_sysfs_code(const Resolution *resolution, const Pmu *pmu, const CoreType *type, const char *terms) {
    const Machine *machine = resolution->resolver->machine;
    Event *event = resolution->event;
    SysfsTarget target = {pmu, type ? &type->model : &machine->model, type && !machine->has_core_pmu,
                          resolution->names};
    SysfsEvent found;
    int r = sysfs_event_encode(&target, terms, &found, resolution->error);
    if (r == -ENODEV && target.is_absent && !machine->is_elsewhere)
        error_format(resolution->error, 0, "%s", describe_missing_pmu(machine));
    if (r == -ENODEV)
        return add_missing_code(resolution, pmu->name, found.listed);
    if (r < 0)
        return r;

    event->snapshot = found.snapshot;
    event->unit = arena_strdup(resolution->resolver->arena, found.unit);
    if (!event->unit)
        return error_no_memory(resolution->error);
    EventCode code = {.pmu = pmu->name, .encoding = found.encoding, .scale = found.scale, .listed = found.listed};
    if (!type)
        return add_code(resolution, code);
    r = add_core_code(resolution, type, code);
    if (r >= 0 && found.listed)
        r = mark_if_lacking(resolution, type, &event->codes.items[event->codes.count - 1]);
    return r;
}

/* cpu stands for every core PMU and armv8_pmuv3 for every Arm one, whatever the kernel calls them here. */
static bool names_core_pmu(const char *typed_pmu, const char *pmu) {
    return text_equal(typed_pmu, "cpu") || pmu_name_matches(typed_pmu, pmu) ||
           (text_equal(typed_pmu, "armv8_pmuv3") && pmu_is_arm_v3(pmu));
}

static bool names_any_core_pmu(const Machine *machine, const char *typed_pmu) {
    LIST_EACH(type, machine->core_types)
        if (names_core_pmu(typed_pmu, type.pmu.name))
            return true;
    return false;
}

bool names_a_pmu(const Machine *machine, const char *typed_pmu) {
    LIST_EACH(pmu, machine->pmus)
        if (pmu_name_matches(typed_pmu, pmu.name))
            return true;
    return names_any_core_pmu(machine, typed_pmu);
}

static int add_on_cores(const Resolution *resolution, const char *typed_pmu, const char *terms) {
    const Machine *machine = resolution->resolver->machine;
    int r = 0;
    resolution->event->kind = PMU_CORE;
    for (size_t i = 0; r >= 0 && i < machine->core_types.count; i++) {
        const CoreType *type = &machine->core_types.items[i];
        if (names_core_pmu(typed_pmu, type->pmu.name))
            r = add_sysfs_code(resolution, &type->pmu, type, terms);
        else
            r = add_other_core(resolution, type, typed_pmu);
    }
    return r;
}

/* Finds the first PMU of that name, or NULL. Several can share a name only as core types or as uncore instances. */
static int find_pmu(const Machine *machine, const char *typed_pmu, const Pmu **ret, Error *error) {
    const Pmu *first = NULL;
    for (size_t i = 0; i < machine->pmus.count; i++) {
        const Pmu *pmu = &machine->pmus.items[i];
        if (text_equal(typed_pmu, pmu->name)) {
            first = pmu;
            break;
        }
        if (!pmu_name_matches(typed_pmu, pmu->name))
            continue;
        if (first && (pmu->kind != first->kind || (pmu->kind != PMU_CORE && pmu->kind != PMU_UNCORE)))
            return error_set(error, EINVAL, "'%s' matches both %s and %s", typed_pmu, first->name, pmu->name);
        first = first ? first : pmu;
    }
    *ret = first;
    return 0;
}

static int add_absent_pmu(const Resolution *resolution, const char *typed_pmu) {
    const Machine *machine = resolution->resolver->machine;
    bool is_core = pmu_kind_elsewhere(typed_pmu) == PMU_CORE;
    if (machine->is_elsewhere && !is_core)
        return codes_need_the_machine(resolution, typed_pmu);

    Suggestion suggestion = {.typed = typed_pmu};
    LIST_EACH(pmu, machine->pmus)
        suggestion_offer(&suggestion, pmu.name);
    const char *hint = pmu_module_hint(&machine->model, typed_pmu);
    if (is_core)
        error_format(resolution->error, 0, "it is written for the PMU %s only", typed_pmu);
    else if (hint && !suggestion_phrase(&suggestion)[0])
        error_format(resolution->error, 0, "this machine has no PMU '%s'; %s", typed_pmu, hint);
    else
        error_format(resolution->error, 0, "this machine has no PMU '%s'%s", typed_pmu, suggestion_phrase(&suggestion));
    return codes_add_missing(resolution, typed_pmu, NULL);
}

int codes_from_terms(const Resolution *resolution, const char *typed_pmu, const char *terms) {
    const Machine *machine = resolution->resolver->machine;
    const Pmu *first = NULL;
    int r = find_pmu(machine, typed_pmu, &first, resolution->error);
    if (r < 0)
        return r;
    if (first ? first->kind == PMU_CORE : names_any_core_pmu(machine, typed_pmu))
        return add_on_cores(resolution, typed_pmu, terms);
    if (!first)
        return add_absent_pmu(resolution, typed_pmu);

    resolution->event->kind = first->kind;
    /* As in perf, a PMU's whole name stands for it alone. */
    if (text_equal(typed_pmu, first->name))
        return add_sysfs_code(resolution, first, NULL, terms);
    for (size_t i = 0; r >= 0 && i < machine->pmus.count; i++)
        if (pmu_name_matches(typed_pmu, machine->pmus.items[i].name))
            r = add_sysfs_code(resolution, &machine->pmus.items[i], NULL, terms);
    return r;
}
