#include "common/events/event-sysfs.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <math.h>

#include "common/base/quantity.h"
#include "common/base/suggest.h"
#include "common/base/text.h"
#include "common/events/event-generic.h"
#include "common/linux/directory.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"

static bool is_instance_of(const char *typed, const char *pmu) {
    const char *suffix = text_after(pmu, typed);
    if (!suffix || !*suffix)
        return suffix != NULL;
    /* uncore_imc_10 is no instance of uncore_imc_1. */
    if (*suffix != '_' && (suffix == pmu || isdigit((unsigned char)suffix[-1])))
        return false;
    suffix += *suffix == '_';
    return isdigit((unsigned char)*suffix) && !suffix[strspn(suffix, HEX_DIGITS "_")];
}

bool pmu_name_matches(const char *typed, const char *pmu) {
    const char *short_name = text_after(pmu, "uncore_");
    return is_instance_of(typed, pmu) || (short_name && is_instance_of(typed, short_name)) ||
           fnmatch(typed, pmu, 0) == 0;
}

static ssize_t read_named_file(const char *pmu, const char *directory, const char *name, const char *suffix,
                               char *buffer, size_t size) {
    char file[NAME_MAX + 32];
    if (!name[0] || name[0] == '.' || strchr(name, '/') ||
        !text_format(file, sizeof(file), "%s/%s%s", directory, name, suffix))
        return -ENOENT;
    return pmu_read_file(pmu, file, buffer, size);
}

static bool is_attribute_file(const char *name) {
    return text_ends_with(name, ".scale") || text_ends_with(name, ".unit") || text_ends_with(name, ".snapshot") ||
           text_ends_with(name, ".per-pkg");
}

int pmu_has_alias(const char *pmu, const char *alias) {
    char terms[8];
    ssize_t r = is_attribute_file(alias) ? -ENOENT : read_named_file(pmu, "events", alias, "", terms, sizeof(terms));
    return r >= 0 ? 1 : r == -ENOENT ? 0 : (int)r;
}

static int list_pmu_directory(Arena *arena, const char *pmu, const char *directory, StringList *list) {
    char path[PATH_MAX];
    StringList names = {0};
    text_format(path, sizeof(path), PMU_DIRECTORY "/%s/%s", pmu, directory);
    int r = directory_names(arena, path, &names);
    for (size_t i = 0; r >= 0 && i < names.count; i++)
        if (!is_attribute_file(names.items[i]) && !LIST_APPEND(arena, *list, names.items[i]))
            r = -ENOMEM;
    return r;
}

int pmu_aliases(Arena *arena, const char *pmu, StringList *aliases) {
    return list_pmu_directory(arena, pmu, "events", aliases);
}

size_t sysfs_terms_label(const char *terms, const char **ret_start) {
    for (const char *at = terms; *at; at += strcspn(at, ",")) {
        at += strspn(at, ", ");
        const char *label = text_after(at, "name=");
        if (!label)
            continue;
        size_t length = strcspn(label, ",");
        while (length > 0 && label[length - 1] == ' ')
            length--;
        bool quoted = length >= 2 && label[0] == '\'' && label[length - 1] == '\'';
        *ret_start = label + quoted;
        return quoted ? length - 2 : length;
    }
    return 0;
}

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
    const Pmu *pmu;
    const char *typed_terms;
    SysfsEvent event;
    Error *error;
} Encoder;

static int refuse_unknown(const Encoder *encoder, const char *name) {
    CLEANUP(arena_done) Arena arena = {0};
    StringList known = {0};
    Suggestion suggestion = {.typed = name};
    if (list_pmu_directory(&arena, encoder->pmu->name, "format", &known) >= 0 &&
        pmu_aliases(&arena, encoder->pmu->name, &known) >= 0)
        LIST_EACH(candidate, known)
            suggestion_offer(&suggestion, candidate);
    return error_set(encoder->error, ENOENT, "the PMU %s has no event or field '%s'%s", encoder->pmu->name, name,
                     suggestion_phrase(&suggestion));
}

static int sysfs_failed(const Encoder *encoder, ssize_t r) {
    return error_set(encoder->error, (int)r, "cannot read the PMU %s in sysfs: %m", encoder->pmu->name);
}

/* Returns 1 when the PMU has such a field, and 0 when not. */
static int apply_field(Encoder *encoder, const char *name, const char *value_text) {
    char format[128];
    uint64_t value;
    ssize_t length = read_named_file(encoder->pmu->name, "format", name, "", format, sizeof(format));
    if (length == -ENOENT && config_index(name, strlen(name)) >= 0)
        text_format(format, sizeof(format), "%s:0-63", name);
    else if (length < 0)
        return length == -ENOENT ? 0 : sysfs_failed(encoder, length);

    if (parse_u64(value_text, &value) < 0)
        return error_set(encoder->error, EINVAL, "'%s' needs a number, not '%s'", name, value_text);
    int r = sysfs_format_apply(format, value, encoder->event.encoding.config);
    if (r == -ERANGE)
        return error_set(encoder->error, EINVAL, "%s=%s does not fit the field's bits (%s)", name, value_text, format);
    return r < 0 ? error_set(encoder->error, EINVAL, "the field '%s' has a format that we cannot set: %s", name, format)
                 : 1;
}

static int apply_terms(Encoder *encoder, const char *terms, bool in_alias);

/* Returns 1 when the PMU has such an alias, and 0 when not. */
static int apply_alias(Encoder *encoder, const char *alias) {
    const char *pmu = encoder->pmu->name;
    SysfsEvent *event = &encoder->event;
    char terms[256], scale[64] = "1", snapshot[8] = "0";
    ssize_t r = read_named_file(pmu, "events", alias, "", terms, sizeof(terms));
    if (r == -ENOENT || is_attribute_file(alias))
        return 0;
    if (r >= 0)
        r = read_named_file(pmu, "events", alias, ".scale", scale, sizeof(scale));
    if (r >= 0 || r == -ENOENT)
        r = read_named_file(pmu, "events", alias, ".unit", event->unit, sizeof(event->unit));
    if (r >= 0 || r == -ENOENT)
        r = read_named_file(pmu, "events", alias, ".snapshot", snapshot, sizeof(snapshot));
    if (r < 0 && r != -ENOENT)
        return sysfs_failed(encoder, r);

    event->snapshot = snapshot[0] == '1';
    event->scale = strtod(scale, NULL);
    if (!isfinite(event->scale) || event->scale <= 0)
        return error_set(encoder->error, EINVAL, "sysfs gives '%s' as the scale of %s/%s/", scale, pmu, alias);
    int applied = apply_terms(encoder, terms, true);
    return applied < 0 ? applied : 1;
}

/* A word without a value: an alias, a one-bit field, a raw code, or on a core PMU one of perf's names. */
static int apply_word(Encoder *encoder, const char *word, bool in_alias) {
    Encoding *encoding = &encoder->event.encoding, generic;
    int r = in_alias ? 0 : apply_alias(encoder, word);
    if (r == 0)
        r = apply_field(encoder, word, "1");
    if (r != 0)
        return r;
    if (word[0] == 'r' && word[1] && strlen(word) <= 17 && !word[1 + strspn(word + 1, HEX_DIGITS)]) {
        encoding->config[0] = strtoull(word + 1, NULL, 16);
        return 1;
    }
    if (encoder->pmu->kind != PMU_CORE || !generic_event_find(word, &generic) || generic.type == PERF_TYPE_SOFTWARE)
        return 0;
    *encoding = generic;
    return 1;
}

static int apply_term(Encoder *encoder, char *term, bool in_alias) {
    char *value = strchr(term, '=');
    if (value)
        *value++ = '\0';
    if (value && (text_equal(term, "name") || (in_alias && text_equal(term, "period"))))
        return 0;
    if (value && in_alias && text_equal(value, "?")) {
        const char *given = strstr(encoder->typed_terms, term);
        if (given && given[strlen(term)] == '=')
            return 0;
        return error_set(encoder->error, EINVAL, "this event needs a value for '%s'", term);
    }
    int r = value ? apply_field(encoder, term, value) : apply_word(encoder, term, in_alias);
    return r == 0 ? refuse_unknown(encoder, term) : r;
}

static int apply_terms(Encoder *encoder, const char *terms, bool in_alias) {
    for (terms += strspn(terms, ", "); *terms; terms += strspn(terms, ", ")) {
        char term[256];
        size_t length = 0;
        for (; *terms && *terms != ','; terms++) {
            if (length == sizeof(term) - 1)
                return error_set(encoder->error, EINVAL, "a term is longer than %zu bytes", length);
            if (*terms != ' ')
                term[length++] = *terms;
        }
        term[length] = '\0';
        int r = apply_term(encoder, term, in_alias);
        if (r < 0)
            return r;
    }
    return 0;
}

int sysfs_event_encode(const Pmu *pmu, const char *terms, SysfsEvent *ret, Error *error) {
    Encoder encoder = {pmu, terms, {.encoding.type = pmu->type, .scale = 1}, error};
    int r = apply_terms(&encoder, terms, false);
    if (r >= 0)
        *ret = encoder.event;
    return r;
}
