#include "common/events/event-libpfm.h"

#include "common/events/event-sysfs.h"
#include "common/events/libpfm.h"
#include "common/events/pmu-names.h"

static const char *after_pmu(const char *name) {
    const char *colons = strstr(name, "::");
    return colons ? colons + 2 : name;
}

/* The length of [pmu::]EVENT[:MASK]. A modifier is one letter in lower case, or has a value. */
static size_t length_with_mask(const char *name) {
    const char *event = after_pmu(name), *end = event + strcspn(event, ":");
    if (!*end || memchr(event, '.', (size_t)(end - event)))
        return (size_t)(end - name);
    size_t mask = strcspn(end + 1, ":=");
    bool is_modifier = end[1 + mask] == '=' || (mask == 1 && strchr("ukheit", end[1]));
    return (size_t)(end - name) + (is_modifier ? 0 : 1 + mask);
}

DottedName libpfm_name_as_listed(const char *name) {
    DottedName dotted;
    const char *event = after_pmu(name);
    text_format(dotted.text, sizeof(dotted.text), "%.*s", (int)(name + length_with_mask(name) - event), event);
    char *colon = strchr(dotted.text, ':');
    if (colon)
        *colon = '.';
    return dotted;
}

/* Returns 1 when the vendor's list has the event, and 0 when not. */
static int encode_as_listed(const Resolution *resolution, const Pmu *pmu, const char *name, SysfsEvent *ret) {
    const Machine *machine = resolution->resolver->machine;
    SysfsTarget target = {pmu, &machine->model, pmu->kind == PMU_CORE && !machine->has_core_pmu, resolution->names};
    DottedName listed_name = libpfm_name_as_listed(name);
    if (!vendor_name_is_valid(listed_name.text))
        return 0;
    int r = sysfs_event_encode(&target, listed_name.text, ret, resolution->error);
    if (r == -ENODEV || r == -EINVAL)
        return 0;
    return r < 0 ? r : ret->listed != NULL;
}

/* libpfm4 has some wrong codes. This puts the list's in their place, and keeps what the name's further masks and
 * modifiers add. Fails with -ENODEV where those are the same bits. */
static int correct_by_list(const Resolution *resolution, const char *name, const SysfsEvent *listed,
                           Encoding *encoding) {
    char plain_name[EVENT_MAX_SPELLING + 1];
    Encoding plain;
    text_format(plain_name, sizeof(plain_name), "%.*s", (int)length_with_mask(name), name);
    int r = libpfm_encode(plain_name, &plain, resolution->error);
    if (r < 0)
        return r == -ENOMEM ? r : 0;
    for (size_t i = 0; i < ELEMENTS(plain.config); i++) {
        uint64_t added = plain.config[i] ^ encoding->config[i], wrong = plain.config[i] ^ listed->encoding.config[i];
        if (added & wrong)
            return error_set(resolution->error, ENODEV,
                             "libpfm4 and the vendor's list differ about its code; write %s, with any fields between "
                             "slashes",
                             listed->listed->event.name);
        encoding->config[i] ^= wrong;
    }
    return 0;
}

/* RAPL counts in units of 2^-32 Joules, which only the alias with the same code tells. Returns 1 with it, or 0. */
static int find_same_alias(const Resolution *resolution, const Pmu *pmu, const Encoding *encoding, SysfsEvent *ret) {
    CLEANUP(arena_done) Arena arena = {0};
    SysfsTarget target = {pmu, &resolution->resolver->machine->model, false, resolution->names};
    StringList aliases = {0};
    int r = pmu_aliases(&arena, pmu->name, &aliases);
    if (r < 0)
        return error_set(resolution->error, r, "cannot read the PMU %s in sysfs: %m", pmu->name);
    LIST_EACH(alias, aliases) {
        r = sysfs_event_encode(&target, alias, ret, resolution->error);
        if (r < 0 && r != -ENODEV && r != -EINVAL)
            return r;
        if (r >= 0 && ret->encoding.config[0] == encoding->config[0])
            return 1;
    }
    return 0;
}

/* Returns 1 when `ret` has the event's scale and unit, and 0 when nothing but libpfm4 knows the event. */
static int compare_with_others(const Resolution *resolution, const Pmu *pmu, const char *name, Encoding *encoding,
                               SysfsEvent *ret) {
    if (text_equal(pmu->name, "power"))
        return find_same_alias(resolution, pmu, encoding, ret);
    int r = encode_as_listed(resolution, pmu, name, ret);
    if (r <= 0)
        return r;
    r = correct_by_list(resolution, name, ret, encoding);
    return r < 0 ? r : 1;
}

static int take_scale(const Resolution *resolution, const SysfsEvent *same) {
    Event *event = resolution->event;
    for (size_t i = 0; i < event->codes.count; i++)
        event->codes.items[i].scale = same->scale;
    event->unit = arena_strdup(resolution->resolver->arena, same->unit);
    return event->unit ? 0 : error_no_memory(resolution->error);
}

/* libpfm4 has a PMU of its own for each instance, and gives the first that has the event. */
static int add_instances(const Resolution *resolution, const Pmu *first, Encoding encoding) {
    int length = pmu_shared_name_length(first);
    LIST_EACH(pmu, resolution->resolver->machine->pmus) {
        if (pmu_shared_name_length(&pmu) != length || strncmp(pmu.name, first->name, (size_t)length) != 0)
            continue;
        encoding.type = pmu.type;
        int r = codes_from_encoding(resolution, encoding);
        if (r < 0)
            return r;
    }
    return 0;
}

static int add_codes(const Resolution *resolution, const char *name, Encoding encoding) {
    const Machine *machine = resolution->resolver->machine;
    const Pmu *pmu = machine_pmu_of_type(machine, encoding.type);
    if (!pmu && encoding.type == machine->core_types.items[0].pmu.type)
        pmu = &machine->core_types.items[0].pmu;
    SysfsEvent same;
    int has_scale = pmu ? compare_with_others(resolution, pmu, name, &encoding, &same) : 0;
    if (has_scale < 0)
        return has_scale == -ENODEV ? codes_add_missing(resolution, pmu->name, NULL) : has_scale;

    int r;
    bool names_one_instance = after_pmu(name) != name;
    if (pmu && pmu->kind == PMU_UNCORE && !names_one_instance)
        r = add_instances(resolution, pmu, encoding);
    else
        r = codes_from_encoding_of_one_core(resolution, encoding);
    if (r >= 0 && has_scale)
        r = take_scale(resolution, &same);
    return r < 0 ? r : codes_mark_lacking(resolution);
}

int codes_from_libpfm(const Resolution *resolution, const char *name) {
    Encoding encoding;
    int r = libpfm_encode(name, &encoding, resolution->error);
    if (r == -ENOENT)
        return 0;
    if (r >= 0)
        r = add_codes(resolution, name, encoding);
    return r < 0 ? r : 1;
}
