/* One table of fields for each structure serves both writing and reading, so that the two cannot drift apart. */

#include <limits.h>
#include <math.h>
#include <stddef.h>

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/protocol/incident.h"
#include "common/protocol/varlink.h"

enum {
    /* A path of which every byte is written as \xNN. */
    LONGEST_TEXT = 4 * PATH_MAX
};

/* What every reader of JSON holds exactly. Sums and differences of such numbers do not overflow. */
static const int64_t LARGEST_INTEGER = INT64_C(1) << 53;

typedef enum FieldType {
    FIELD_TEXT,
    FIELD_OPTIONAL_TEXT,
    FIELD_CPUS, /* Optional text, of digits, commas and dashes. */
    FIELD_INTEGER,
    FIELD_OPTIONAL_INTEGER, /* Left out when it is `none`. */
    FIELD_NUMBER,
    FIELD_AMOUNT, /* A number that must be there, from 0 to `highest`. */
    FIELD_FLAG,
    FIELD_CHOICE,
    FIELD_OBJECT,
    FIELD_LIST,
} FieldType;

typedef struct Field {
    const char *name;
    FieldType type;
    size_t offset;
    int64_t none;
    double highest;
    size_t longest; /* Of a text, if not LONGEST_TEXT. */
    const char *const *choices;
    const struct Field *members; /* Of an object. */
    const struct Field *item;    /* Of a list. */
    size_t item_size, max_items;
} Field;

/* The shape of every LIST. */
typedef struct AnyList {
    char *items;
    size_t count;
} AnyList;

_Static_assert(sizeof(IncidentKind) == sizeof(unsigned) && sizeof(Sharing) == sizeof(unsigned), "FIELD_CHOICE");

#define FIELD(owner, member, field_type, ...) \
    { .name = #member, .type = field_type, .offset = offsetof(owner, member), __VA_ARGS__ }

#define LIST_FIELD(owner, member, item_type, most, ...) \
    FIELD(owner, member, FIELD_LIST, .item = &(const Field){#member, __VA_ARGS__}, .item_size = sizeof(item_type), \
          .max_items = (most))

static const Field LEVELS_FIELDS[] = {
    FIELD(Levels, before, FIELD_NUMBER),
    FIELD(Levels, after, FIELD_NUMBER),
    FIELD(Levels, peak, FIELD_NUMBER),
    {0},
};

static const Field CAUSE_FIELDS[] = {
    FIELD(Cause, cgroup, FIELD_TEXT),
    FIELD(Cause, service, FIELD_TEXT),
    FIELD(Cause, pod, FIELD_OPTIONAL_TEXT),
    FIELD(Cause, process, FIELD_OPTIONAL_TEXT),
    FIELD(Cause, process_count, FIELD_OPTIONAL_INTEGER, .none = 0),
    FIELD(Cause, cpus, FIELD_CPUS),
    FIELD(Cause, share, FIELD_NUMBER),
    FIELD(Cause, levels, FIELD_OBJECT, .members = LEVELS_FIELDS),
    FIELD(Cause, started, FIELD_FLAG),
    FIELD(Cause, ended, FIELD_FLAG),
    {0},
};

static const Field VICTIM_FIELDS[] = {
    FIELD(Victim, cgroup, FIELD_TEXT),
    FIELD(Victim, service, FIELD_TEXT),
    FIELD(Victim, pod, FIELD_OPTIONAL_TEXT),
    FIELD(Victim, metric, FIELD_TEXT),
    FIELD(Victim, unit, FIELD_TEXT),
    FIELD(Victim, before, FIELD_NUMBER),
    FIELD(Victim, after, FIELD_NUMBER),
    FIELD(Victim, cpus, FIELD_CPUS),
    FIELD(Victim, shares, FIELD_CHOICE, .choices = SHARING_NAMES),
    {0},
};

static const Field CHANGE_FIELDS[] = {
    FIELD(Change, event, FIELD_TEXT),
    FIELD(Change, unit, FIELD_TEXT),
    FIELD(Change, is_rate, FIELD_FLAG),
    FIELD(Change, cgroup, FIELD_OPTIONAL_TEXT),
    FIELD(Change, service, FIELD_OPTIONAL_TEXT),
    FIELD(Change, before, FIELD_NUMBER),
    FIELD(Change, after, FIELD_NUMBER),
    {0},
};

static const Field FUNCTION_FIELDS[] = {
    FIELD(HotFunction, name, FIELD_TEXT, .longest = INCIDENT_LONGEST_HOTSPOTS_TEXT),
    FIELD(HotFunction, object, FIELD_TEXT, .longest = INCIDENT_LONGEST_HOTSPOTS_TEXT),
    FIELD(HotFunction, process, FIELD_TEXT, .longest = INCIDENT_LONGEST_HOTSPOTS_TEXT),
    FIELD(HotFunction, share, FIELD_AMOUNT, .highest = 1),
    {0},
};

static const Field HOTSPOTS_FIELDS[] = {
    FIELD(IncidentHotspots, event, FIELD_TEXT),
    FIELD(IncidentHotspots, cgroup, FIELD_TEXT),
    FIELD(IncidentHotspots, service, FIELD_TEXT),
    FIELD(IncidentHotspots, delay_seconds, FIELD_AMOUNT, .highest = 1e6),
    FIELD(IncidentHotspots, seconds, FIELD_AMOUNT, .highest = 1e6),
    FIELD(IncidentHotspots, samples, FIELD_INTEGER),
    FIELD(IncidentHotspots, lost, FIELD_INTEGER),
    FIELD(IncidentHotspots, margin, FIELD_AMOUNT, .highest = 1),
    FIELD(IncidentHotspots, precise, FIELD_FLAG),
    LIST_FIELD(IncidentHotspots, notes, char *, INCIDENT_MAX_NOTES, FIELD_TEXT,
               .longest = INCIDENT_LONGEST_HOTSPOTS_TEXT),
    LIST_FIELD(IncidentHotspots, functions, HotFunction, INCIDENT_MAX_FUNCTIONS, FIELD_OBJECT,
               .members = FUNCTION_FIELDS),
    {0},
};

static const Field INCIDENT_FIELDS[] = {
    FIELD(Incident, id, FIELD_INTEGER),
    FIELD(Incident, kind, FIELD_CHOICE, .choices = INCIDENT_KIND_NAMES),
    FIELD(Incident, start_us, FIELD_INTEGER),
    FIELD(Incident, end_us, FIELD_INTEGER),
    FIELD(Incident, ongoing, FIELD_FLAG),
    FIELD(Incident, lasting, FIELD_FLAG),
    FIELD(Incident, routine, FIELD_FLAG),
    FIELD(Incident, repeats, FIELD_INTEGER),
    FIELD(Incident, part_of, FIELD_OPTIONAL_INTEGER, .none = 0),
    FIELD(Incident, event, FIELD_TEXT),
    FIELD(Incident, unit, FIELD_TEXT),
    FIELD(Incident, is_rate, FIELD_FLAG),
    FIELD(Incident, estimated, FIELD_FLAG),
    FIELD(Incident, cgroup, FIELD_OPTIONAL_TEXT),
    FIELD(Incident, service, FIELD_OPTIONAL_TEXT),
    FIELD(Incident, levels, FIELD_OBJECT, .members = LEVELS_FIELDS),
    FIELD(Incident, machine, FIELD_OBJECT, .members = LEVELS_FIELDS),
    FIELD(Incident, size, FIELD_NUMBER),
    FIELD(Incident, cpus, FIELD_CPUS),
    FIELD(Incident, hottest_cpu, FIELD_OPTIONAL_INTEGER, .none = -1),
    FIELD(Incident, hottest, FIELD_OBJECT, .members = LEVELS_FIELDS),
    FIELD(Incident, extra, FIELD_NUMBER),
    FIELD(Incident, attributed, FIELD_FLAG),
    LIST_FIELD(Incident, causes, Cause, INCIDENT_MAX_CAUSES, FIELD_OBJECT, .members = CAUSE_FIELDS),
    LIST_FIELD(Incident, victims, Victim, INCIDENT_MAX_VICTIMS, FIELD_OBJECT, .members = VICTIM_FIELDS),
    LIST_FIELD(Incident, changes, Change, INCIDENT_MAX_CHANGES, FIELD_OBJECT, .members = CHANGE_FIELDS),
    {0},
};

static json_t *write_object(const Field *fields, const char *object);
static json_t *write_value(const Field *field, const void *at);

static json_t *write_list(const Field *field, const void *at) {
    AnyList list;
    memcpy(&list, at, sizeof(list));
    json_t *array = json_array();
    for (size_t i = 0; i < list.count; i++)
        array = json_push(array, write_value(field->item, list.items + i * field->item_size));
    return array;
}

static json_t *write_value(const Field *field, const void *at) {
    switch (field->type) {
    case FIELD_TEXT:
    case FIELD_OPTIONAL_TEXT:
    case FIELD_CPUS:
        return json_text(*(const char *const *)at);
    case FIELD_INTEGER:
        return json_integer(*(const int64_t *)at);
    case FIELD_OPTIONAL_INTEGER:
        return *(const int64_t *)at == field->none ? json_null() : json_integer(*(const int64_t *)at);
    case FIELD_NUMBER:
    case FIELD_AMOUNT:
        return json_number(*(const double *)at);
    case FIELD_FLAG:
        return json_boolean(*(const bool *)at);
    case FIELD_CHOICE:
        return json_string(field->choices[*(const unsigned *)at]);
    case FIELD_OBJECT:
        return write_object(field->members, at);
    case FIELD_LIST:
        return write_list(field, at);
    }
    return NULL;
}

static json_t *write_object(const Field *fields, const char *object) {
    CLEANUP(json_decref) json_t *written = json_object();
    for (const Field *field = fields; written && field->name; field++) {
        json_t *value = write_value(field, object + field->offset);
        if (!json_is_null(value) && json_object_set_new(written, field->name, value) < 0)
            return NULL;
    }
    return TAKE(written);
}

json_t *incident_hotspots_to_json(const IncidentHotspots *hotspots) {
    return write_object(HOTSPOTS_FIELDS, (const char *)hotspots);
}

json_t *incident_to_json(const Incident *incident) {
    CLEANUP(json_decref) json_t *object = write_object(INCIDENT_FIELDS, (const char *)incident);
    if (incident->hotspots &&
        json_object_set_new(object, "hotspots", incident_hotspots_to_json(incident->hotspots)) < 0)
        return NULL;
    return TAKE(object);
}

static int read_object(Arena *arena, const Field *fields, const json_t *source, char *object, Error *error);
static int read_value(Arena *arena, const Field *field, const json_t *value, void *at, Error *error);

static int refuse(const Field *field, const char *expected, Error *error) {
    return error_set(error, EBADMSG, "'%s' is not %s", field->name, expected);
}

static int read_text(Arena *arena, const Field *field, const json_t *value, const char **ret, Error *error) {
    *ret = NULL;
    if (!value && field->type != FIELD_TEXT)
        return 0;
    const char *text = json_string_value(value);
    if (!text)
        return refuse(field, "text", error);
    if (field->type == FIELD_CPUS && text[strspn(text, "0123456789,-")])
        return refuse(field, "a list of CPUs", error);
    CLEANUP(buffer_done) Buffer printable = {0};
    text_append_printable(&printable, text);
    /* The length is that of what is kept, so that it can be read again. */
    if (printable.length > (field->longest ?: LONGEST_TEXT))
        return refuse(field, "text of a usable length", error);
    if (!printable.failed)
        *ret = arena_strdup(arena, buffer_text(&printable));
    return *ret ? 0 : error_no_memory(error);
}

static int read_integer(const Field *field, const json_t *value, int64_t *ret, Error *error) {
    if (!value && field->type == FIELD_OPTIONAL_INTEGER) {
        *ret = field->none;
        return 0;
    }
    *ret = json_integer_value(value);
    if (!json_is_integer(value) || *ret < -LARGEST_INTEGER || *ret > LARGEST_INTEGER)
        return refuse(field, "a whole number of at most 2^53", error);
    return 0;
}

static int read_choice(const Field *field, const json_t *value, unsigned *ret, Error *error) {
    for (*ret = 0; json_is_string(value) && field->choices[*ret]; (*ret)++)
        if (text_equal(json_string_value(value), field->choices[*ret]))
            return 0;
    return refuse(field, "one that this version knows", error);
}

static int read_list(Arena *arena, const Field *field, const json_t *value, void *at, Error *error) {
    if (!json_is_array(value) || json_array_size(value) > field->max_items)
        return error_set(error, EBADMSG, "'%s' is not a list of at most %zu", field->name, field->max_items);
    AnyList list = {0};
    for (size_t i = 0; i < json_array_size(value); i++) {
        list.items = arena_grow_list(arena, list.items, list.count, field->item_size);
        if (!list.items)
            return error_no_memory(error);
        char *item = list.items + list.count++ * field->item_size;
        int r = read_value(arena, field->item, json_array_get(value, i), item, error);
        if (r < 0)
            return error_context(error, r, "%s", field->name);
    }
    memcpy(at, &list, sizeof(list));
    return 0;
}

/* `value` is NULL where the field is null or missing. */
static int read_value(Arena *arena, const Field *field, const json_t *value, void *at, Error *error) {
    switch (field->type) {
    case FIELD_TEXT:
    case FIELD_OPTIONAL_TEXT:
    case FIELD_CPUS:
        return read_text(arena, field, value, at, error);
    case FIELD_INTEGER:
    case FIELD_OPTIONAL_INTEGER:
        return read_integer(field, value, at, error);
    case FIELD_NUMBER:
        *(double *)at = value ? json_number_value(value) : NAN;
        return !value || json_is_number(value) ? 0 : refuse(field, "a number", error);
    case FIELD_AMOUNT:
        *(double *)at = json_number_value(value);
        if (!json_is_number(value) || *(double *)at < 0 || *(double *)at > field->highest)
            return error_set(error, EBADMSG, "'%s' is not a number from 0 to %.0f", field->name, field->highest);
        return 0;
    case FIELD_FLAG:
        *(bool *)at = json_is_true(value);
        return !value || json_is_boolean(value) ? 0 : refuse(field, "true or false", error);
    case FIELD_CHOICE:
        return read_choice(field, value, at, error);
    case FIELD_OBJECT:
        if (!json_is_object(value))
            return refuse(field, "an object", error);
        return read_object(arena, field->members, value, at, error);
    case FIELD_LIST:
        return read_list(arena, field, value, at, error);
    }
    return 0;
}

static int read_object(Arena *arena, const Field *fields, const json_t *source, char *object, Error *error) {
    if (!json_is_object(source))
        return error_set(error, EBADMSG, "an object was expected");
    for (const Field *field = fields; field->name; field++) {
        const json_t *value = json_object_get(source, field->name);
        int r = read_value(arena, field, json_is_null(value) ? NULL : value, object + field->offset, error);
        if (r < 0)
            return r;
    }
    return 0;
}

int incident_hotspots_from_json(const json_t *object, IncidentHotspots **ret, Error *error) {
    CLEANUP(incident_hotspots_free) IncidentHotspots *hotspots = calloc(1, sizeof(*hotspots));
    if (!hotspots)
        return error_no_memory(error);
    int r = read_object(&hotspots->arena, HOTSPOTS_FIELDS, object, (char *)hotspots, error);
    if (r >= 0 && (hotspots->samples <= 0 || hotspots->lost < 0 || hotspots->functions.count == 0))
        r = error_set(error, EBADMSG, "there must be 'samples' and 'functions', and 'lost' is not below 0");
    if (r < 0)
        return r == -ENOMEM ? r : error_context(error, r, "hotspots");
    *ret = TAKE(hotspots);
    return 0;
}

static int check_whole(const Incident *incident, Error *error) {
    if (incident->id <= 0)
        return error_set(error, EBADMSG, "'id' is not above 0");
    if (incident->end_us < incident->start_us)
        return error_set(error, EBADMSG, "it ends before it starts");
    if (isnan(incident->size))
        return error_set(error, EBADMSG, "'size' is not a number");
    bool is_named = !incident->cgroup == !incident->service;
    LIST_EACH(change, incident->changes)
        is_named &= !change.cgroup == !change.service;
    return is_named ? 0 : error_set(error, EBADMSG, "'cgroup' and 'service' must come together");
}

int incident_from_json(const json_t *object, Incident **ret, Error *error) {
    CLEANUP(incident_free) Incident *incident = incident_new(INCIDENT_BURST);
    if (!incident)
        return error_no_memory(error);
    json_t *hotspots = json_object_get(object, "hotspots");
    int r = read_object(&incident->arena, INCIDENT_FIELDS, object, (char *)incident, error);
    if (r >= 0)
        r = check_whole(incident, error);
    if (r >= 0 && hotspots && !json_is_null(hotspots))
        r = incident_hotspots_from_json(hotspots, &incident->hotspots, error);
    if (r < 0)
        return r == -ENOMEM ? r : error_context(error, r, "bad incident");
    *ret = TAKE(incident);
    return 0;
}
