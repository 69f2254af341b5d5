#include "common/events/event.h"

#include <ctype.h>
#include <linux/perf_event.h>

#include "common/base/suggest.h"
#include "common/base/text.h"
#include "common/events/event-generic.h"
#include "common/events/event-pfm.h"
#include "common/events/event-presence.h"
#include "common/events/event-sysfs.h"
#include "common/linux/counting-policy.h"
#include "common/linux/open-failure.h"

#define MODIFIER_LETTERS "ukhGH"

/* Each resolve_*() below gives a spelling's codes on `event`. */

static int resolve_spelling(const Resolver *resolver, const char *spelling, bool may_be_portable, Event *event,
                            Error *error);

static int add_code(const Resolver *resolver, Event *event, EventCode code, Error *error) {
    if (pmu_is_refused(code.pmu) || (!code.missing && encoding_is_refused(&code.encoding)))
        code.missing = "it samples, traces or plants probes, and pmud only counts; use perf for it";
    return LIST_APPEND(resolver->arena, event->codes, code) ? 0 : error_no_memory(error);
}

/* Takes the reason from `error`. */
static int add_missing(const Resolver *resolver, Event *event, const char *pmu, Error *error) {
    EventCode code = {.pmu = arena_strdup(resolver->arena, pmu),
                      .missing = arena_strdup(resolver->arena, error->message)};
    return code.pmu && code.missing ? add_code(resolver, event, code, error) : error_no_memory(error);
}

static int resolve_missing_on_cores(const Resolver *resolver, Event *event, Error *error) {
    event->kind = PMU_CORE;
    LIST_EACH(type, resolver->machine->core_types) {
        int r = add_missing(resolver, event, type.pmu.name, error);
        if (r < 0)
            return r;
    }
    return 0;
}

static int add_core_code(const Resolver *resolver, Event *event, const CoreType *type, EventCode code, Error *error) {
    Encoding *encoding = &code.encoding;
    code.pmu = type->pmu.name;
    if (encoding->type == PERF_TYPE_HARDWARE || encoding->type == PERF_TYPE_HW_CACHE) {
        /* An Intel hybrid takes the PMU in the upper half. Arm finds it by the CPU, and before Linux 6.6 refuses it. */
        if (resolver->machine->core_types.count > 1 && text_after(type->pmu.name, "cpu_"))
            encoding->config[0] |= (uint64_t)type->pmu.type << PERF_PMU_TYPE_SHIFT;
        return add_code(resolver, event, code, error);
    }

    if (resolver->machine->core_types.count > 1)
        encoding->type = type->pmu.type;
    if (is_topdown_share(type, encoding->config[0])) {
        int r = pmu_has_alias(type->pmu.name, "slots");
        if (r < 0)
            return error_set(error, r, "cannot read the PMU %s in sysfs: %m", type->pmu.name);
        code.needs_slots = r;
    }
    return add_code(resolver, event, code, error);
}

static int resolve_encoding(const Resolver *resolver, Encoding encoding, Event *event, Error *error) {
    EventCode code = {.encoding = encoding, .scale = 1};
    if (encoding.type == PERF_TYPE_SOFTWARE || encoding.type == PERF_TYPE_TRACEPOINT) {
        bool is_software = encoding.type == PERF_TYPE_SOFTWARE;
        event->kind = PMU_SOFTWARE;
        event->unit = is_software && encoding.config[0] <= PERF_COUNT_SW_TASK_CLOCK ? "ns" : "";
        code.pmu = is_software ? "software" : "tracepoint";
        return add_code(resolver, event, code, error);
    }
    LIST_EACH(pmu, resolver->machine->pmus) {
        if (pmu.type == encoding.type && pmu.kind != PMU_CORE) {
            event->kind = pmu.kind;
            code.pmu = pmu.name;
            return add_code(resolver, event, code, error);
        }
    }

    int r = 0;
    event->kind = PMU_CORE;
    for (size_t i = 0; r >= 0 && i < resolver->machine->core_types.count; i++)
        r = add_core_code(resolver, event, &resolver->machine->core_types.items[i], code, error);
    return r;
}

/* For an event that was asked for by its meaning. A number that the user wrote is opened as written. */
static int mark_lacking_codes(const Resolver *resolver, Event *event, Error *error) {
    for (size_t i = 0; event->kind == PMU_CORE && resolver->machine->has_core_pmu && i < event->codes.count; i++) {
        EventCode *code = &event->codes.items[i];
        int r = code->missing ? 0 : core_lacks_code(&resolver->machine->core_types.items[i], &code->encoding, error);
        if (r < 0)
            return r;
        if (r > 0 && !(code->missing = arena_strdup(resolver->arena, error->message)))
            return error_no_memory(error);
    }
    return 0;
}

/* Adds a code, missing or not. A mistake is a name that the PMU lacks when it is `the_only_pmu`. */
static int add_sysfs_code(const Resolver *resolver, Event *event, const Pmu *pmu, const CoreType *type,
                          const char *terms, bool the_only_pmu, Error *error) {
    SysfsEvent found;
    int r = sysfs_event_encode(pmu, terms, &found, error);
    if (r == -ENOENT)
        return the_only_pmu ? -EINVAL : add_missing(resolver, event, pmu->name, error);
    if (r < 0)
        return r;

    event->snapshot = found.snapshot;
    event->unit = arena_strdup(resolver->arena, found.unit);
    if (!event->unit)
        return error_no_memory(error);
    EventCode code = {.pmu = pmu->name, .encoding = found.encoding, .scale = found.scale};
    return type ? add_core_code(resolver, event, type, code, error) : add_code(resolver, event, code, error);
}

/* Names that stand for every core PMU of their kind, whatever the kernel calls it here. */
static bool is_family_name(const char *typed_pmu) {
    return text_equal(typed_pmu, "cpu") || text_equal(typed_pmu, "armv8_pmuv3");
}

static bool names_core_pmu(const char *typed_pmu, const char *pmu) {
    return text_equal(typed_pmu, "cpu") || pmu_name_matches(typed_pmu, pmu) ||
           (is_family_name(typed_pmu) && pmu_is_arm_v3(pmu));
}

/* `strict`: the user wrote it, so a name that the PMU lacks is a mistake. In a table it is an older kernel. */
static int resolve_on_cores(const Resolver *resolver, const char *typed_pmu, const char *terms, bool strict,
                            Event *event, Error *error) {
    const Machine *machine = resolver->machine;
    if (!machine->has_core_pmu) {
        error_format(error, 0, "%s", describe_missing_pmu(machine));
        return resolve_missing_on_cores(resolver, event, error);
    }

    int r = 0;
    bool on_several = is_family_name(typed_pmu) && machine->core_types.count > 1;
    event->kind = PMU_CORE;
    for (size_t i = 0; r >= 0 && i < machine->core_types.count; i++) {
        const CoreType *type = &machine->core_types.items[i];
        if (names_core_pmu(typed_pmu, type->pmu.name)) {
            r = add_sysfs_code(resolver, event, &type->pmu, type, terms, strict && !on_several, error);
        } else {
            error_format(error, 0, "it is written for the PMU %s only", typed_pmu);
            r = add_missing(resolver, event, type->pmu.name, error);
        }
    }
    return r;
}

/* Finds the first PMU of that name, or NULL. Several can share a name only as core types or as uncore instances. */
static int find_pmu(const Machine *machine, const char *typed_pmu, const Pmu **ret, Error *error) {
    const Pmu *first = NULL;
    for (size_t i = 0; i < machine->pmus.count; i++) {
        const Pmu *pmu = &machine->pmus.items[i];
        if (!pmu_name_matches(typed_pmu, pmu->name))
            continue;
        if (first && (pmu->kind != first->kind || (pmu->kind != PMU_CORE && pmu->kind != PMU_UNCORE)))
            return error_set(error, EINVAL, "'%s' matches both %s and %s", typed_pmu, first->name, pmu->name);
        first = first ? first : pmu;
    }
    *ret = first;
    return 0;
}

static int resolve_on_pmu(const Resolver *resolver, const char *typed_pmu, const char *terms, bool strict, Event *event,
                          Error *error) {
    const Pmu *first = NULL;
    int r = find_pmu(resolver->machine, typed_pmu, &first, error);
    if (r < 0)
        return r;
    if (is_family_name(typed_pmu) || (first && first->kind == PMU_CORE))
        return resolve_on_cores(resolver, typed_pmu, terms, strict, event, error);

    Suggestion suggestion = {.typed = typed_pmu};
    event->kind = first ? first->kind : PMU_UNCORE;
    LIST_EACH(pmu, resolver->machine->pmus) {
        suggestion_offer(&suggestion, pmu.name);
        r = pmu_name_matches(typed_pmu, pmu.name) ? add_sysfs_code(resolver, event, &pmu, NULL, terms, strict, error)
                                                  : 0;
        if (r < 0)
            return r;
    }
    if (first)
        return 0;
    error_format(error, 0, "this machine has no PMU '%s'%s", typed_pmu, suggestion_phrase(&suggestion));
    return add_missing(resolver, event, typed_pmu, error);
}

static int resolve_terms(const Resolver *resolver, char *spelling, bool strict, Event *event, Error *error) {
    char *terms = spelling + strcspn(spelling, "/"), *end = strchr(terms + 1, '/');
    if (terms == spelling || !end || end[1] || !terms[strspn(terms, "/, ")])
        return error_set(error, EINVAL, "'%s' is not of the form pmu/event/ or pmu/field=value,.../", spelling);
    *terms++ = '\0';
    *end = '\0';

    const char *label;
    size_t length = sysfs_terms_label(terms, &label);
    if (length > 0 && !(event->name = arena_strndup(resolver->arena, label, length)))
        return error_no_memory(error);
    return resolve_on_pmu(resolver, spelling, terms, strict, event, error);
}

/* Takes from a table entry what it gives on core type `index`, or all of it when it is not a core event. */
static int merge_entry(const Resolver *resolver, const TableEvent *entry, size_t index, Event *event, Error *error) {
    Event inner = {.unit = ""};
    int r = resolve_spelling(resolver, entry->spelling, false, &inner, error);
    if (r >= 0)
        r = mark_lacking_codes(resolver, &inner, error);
    if (r < 0)
        return error_context(error, r == -ERROR_UNKNOWN_EVENT ? EINVAL : r, "%s", entry->origin);
    for (size_t i = 0; i < inner.codes.count; i++) {
        inner.codes.items[i].entry = entry;
        inner.codes.items[i].scale *= entry->scale;
    }

    event->kind = inner.kind;
    event->snapshot = inner.snapshot;
    event->fallback |= entry->fallback;
    if (!event->unit[0])
        event->unit = entry->unit ? entry->unit : entry->scale == 1 ? inner.unit : "";
    if (inner.kind == PMU_CORE)
        return add_code(resolver, event, inner.codes.items[index], error);
    event->codes = inner.codes;
    return 0;
}

static int resolve_portable(const Resolver *resolver, const TableEvent *meaning, Event *event, Error *error) {
    event->kind = PMU_CORE;
    event->unit = meaning->unit ? meaning->unit : "";
    for (size_t i = 0; event->kind == PMU_CORE && i < resolver->machine->core_types.count; i++) {
        const CoreType *type = &resolver->machine->core_types.items[i];
        const TableEvent *entry = catalog_event_for(resolver->catalog, meaning->name, type);
        if (entry && entry->spelling) {
            int r = merge_entry(resolver, entry, i, event, error);
            if (r < 0)
                return r;
            continue;
        }
        if (entry)
            error_format(error, 0, "%s", entry->unavailable);
        else
            error_format(error, 0, "no event table has it for this CPU (%s); one can be added in " PMUD_DEFAULT_TABLES,
                         type->model.id[0] ? type->model.id : "of unknown model");
        int r = add_missing(resolver, event, type->pmu.name, error);
        if (r < 0)
            return r;
        event->codes.items[i].entry = entry;
    }
    return 0;
}

static bool parse_raw(const char *spelling, Encoding *ret) {
    if (spelling[0] != 'r')
        return false;
    const char *digits = text_after(spelling, "r0x") ? spelling + 3 : spelling + 1;
    size_t length = strspn(digits, "0123456789abcdefABCDEF");
    if (length == 0 || length > 16 || digits[length])
        return false;
    *ret = (Encoding){.type = PERF_TYPE_RAW, .config = {strtoull(digits, NULL, 16)}};
    return true;
}

static void offer_pfm_name(const char *name, UNUSED const char *description, void *suggestion) {
    suggestion_offer(suggestion, name);
}

void event_offer_names(const Catalog *catalog, Suggestion *suggestion) {
    GenericEvent generic;
    LIST_EACH(entry, catalog->events)
        suggestion_offer(suggestion, entry->name);
    for (size_t i = 0; generic_event_at(i, &generic); i++)
        suggestion_offer(suggestion, generic.name);
    pfm_event_each(offer_pfm_name, suggestion);
}

static int refuse_unknown(const Resolver *resolver, const char *spelling, Error *error) {
    char word[EVENT_MAX_SPELLING + 1];
    text_format(word, sizeof(word), "%.*s", (int)strcspn(spelling, ":"), spelling);
    Suggestion suggestion = {.typed = word};
    event_offer_names(resolver->catalog, &suggestion);
    const char *phrase = suggestion_phrase(&suggestion);
    return error_set(error, ERROR_UNKNOWN_EVENT, "unknown event '%s'%s", spelling,
                     phrase[0] ? phrase : "; see 'pmctl list'");
}

static int resolve_tracepoint(const Resolver *resolver, const char *spelling, Event *event, Error *error) {
    uint64_t id;
    int r = resolver->access->tracepoint_id(spelling, &id);
    if (r >= 0)
        return resolve_encoding(resolver, (Encoding){.type = PERF_TYPE_TRACEPOINT, .config = {id}}, event, error);
    if (r == -ENOENT || isupper((unsigned char)spelling[0]))
        return refuse_unknown(resolver, spelling, error);

    bool denied = r == -EACCES || r == -EPERM;
    if (!denied && r != -ENODEV)
        return error_set(error, r, "cannot look up the tracepoint %s: %m", spelling);
    error_format(error, 0, "%s",
                 denied ? "reading tracefs needs root or CAP_DAC_READ_SEARCH"
                        : "tracefs is not mounted; run 'mount -t tracefs tracefs /sys/kernel/tracing'");
    event->kind = PMU_SOFTWARE;
    r = add_missing(resolver, event, "tracepoint", error);
    if (r >= 0)
        event->codes.items[0].denied = denied;
    return r;
}

/* A name from a core PMU's sysfs, such as slots, needs no pmu/.../ around it. Returns 1 if it is one. */
static int is_core_alias(const Machine *machine, const char *name) {
    int r = 0;
    for (size_t i = 0; r == 0 && machine->has_core_pmu && i < machine->core_types.count; i++)
        r = pmu_has_alias(machine->core_types.items[i].pmu.name, name);
    return r;
}

static int resolve_name(const Resolver *resolver, char *name, bool may_be_portable, Event *event, Error *error) {
    Encoding encoding;
    const TableEvent *meaning = may_be_portable ? catalog_event(resolver->catalog, name) : NULL;
    if (meaning)
        return resolve_portable(resolver, meaning, event, error);
    if (generic_event_find(name, &encoding) || parse_raw(name, &encoding))
        return resolve_encoding(resolver, encoding, event, error);

    char *colon = strchr(name, ':');
    if (colon && colon[1] != ':') {
        *colon = '\0';
        if (catalog_event(resolver->catalog, name) || generic_event_find(name, &encoding) || parse_raw(name, &encoding))
            return error_set(error, EINVAL, "unknown modifier ':%s' on '%s': there are :u, :k, :G and :H", colon + 1,
                             name);
        *colon = ':';
    }

    int r = is_core_alias(resolver->machine, name);
    if (r != 0)
        return r < 0 ? error_set(error, r, "cannot read the core PMU in sysfs: %m")
                     : resolve_on_cores(resolver, "cpu", name, false, event, error);

    /* tracefs first, since libpfm4 is slow to start where debugfs is mounted. */
    uint64_t id;
    bool like_tracepoint = tracepoint_name_is_valid(name);
    r = like_tracepoint ? resolver->access->tracepoint_id(name, &id) : -ENOENT;
    if (r < 0 && r != -ENOENT && r != -ENODEV && r != -EACCES && r != -EPERM)
        return error_set(error, r, "cannot look for %s among the tracepoints: %m", name);
    r = r >= 0 ? -ENOENT : pfm_event_encode(name, &encoding, error);
    if (r >= 0) {
        r = resolve_encoding(resolver, encoding, event, error);
        return r < 0 ? r : mark_lacking_codes(resolver, event, error);
    }
    if (r == -ENODEV)
        return resolve_missing_on_cores(resolver, event, error);
    if (r != -ENOENT)
        return r;
    return like_tracepoint ? resolve_tracepoint(resolver, name, event, error) : refuse_unknown(resolver, name, error);
}

/* Cuts the modifiers off `spelling`. As in perf, naming a level or a side leaves out the others. */
static uint32_t strip_modifiers(char *spelling) {
    static const uint32_t levels = EXCLUDE_USER | EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR,
                          sides = EXCLUDE_GUEST | EXCLUDE_HOST;
    uint32_t named = 0;
    for (size_t end = strlen(spelling);;) {
        size_t start = end;
        while (start > 0 && strchr(MODIFIER_LETTERS, spelling[start - 1]))
            start--;
        if (start == end || start < 2 || !strchr(":/", spelling[start - 1]))
            break;
        for (size_t i = start; i < end; i++)
            named |= 1U << strcspn(MODIFIER_LETTERS, (char[]){spelling[i], '\0'});
        end = start - (spelling[start - 1] == ':');
        spelling[end] = '\0';
    }
    return (named & levels ? levels & ~named : 0) | (named & sides ? sides & ~named : 0);
}

static int resolve_spelling(const Resolver *resolver, const char *spelling, bool may_be_portable, Event *event,
                            Error *error) {
    char base[EVENT_MAX_SPELLING + 1];
    if (!text_format(base, sizeof(base), "%s", spelling))
        return error_set(error, EINVAL, "the event '%.40s...' is longer than %d bytes", spelling, EVENT_MAX_SPELLING);
    if (!text_is_printable(base))
        return error_set(error, EINVAL, "the event '%s' has control characters or is not UTF-8", base);

    uint32_t exclusions = strip_modifiers(base);
    int r = strchr(base, '/') ? resolve_terms(resolver, base, may_be_portable, event, error)
                              : resolve_name(resolver, base, may_be_portable, event, error);
    for (size_t i = 0; r >= 0 && i < event->codes.count; i++)
        event->codes.items[i].encoding.exclusions |= exclusions;
    return r;
}

int event_resolve(const Resolver *resolver, const char *spelling, Event *ret, Error *error) {
    Event event = {.spelling = arena_strdup(resolver->arena, spelling), .unit = ""};
    if (!event.spelling)
        return error_no_memory(error);
    event.name = event.spelling;
    int r = resolve_spelling(resolver, spelling, true, &event, error);
    if (r >= 0)
        *ret = event;
    return r;
}
