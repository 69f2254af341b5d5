#include "common/events/perf-json.h"

#include <ctype.h>
#include <inttypes.h>

#include "common/base/quantity.h"
#include "common/base/text.h"

typedef struct Pair {
    const char *from;
    const char *to;
} Pair;

/* A key, and the field in sysfs that it fills. */
static const Pair FIELDS[] = {
    {"UMask", "umask"},
    {"CounterMask", "cmask"},
    {"Invert", "inv"},
    {"EdgeDetect", "edge"},
    {"AnyThread", "any"},
    {"PortMask", "ch_mask"},
    {"FCMask", "fc_mask"},
    {"RdWrMask", "rdwrmask"},
    {"EnAllCores", "enallcores"},
    {"EnAllSlices", "enallslices"},
    {"SliceId", "sliceid"},
    {"ThreadMask", "threadmask"},
    {"Equal", "eq"},
};

/* The units whose PMU is not uncore_ and the unit in lower case. */
static const Pair UNITS[] = {
    {"CBO", "uncore_cbox"},   {"SBO", "uncore_sbox"}, {"QPI LL", "uncore_qpi"}, {"UPI LL", "uncore_upi"},
    {"iMPH-U", "uncore_arb"}, {"L3PMC", "amd_l3"},    {"DFPMC", "amd_df"},      {"UMCPMC", "amd_umc"},
};

/* Intel gives these a made-up code that stands for a fixed counter. The kernel wants that of the same event on a
 * general counter, and picks the counter itself. */
static const Pair FIXED_COUNTERS[] = {
    {"INST_RETIRED.ANY", "event=0xc0"},
    {"INST_RETIRED.ANY_P", "event=0xc0"},
    {"CPU_CLK_UNHALTED.CORE", "event=0x3c"},
    {"CPU_CLK_UNHALTED.THREAD", "event=0x3c"},
    {"CPU_CLK_UNHALTED.THREAD_ANY", "event=0x3c,any=1"},
    {"CPU_CLK_UNHALTED.REF", "event=0,umask=3"},
};

static const char *translate(const Pair *pairs, size_t count, const char *from) {
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(pairs[i].from, from) == 0)
            return pairs[i].to;
    return NULL;
}

/* Leaves `*ret` alone without the key. */
static int get_text(const json_t *entry, const char *key, const char **ret, Error *error) {
    const json_t *value = json_object_get(entry, key);
    if (value && !json_is_string(value))
        return error_set(error, EINVAL, "%s is not a string", key);
    if (value)
        *ret = json_string_value(value);
    return 0;
}

/* Gives 0 without the key. "0xB7, 0xBB" are two ways to count one event, and the kernel goes from the first to the
 * second by itself. */
static int get_number(const json_t *entry, const char *key, uint64_t *ret, Error *error) {
    const char *text = "0";
    char first[32];
    int r = get_text(entry, key, &text, error);
    if (r < 0)
        return r;
    const char *start = text + strspn(text, " ");
    size_t length = strcspn(start, ", ");
    char after = start[length + strspn(start + length, " ")];
    if ((after && after != ',') || !text_format(first, sizeof(first), "%.*s", (int)length, start) ||
        parse_u64(first, ret) < 0)
        return error_set(error, EINVAL, "%s is '%.40s', which is not a number", key, text);
    return 0;
}

static void add_term(Buffer *terms, const char *field, uint64_t value) {
    buffer_printf(terms, "%s%s=%s%" PRIx64, terms->length > 0 ? "," : "", field, value > 9 ? "0x" : "", value);
}

static int add_event_number(const json_t *entry, Buffer *terms, Error *error) {
    bool is_whole_config = json_object_get(entry, "ConfigCode") != NULL;
    uint64_t code = 0, extension = 0, umask_extension = 0;
    int r = get_number(entry, is_whole_config ? "ConfigCode" : "EventCode", &code, error);
    if (r >= 0)
        r = get_number(entry, "ExtSel", &extension, error);
    if (r >= 0)
        r = get_number(entry, "UMaskExt", &umask_extension, error);
    if (r < 0)
        return r;
    if (umask_extension != 0)
        return error_set(error, EINVAL, "it has UMaskExt, which is Intel's own format and not perf's");
    add_term(terms, is_whole_config ? "config" : "event", code | extension << 8);
    return 0;
}

/* Some Intel events need a value in a second register. */
static int add_register(const json_t *entry, Buffer *terms, Error *error) {
    uint64_t index = 0, value = 0;
    int r = get_number(entry, "MSRIndex", &index, error);
    if (r < 0 || index == 0)
        return r;
    r = get_number(entry, "MSRValue", &value, error);
    if (r < 0)
        return r;

    if (index == 0x1a6 || index == 0x1a7 || (index >= 0x3e0 && index <= 0x3e3))
        add_term(terms, "offcore_rsp", value);
    else if (index == 0x3f6)
        add_term(terms, "ldlat", value);
    else if (index == 0x3f7)
        add_term(terms, "frontend", value);
    else
        return error_set(error, EINVAL, "MSRIndex is 0x%" PRIx64 ", a register that this version does not know", index);
    return 0;
}

static int set_terms(const json_t *entry, VendorEvent *event, Error *error) {
    CLEANUP(buffer_done) Buffer terms = {0};
    const char *filter = "";
    int r = add_event_number(entry, &terms, error);
    for (size_t i = 0; r >= 0 && i < ELEMENTS(FIELDS); i++) {
        uint64_t value = 0;
        r = get_number(entry, FIELDS[i].from, &value, error);
        if (value != 0)
            add_term(&terms, FIELDS[i].to, value);
    }
    if (r >= 0)
        r = add_register(entry, &terms, error);
    if (r >= 0)
        r = get_text(entry, "Filter", &filter, error);
    if (r < 0)
        return r;
    if (filter[0] && !vendor_terms_are_valid(filter))
        return error_set(error, EINVAL, "Filter is '%.80s', which is not of the form field=number,...", filter);
    if (filter[0])
        buffer_printf(&terms, ",%s", filter);
    if (terms.failed)
        return error_no_memory(error);

    const char *fixed = translate(FIXED_COUNTERS, ELEMENTS(FIXED_COUNTERS), event->name);
    if (!text_format(event->terms, sizeof(event->terms), "%s", fixed ? fixed : terms.data))
        return error_set(error, EINVAL, "its code is longer than %d bytes", VENDOR_MAX_TERMS);
    return 0;
}

static int set_pmu(const char *unit, VendorEvent *event, Error *error) {
    const char *known = translate(UNITS, ELEMENTS(UNITS), unit);
    bool is_core = text_equal(unit, VENDOR_CORE_PMU) || text_after(unit, "cpu_");
    /* "hisi_sccl,ddrc" stands for hisi_sccl1_ddrc0 and its like. */
    bool has_parts = strchr(unit, ',') != NULL;
    bool fits = text_format(event->pmu, sizeof(event->pmu), "%s%s%s", known || is_core || has_parts ? "" : "uncore_",
                            known ? known : unit, has_parts ? "*" : "");
    for (char *at = event->pmu; *at; at++) {
        fits &= isalnum((unsigned char)*at) || strchr("_-,*", *at);
        *at = (char)(*at == ',' ? '*' : tolower((unsigned char)*at));
    }
    return fits && unit[0] ? 0 : error_set(error, EINVAL, "Unit is '%.80s', which cannot be a PMU's name", unit);
}

static int find_standard(const VendorEvents *standard, const char *name, VendorEvent *ret, Error *error) {
    for (size_t i = 0; standard && i < standard->count; i++) {
        if (strcasecmp(standard->items[i].name, name) == 0) {
            *ret = standard->items[i];
            return 0;
        }
    }
    return error_set(error, EINVAL, "no file beside mapfile.csv has the ArchStdEvent '%.80s'", name);
}

static bool has_any(const json_t *entry, const char *const *keys) {
    while (*keys && !json_object_get(entry, *keys))
        keys++;
    return *keys != NULL;
}

/* Returns 1 for an event of the CPU, and 0 for a metric, a PMU's number of counters, or an event of a device that has
 * an ID of its own. */
static int read_entry(const json_t *entry, const VendorEvents *standard, VendorEvent *ret, Error *error) {
    const char *name = NULL, *reference = NULL, *unit = VENDOR_CORE_PMU, *scale = "1";
    if (!json_is_object(entry))
        return error_set(error, EINVAL, "it is not an object");
    if (get_text(entry, "EventName", &name, error) < 0 || get_text(entry, "ArchStdEvent", &reference, error) < 0 ||
        get_text(entry, "Unit", &unit, error) < 0 || get_text(entry, "ScaleUnit", &scale, error) < 0)
        return -EINVAL;
    const char *metric = json_string_value(json_object_get(entry, "MetricName"));
    if (!standard && metric && !name) {
        *ret = (VendorEvent){0};
        return text_format(ret->name, sizeof(ret->name), "%s", metric);
    }
    if (json_object_get(entry, "Compat") ||
        (!name && has_any(entry, (const char *const[]){"MetricName", "MetricExpr", "CountersNumGeneric", NULL})))
        return 0;
    if (!name && !reference)
        return error_set(error, EINVAL, "it has no EventName");
    bool is_fixed = name && translate(FIXED_COUNTERS, ELEMENTS(FIXED_COUNTERS), name);
    if (!reference && !is_fixed &&
        !has_any(entry, (const char *const[]){"EventCode", "ConfigCode", "UMask", "Unit", NULL}))
        return error_set(error, EINVAL, "it has no EventCode");

    VendorEvent event = {0};
    int r = reference ? find_standard(standard, reference, &event, error) : 0;
    if (r < 0 || (reference && !event.terms[0]))
        return r;
    if (name && (!text_format(event.name, sizeof(event.name), "%s", name) || !vendor_name_is_valid(name)))
        return error_set(error, EINVAL, "a name has up to %d letters, digits and _ . -", VENDOR_MAX_NAME);
    if (!vendor_event_set_scale(&event, scale))
        return error_set(error, EINVAL, "ScaleUnit is '%.80s', which is not of the form 64Bytes", scale);
    r = set_pmu(unit, &event, error);
    if (r >= 0 && !reference)
        r = set_terms(entry, &event, error);
    *ret = event;
    return r < 0 ? r : 1;
}

/* Returns 1 for an event that is not among `events` yet, and 0 for one that is. */
static int check_for_repeat(const VendorEvents *events, const VendorEvent *event, Error *error) {
    for (size_t i = 0; i < events->count; i++) {
        const VendorEvent *earlier = &events->items[i];
        if (strcasecmp(earlier->name, event->name) != 0 || !text_equal(earlier->pmu, event->pmu))
            continue;
        if (!text_equal(earlier->terms, event->terms))
            return error_set(error, EINVAL, "it has a second code: %s after %s", event->terms, earlier->terms);
        return 0;
    }
    return 1;
}

int perf_json_events(Arena *arena, const json_t *document, const VendorEvents *standard, VendorEvents *events,
                     Error *error) {
    if (!json_is_array(document))
        return error_set(error, EINVAL, "it is not an array of events");
    for (size_t i = 0; i < json_array_size(document); i++) {
        const json_t *entry = json_array_get(document, i);
        const char *name = json_string_value(json_object_get(entry, "EventName"));
        VendorEvent event;
        int r = read_entry(entry, standard, &event, error);
        if (r > 0)
            r = check_for_repeat(events, &event, error);
        if (r < 0)
            return name ? error_context(error, r, "%.200s", name) : error_context(error, r, "entry %zu", i + 1);
        if (r > 0 && !LIST_APPEND(arena, *events, event))
            return error_no_memory(error);
    }
    return 0;
}
