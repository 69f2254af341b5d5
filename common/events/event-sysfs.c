#include "common/events/event-sysfs.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <math.h>

#include "common/base/quantity.h"
#include "common/base/suggest.h"
#include "common/base/text.h"
#include "common/events/event-generic.h"
#include "common/events/event-spelling.h"
#include "common/events/pmu-names.h"

/* The fields of the core PMUs, by the start of the CPU's ID. */
static const struct {
    const char *model;
    const char *field;
    const char *format;
} CORE_FORMATS[] = {
    {"0x", "event", "config:0-15"},
    {"GenuineIntel", "event", "config:0-7"},
    {"GenuineIntel", "umask", "config:8-15,40-47"},
    {"GenuineIntel", "edge", "config:18"},
    {"GenuineIntel", "any", "config:21"},
    {"GenuineIntel", "inv", "config:23"},
    {"GenuineIntel", "cmask", "config:24-31"},
    {"GenuineIntel", "eq", "config:36"},
    {"GenuineIntel", "offcore_rsp", "config1:0-63"},
    {"GenuineIntel", "ldlat", "config1:0-15"},
    {"GenuineIntel", "frontend", "config1:0-23"},
    {"AuthenticAMD", "event", "config:0-7,32-35"},
    {"AuthenticAMD", "umask", "config:8-15"},
    {"AuthenticAMD", "edge", "config:18"},
    {"AuthenticAMD", "inv", "config:23"},
    {"AuthenticAMD", "cmask", "config:24-31"},
};

/* "config", "config1" or "config2" as 0 to 2, or -1. */
static int config_index(const char *name, size_t length) {
    static const char *const words[] = {"config", "config1", "config2"};
    for (int i = 0; i < (int)ELEMENTS(words); i++)
        if (length == strlen(words[i]) && strncmp(name, words[i], length) == 0)
            return i;
    return -1;
}

int sysfs_format_apply(const char *format, uint64_t value, uint64_t config[3]) {
    size_t length = strcspn(format, ":");
    int index = config_index(format, length);
    CpuList bits; /* The same syntax. */
    Error unused;
    if (index < 0 || !format[length] || cpu_list_parse(format + length + 1, &bits, &unused) < 0 ||
        cpu_list_next(&bits, 63) >= 0)
        return -EINVAL;

    uint64_t word = config[index];
    CPU_LIST_FOREACH(bit, &bits) {
        word = (word & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
        value >>= 1;
    }
    if (value)
        return -ERANGE;
    config[index] = word;
    return 0;
}

typedef struct Encoder {
    const SysfsTarget *target;
    const char *typed_terms;
    SysfsEvent event;
    bool has_named_event;
    Encoding generic; /* One of perf's names, which is a whole encoding. */
    bool has_generic;
    Error *error;
} Encoder;

/* Who wrote a term. Only the user's can name an event. */
typedef enum Author {
    AUTHOR_USER,
    AUTHOR_KERNEL,
    AUTHOR_VENDOR,
} Author;

static ssize_t read_named_file(const Encoder *encoder, const char *directory, const char *name, const char *suffix,
                               char *buffer, size_t size) {
    char file[NAME_MAX + 32];
    if (!name[0] || name[0] == '.' || strchr(name, '/') ||
        !text_format(file, sizeof(file), "%s/%s%s", directory, name, suffix))
        return -ENOENT;
    return pmu_read_file(encoder->target->pmu->name, file, buffer, size);
}

static int sysfs_failed(const Encoder *encoder, ssize_t r) {
    return error_set(encoder->error, r == -ENODEV ? EIO : (int)r, "cannot read the PMU %s in sysfs: %s",
                     encoder->target->pmu->name, strerror((int)-r));
}

static int refuse_unknown(const Encoder *encoder, const char *name, Author author) {
    const char *pmu = encoder->target->pmu->name;
    if (author == AUTHOR_VENDOR)
        return error_set(encoder->error, ENODEV, "it needs the field '%s', which the PMU %s lacks here", name, pmu);

    if (encoder->target->is_absent)
        return error_set(
            encoder->error, ENODEV,
            "'%s' is no field and not in the vendor's list; an alias can be encoded only on the machine itself", name);

    CLEANUP(arena_done) Arena arena = {0};
    StringList known = {0};
    Suggestion suggestion = {.typed = name};
    int r = pmu_fields(&arena, pmu, &known);
    if (r >= 0)
        r = pmu_aliases(&arena, pmu, &known);
    if (r < 0)
        return sysfs_failed(encoder, r);
    LIST_EACH(candidate, known)
        suggestion_offer(&suggestion, candidate);
    return error_set(encoder->error, ENODEV, "the PMU %s has no event or field '%s'%s", pmu, name,
                     suggestion_phrase(&suggestion));
}

/* Returns 1 when the PMU has such a field, and 0 when not. */
static int find_format(const Encoder *encoder, const char *field, char *format, size_t size) {
    const SysfsTarget *target = encoder->target;
    if (config_index(field, strlen(field)) >= 0)
        return text_format(format, size, "%s:0-63", field);
    if (!target->is_absent) {
        ssize_t length = read_named_file(encoder, "format", field, "", format, size);
        return length >= 0 || length == -ENOENT ? length >= 0 : sysfs_failed(encoder, length);
    }
    for (size_t i = 0; i < ELEMENTS(CORE_FORMATS); i++)
        if (text_after(target->model->id, CORE_FORMATS[i].model) && text_equal(field, CORE_FORMATS[i].field))
            return text_format(format, size, "%s", CORE_FORMATS[i].format);
    return 0;
}

/* Returns 1 when the PMU has such a field, and 0 when not. */
static int apply_field(Encoder *encoder, const char *field, uint64_t value) {
    char format[128];
    int r = find_format(encoder, field, format, sizeof(format));
    if (r <= 0)
        return r;

    uint64_t *config = encoder->event.encoding.config, before[3];
    memcpy(before, config, sizeof(before));
    r = sysfs_format_apply(format, value, config);
    if (r == -ERANGE)
        return error_set(encoder->error, ENODEV, "%s=0x%" PRIx64 " does not fit the field's bits on the PMU %s (%s)",
                         field, value, encoder->target->pmu->name, format);
    if (r < 0)
        return error_set(encoder->error, ENODEV, "the field '%s' has a format that pmud cannot set: %s", field, format);
    /* perf joins the two values by OR, though the second is mostly meant to replace the first. Neither guess is safe.
     */
    for (size_t i = 0; i < ELEMENTS(before); i++)
        if (before[i] & ~config[i])
            return error_set(encoder->error, ENODEV,
                             "the bits of '%s' are given twice, and perf would mix the two values; write each field "
                             "once, as in event=0xd1,umask=0x20",
                             field);
    return 1;
}

static int apply_terms(Encoder *encoder, const char *terms, Author author);

/* This and the next two return 1 when `name` is such an event, and 0 when not. */
static int apply_alias(Encoder *encoder, const char *name) {
    SysfsEvent *event = &encoder->event;
    char alias[NAME_MAX + 1], terms[256], scale[64] = "1", snapshot[8] = "0";
    ssize_t r = encoder->target->is_absent ? 0 : pmu_find_alias(encoder->target->pmu->name, name, alias);
    if (r == 0)
        return 0;
    if (r >= 0)
        r = read_named_file(encoder, "events", alias, "", terms, sizeof(terms));
    if (r < 0)
        return sysfs_failed(encoder, r);
    r = read_named_file(encoder, "events", alias, ".scale", scale, sizeof(scale));
    if (r >= 0 || r == -ENOENT)
        r = read_named_file(encoder, "events", alias, ".unit", event->unit, sizeof(event->unit));
    if (r >= 0 || r == -ENOENT)
        r = read_named_file(encoder, "events", alias, ".snapshot", snapshot, sizeof(snapshot));
    if (r < 0 && r != -ENOENT)
        return sysfs_failed(encoder, r);

    event->snapshot = snapshot[0] == '1';
    event->scale = strtod(scale, NULL);
    if (!isfinite(event->scale) || event->scale <= 0)
        return error_set(encoder->error, ENODEV, "sysfs gives '%s' as the scale of %s/%s/", scale,
                         encoder->target->pmu->name, alias);
    int applied = apply_terms(encoder, terms, AUTHOR_KERNEL);
    return applied < 0 ? applied : 1;
}

static int apply_generic(Encoder *encoder, const char *name) {
    const Pmu *pmu = encoder->target->pmu;
    Encoding generic;
    if (!generic_event_find(name, &generic))
        return 0;
    encoder->has_generic = generic.type == PERF_TYPE_SOFTWARE ? pmu->type == generic.type : pmu->kind == PMU_CORE;
    encoder->generic = generic;
    return encoder->has_generic;
}

static int apply_listed(Encoder *encoder, const char *name) {
    const SysfsTarget *target = encoder->target;
    SysfsEvent *event = &encoder->event;
    int r = vendor_names_find(target->names, target->model, target->pmu, name, &event->listed, encoder->error);
    if (r <= 0)
        return r;
    event->scale = event->listed->event.scale;
    text_format(event->unit, sizeof(event->unit), "%s", event->listed->event.unit);
    r = apply_terms(encoder, event->listed->event.terms, AUTHOR_VENDOR);
    return r < 0 ? r : 1;
}

/* A word without a value: a field that is set to 1, an event's name, or a raw code. */
static int apply_word(Encoder *encoder, const char *word, Author author) {
    int r = apply_field(encoder, word, 1);
    if (r != 0 || author != AUTHOR_USER)
        return r;

    uint64_t raw;
    r = apply_alias(encoder, word);
    if (r == 0 && spelling_parse_raw(word, &raw))
        return apply_field(encoder, "config", raw);
    if (r == 0)
        r = apply_generic(encoder, word);
    if (r == 0)
        r = apply_listed(encoder, word);
    if (r > 0 && encoder->has_named_event)
        return error_set(encoder->error, EINVAL, "'%s' is a second event between one pair of slashes", word);
    encoder->has_named_event |= r > 0;
    return r;
}

static bool gives_value(const char *terms, const char *field) {
    for (const char *at = terms; at; at = strchr(at, ',')) {
        at += *at == ',';
        const char *rest = text_after(at, field);
        if (rest && *rest == '=')
            return true;
    }
    return false;
}

static int apply_term(Encoder *encoder, char *term, Author author) {
    uint64_t number;
    char *value = strchr(term, '=');
    if (value)
        *value++ = '\0';
    if (value && (text_equal(term, "name") || text_equal(term, "period")))
        return 0;
    if (value && text_equal(value, "?")) {
        if (gives_value(encoder->typed_terms, term))
            return 0;
        return error_set(encoder->error, EINVAL, "this event needs a value for '%s'", term);
    }
    if (value && parse_u64(value, &number) < 0)
        return error_set(encoder->error, ENODEV, "sysfs gives '%s' as the value of '%s'", value, term);
    int r = value ? apply_field(encoder, term, number) : apply_word(encoder, term, author);
    return r == 0 ? refuse_unknown(encoder, term, author) : r;
}

static int apply_terms(Encoder *encoder, const char *terms, Author author) {
    char copy[EVENT_MAX_SPELLING + 1], *more;
    text_format(copy, sizeof(copy), "%s", terms);
    for (char *term = strtok_r(copy, ", ", &more); term; term = strtok_r(NULL, ", ", &more)) {
        int r = apply_term(encoder, term, author);
        if (r < 0)
            return r;
    }
    return 0;
}

int sysfs_event_encode(const SysfsTarget *target, const char *terms, SysfsEvent *ret, Error *error) {
    Encoder encoder = {target, terms, {.encoding.type = target->pmu->type, .scale = 1}, .error = error};
    int r = apply_terms(&encoder, terms, AUTHOR_USER);
    if (r >= 0 && encoder.has_generic && strchr(terms, ','))
        r = error_set(error, ENODEV, "perf's own names take no fields; write the event's code, or the vendor's name");
    if (encoder.has_generic)
        encoder.event.encoding = encoder.generic;
    *ret = encoder.event;
    return r;
}
