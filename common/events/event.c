/* Finds out what a spelling names. A name is, in this order:
 *   a portable one of the tables, one of perf's own, or a number;
 *   an alias of a core PMU, an event of the vendor's list, or an alias of another PMU;
 *   a tracepoint, or one of libpfm4's;
 *   an event of other machines, which is missing here;
 *   a mistake.
 * Each resolve_*() that looks a name up returns 1 when it has added the codes, and 0 when the name is not its kind. */

#include "common/events/event.h"

#include <linux/perf_event.h>

#include "common/base/quantity.h"
#include "common/events/event-absent.h"
#include "common/events/event-generic.h"
#include "common/events/event-libpfm.h"
#include "common/events/libpfm.h"
#include "common/events/pmu-names.h"
#include "common/linux/open-failure.h"

static int resolve_spelling(const Resolution *resolution, const char *text);

static int found_unless_failed(int r) {
    return r < 0 ? r : 1;
}

static int resolve_entry(const Resolution *outer, const TableEvent *entry, Event *ret) {
    *ret = (Event){.spelling = entry->spelling, .unit = ""};
    Resolution resolution = {outer->resolver, outer->names, ret, true, outer->error};
    int r = resolve_spelling(&resolution, entry->spelling);
    if (r >= 0)
        r = codes_mark_lacking(&resolution);
    return r < 0 ? error_context(outer->error, r == -ERROR_UNKNOWN_EVENT ? EINVAL : r, "%s", entry->origin) : 0;
}

/* Takes from a table entry what it gives on core type `index`, or all of it when it is not a core event. */
static int merge_entry(const Resolution *resolution, const TableEvent *entry, size_t index) {
    Event *event = resolution->event, inner;
    int r = resolve_entry(resolution, entry, &inner);
    if (r < 0)
        return r;
    for (size_t i = 0; i < inner.codes.count; i++) {
        inner.codes.items[i].entry = entry;
        inner.codes.items[i].scale *= entry->scale;
    }

    event->kind = inner.kind;
    event->snapshot = inner.snapshot;
    event->absent_tracepoint = inner.absent_tracepoint;
    event->fallback |= entry->fallback;
    if (!event->unit[0])
        event->unit = entry->unit ? entry->unit : entry->scale == 1 ? inner.unit : "";
    if (inner.kind != PMU_CORE)
        event->codes = inner.codes;
    else if (!LIST_APPEND(resolution->resolver->arena, event->codes, inner.codes.items[index]))
        return error_no_memory(resolution->error);
    return 0;
}

/* `entry` is the one that says why, or NULL. */
static int add_unavailable(const Resolution *resolution, const TableEvent *entry, const CoreType *type) {
    Arena *arena = resolution->resolver->arena;
    EventCode code = {.pmu = type->pmu.name, .entry = entry};
    if (entry)
        code.missing = entry->unavailable;
    else
        code.missing =
            arena_printf(arena, "no event table has it for this CPU (%s); one can be added in " PMUD_DEFAULT_TABLES,
                         type->model.id[0] ? type->model.id : "of unknown model");
    return code.missing && LIST_APPEND(arena, resolution->event->codes, code) ? 0 : error_no_memory(resolution->error);
}

static int resolve_portable(const Resolution *resolution, const TableEvent *meaning) {
    const Resolver *resolver = resolution->resolver;
    Event *event = resolution->event;
    int r = 0;
    event->kind = PMU_CORE;
    event->unit = meaning->unit ? meaning->unit : "";
    for (size_t i = 0; r >= 0 && event->kind == PMU_CORE && i < resolver->machine->core_types.count; i++) {
        const CoreType *type = &resolver->machine->core_types.items[i];
        const TableEvent *entry = catalog_event_for(resolver->catalog, meaning->name, type);
        r = entry && entry->spelling ? merge_entry(resolution, entry, i) : add_unavailable(resolution, entry, type);
    }
    return r;
}

/* perf's TYPE:CONFIG, as in 1:2. */
static bool parse_numbers(const char *name, Encoding *ret) {
    char first[24];
    uint64_t type, config;
    const char *colon = strchr(name, ':');
    if (!colon || !text_format(first, sizeof(first), "%.*s", (int)(colon - name), name) ||
        parse_u64(first, &type) < 0 || type > UINT32_MAX || parse_u64(colon + 1, &config) < 0)
        return false;
    *ret = (Encoding){.type = (uint32_t)type, .config = {config}};
    return true;
}

static bool parse_generic_or_raw(const char *name, Encoding *ret) {
    *ret = (Encoding){.type = PERF_TYPE_RAW};
    return generic_event_find(name, ret) || spelling_parse_raw(name, &ret->config[0]);
}

/* The names that stand for a whole code, with no PMU to look at. */
static int resolve_whole_code(const Resolution *resolution, const Spelling *spelling) {
    const char *name = spelling->head;
    const TableEvent *meaning = resolution->in_table ? NULL : catalog_event(resolution->resolver->catalog, name);
    Encoding encoding = {.type = PERF_TYPE_BREAKPOINT};
    bool is_numbers = spelling_is_breakpoint(name) || parse_numbers(name, &encoding);
    if (!meaning && !is_numbers && !parse_generic_or_raw(name, &encoding))
        return 0;
    if (spelling->terms[0])
        return error_set(resolution->error, EINVAL, "'%s' takes no fields; write them for a PMU, as in cpu/%s/", name,
                         "event=0x3c,cmask=1");

    if (meaning)
        return found_unless_failed(resolve_portable(resolution, meaning));
    if (is_numbers)
        return found_unless_failed(codes_from_encoding_of_one_core(resolution, encoding));
    return found_unless_failed(codes_from_encoding(resolution, encoding));
}

static int find_core_event(const Resolution *resolution, const char *name) {
    const Machine *machine = resolution->resolver->machine;
    LIST_EACH(type, machine->core_types) {
        const ListedEvent *listed;
        int r = machine->has_core_pmu ? pmu_has_alias(type.pmu.name, name) : 0;
        if (r < 0)
            return error_set(resolution->error, r, "cannot read the PMU %s in sysfs: %m", type.pmu.name);
        if (r == 0)
            r = vendor_names_find(resolution->names, &type.model, &type.pmu, name, &listed, resolution->error);
        if (r != 0)
            return r;
    }
    return 0;
}

/* Finds the name that the PMUs with this alias share. Returns 1, or 0 when none has it. */
static int find_pmu_with_alias(const Resolution *resolution, const char *alias, char ret[NAME_MAX + 1]) {
    int found = 0;
    LIST_EACH(pmu, resolution->resolver->machine->pmus) {
        char name[NAME_MAX + 1];
        text_format(name, sizeof(name), "%.*s", pmu_shared_name_length(&pmu), pmu.name);
        if (pmu.kind == PMU_CORE || (found && text_equal(name, ret)))
            continue;
        int r = pmu_has_alias(pmu.name, alias);
        if (r < 0)
            return error_set(resolution->error, r, "cannot read the PMU %s in sysfs: %m", pmu.name);
        if (r > 0 && found)
            return error_set(resolution->error, EINVAL, "both %s and %s have the event '%s'; name one, as in %s/%s/",
                             ret, name, alias, ret, alias);
        if (r > 0)
            found = text_format(ret, NAME_MAX + 1, "%s", name);
    }
    return found;
}

static int resolve_listed(const Resolution *resolution, const ListedEvent *listed, const char *terms) {
    const Machine *machine = resolution->resolver->machine;
    if (machine->is_elsewhere && pmu_kind_elsewhere(listed->event.pmu) != PMU_CORE) {
        error_format(resolution->error, 0, "only the machine itself tells where the fields of %s are",
                     listed->event.pmu);
        return codes_add_missing(resolution, listed->event.pmu, listed);
    }
    int r = codes_from_terms(resolution, listed->event.pmu, terms);
    if (r >= 0 && !names_a_pmu(machine, listed->event.pmu) && resolution->event->kind != PMU_CORE)
        resolution->event->codes.items[0].listed = listed;
    return r;
}

/* An alias or a vendor's name needs no pmu/.../ around it. `fields` are added to its own. */
static int resolve_pmu_event(const Resolution *resolution, const char *name, const char *fields) {
    char terms[EVENT_MAX_SPELLING + 1], pmu[NAME_MAX + 1];
    const ListedEvent *listed;
    if (!vendor_name_is_valid(name))
        return 0;
    text_format(terms, sizeof(terms), "%s%s%s", name, fields[0] ? "," : "", fields);

    int r = find_core_event(resolution, name);
    if (r != 0)
        return r < 0 ? r : found_unless_failed(codes_from_terms(resolution, "cpu", terms));
    r = vendor_names_find(resolution->names, &resolution->resolver->machine->model, NULL, name, &listed,
                          resolution->error);
    if (r != 0)
        return r < 0 ? r : found_unless_failed(resolve_listed(resolution, listed, terms));
    r = find_pmu_with_alias(resolution, name, pmu);
    return r <= 0 ? r : found_unless_failed(codes_from_terms(resolution, pmu, terms));
}

/* Without such a tracepoint, `*ret_failure` says why. */
static int resolve_tracepoint(const Resolution *resolution, const char *name, int *ret_failure) {
    Encoding encoding = {.type = PERF_TYPE_TRACEPOINT};
    if (!tracepoint_name_is_valid(name) || resolution->resolver->machine->is_elsewhere)
        return 0;
    int r = resolution->resolver->access->tracepoint_id(name, &encoding.config[0]);
    if (r >= 0)
        return found_unless_failed(codes_from_encoding(resolution, encoding));
    if (r != -ENOENT && r != -ENODEV && !errno_is_denial(r))
        return error_set(resolution->error, r, "cannot look for %s among the tracepoints: %m", name);
    *ret_failure = r;
    return 0;
}

/* A name that needs no look-up has nothing but modifiers after its colon. */
static int check_modifiers(const Resolution *resolution, const char *name) {
    char event[EVENT_MAX_SPELLING + 1];
    Encoding unused;
    const char *colon = strchr(name, ':');
    if (!colon || colon[1] == ':')
        return 0;
    text_format(event, sizeof(event), "%.*s", (int)(colon - name), name);
    if (!catalog_event(resolution->resolver->catalog, event) && !parse_generic_or_raw(event, &unused))
        return 0;
    return refuse_modifier(resolution, name, colon);
}

/* libpfm4's names, which have colons where the vendor's have dots. Also returns 1 for one that is absent here. */
static int resolve_libpfm_name(const Resolution *resolution, const char *name) {
    const Machine *machine = resolution->resolver->machine;
    DottedName listed = libpfm_name_as_listed(name);
    bool has_colon = strchr(name, ':') != NULL, is_event_and_mask = has_colon && strlen(listed.text) == strlen(name);
    int r = is_event_and_mask ? resolve_pmu_event(resolution, listed.text, "") : 0;
    if (r != 0)
        return r;
    if (machine->is_elsewhere && has_colon && !is_event_and_mask)
        return found_unless_failed(codes_need_the_machine(resolution, "cpu"));

    r = machine->is_elsewhere ? 0 : codes_from_libpfm(resolution, name);
    bool is_whole_name = !has_colon || is_event_and_mask;
    if (r == 0 && is_whole_name)
        r = codes_for_name_elsewhere(resolution, listed.text);
    if (r != 0 || machine->is_elsewhere || may_be_tracepoint(name))
        return r;

    r = libpfm_explain_refusal(name, resolution->error);
    if (r == -ENOENT)
        return is_whole_name ? 0 : codes_for_libpfm_form_elsewhere(resolution, listed.text);
    return r == -ENODEV ? found_unless_failed(codes_add_missing(resolution, "cpu", NULL)) : r;
}

/* What can only be a name, without fields. It may read the modifiers again, as libpfm4 would. */
static int resolve_other_name(const Resolution *resolution, const char *text, Spelling *spelling) {
    int tracepoint_failure = -ENOENT;
    int r = check_modifiers(resolution, spelling->head);
    /* tracefs first, since libpfm4 is slow to start where debugfs is mounted. */
    if (r == 0)
        r = resolve_tracepoint(resolution, spelling->head, &tracepoint_failure);
    if (r != 0)
        return r;

    Spelling for_libpfm = *spelling;
    if (!spelling->has_slashes && (r = spelling_parse(text, LIBPFM_MODIFIERS, &for_libpfm, resolution->error)) < 0)
        return r;
    r = resolve_libpfm_name(resolution, for_libpfm.head);
    if (r != 0) {
        *spelling = for_libpfm;
        return r;
    }

    if (resolution->resolver->machine->is_elsewhere && may_be_tracepoint(spelling->head))
        return codes_need_the_machine(resolution, "tracepoint");
    if (may_be_tracepoint(spelling->head))
        return codes_for_absent_tracepoint(resolution, spelling->head, tracepoint_failure);
    return refuse_unknown_event(resolution, spelling->head);
}

static int resolve_head(const Resolution *resolution, const char *text, Spelling *spelling) {
    if (spelling->has_slashes && names_a_pmu(resolution->resolver->machine, spelling->head)) {
        if (!spelling->terms[0])
            return error_set(resolution->error, EINVAL, "'%s' is not of the form pmu/event/ or pmu/field=value,.../",
                             text);
        return codes_from_terms(resolution, spelling->head, spelling->terms);
    }

    int r = resolve_whole_code(resolution, spelling);
    if (r == 0)
        r = resolve_pmu_event(resolution, spelling->head, spelling->terms);
    if (r != 0)
        return r;
    if (!spelling->terms[0])
        return resolve_other_name(resolution, text, spelling);

    if (strchr(spelling->head, ':'))
        return error_set(resolution->error, EINVAL, "'%s' takes no fields", spelling->head);
    r = codes_for_name_elsewhere(resolution, spelling->head);
    return r != 0 ? r : codes_from_terms(resolution, spelling->head, spelling->terms);
}

static int resolve_spelling(const Resolution *resolution, const char *text) {
    Event *event = resolution->event;
    Spelling spelling;
    int r = spelling_parse(text, PERF_MODIFIERS, &spelling, resolution->error);
    if (r >= 0)
        r = resolve_head(resolution, text, &spelling);
    if (r < 0)
        return r;

    if (spelling.label[0] && !(event->name = arena_strdup(resolution->resolver->arena, spelling.label)))
        return error_no_memory(resolution->error);
    for (size_t i = 0; i < event->codes.count; i++)
        event->codes.items[i].encoding.exclusions |= spelling.exclusions;
    return 0;
}

/* Where the machine demands it. An event that is for guests alone then has nothing left to count. */
static void leave_out_guests(const Machine *machine, Event *event) {
    for (size_t i = 0; machine->guests_left_out && event->kind == PMU_CORE && i < event->codes.count; i++) {
        EventCode *code = &event->codes.items[i];
        code->encoding.exclusions |= EXCLUDE_GUEST;
        if (!code->missing && (code->encoding.exclusions & EXCLUDE_HOST))
            code->missing = machine->guests_left_out;
    }
}

int event_resolve(const Resolver *resolver, const char *spelling, Event *ret, Error *error) {
    Event event = {.spelling = arena_strdup(resolver->arena, spelling), .unit = ""};
    if (!event.spelling)
        return error_no_memory(error);
    event.name = event.spelling;
    VendorNames names = {resolver->arena, resolver->catalog, resolver->access, NULL};
    int r = resolve_spelling(&(Resolution){resolver, &names, &event, false, error}, spelling);
    if (r < 0)
        return r;
    leave_out_guests(resolver->machine, &event);
    *ret = event;
    return 0;
}

int event_is_uncore_anywhere(const Resolver *resolver, const char *portable_name, Error *error) {
    VendorNames names = {resolver->arena, resolver->catalog, resolver->access, NULL};
    LIST_EACH(entry, resolver->catalog->events) {
        Event event;
        if (strcasecmp(entry->name, portable_name) != 0 || !entry->spelling)
            continue;
        int r = resolve_entry(&(Resolution){resolver, &names, NULL, true, error}, entry, &event);
        if (r < 0 && r != -EINVAL)
            return r;
        if (r >= 0 && event.kind == PMU_UNCORE)
            return 1;
    }
    return 0;
}

void event_release_names(void) {
    libpfm_unload();
    shipped_vendor_lists_release();
}
