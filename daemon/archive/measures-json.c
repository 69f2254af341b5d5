#include "daemon/archive/measures-json.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/events/formula.h"

enum {
    MAX_MEASURES = 8192
};

static json_t *measure_to_json(const Measure *measure, const Timeline *timeline) {
    json_t *inputs = json_array();
    LIST_EACH(input, measure->inputs)
        inputs = json_push(inputs, json_text(input));
    json_t *until = measure_is_counted(measure) ? NULL : json_integer(timeline_wall_us(timeline, measure->until_ns));
    return json_pack("{so ss so so sb so* so so*}", "name", json_text(measure->name), "scope",
                     scope_name(measure->scope), "unit", json_text(measure->unit ? measure->unit : ""), "meaning",
                     json_text(measure->meaning ? measure->meaning : ""), "snapshot", measure->is_gauge, "formula",
                     measure->formula ? json_text(measure->formula) : NULL, "inputs", inputs, "until_us", until);
}

json_t *measures_to_json(const Measures *measures, const Timeline *timeline) {
    json_t *array = json_array();
    LIST_EACH(measure, measures->list)
        if (measure.until_ns > 0)
            array = json_push(array, measure_to_json(&measure, timeline));
    return array;
}

static bool parse_scope(const char *name, Scope *ret) {
    for (*ret = SCOPE_CPU; *ret <= SCOPE_CGROUP; (*ret)++)
        if (text_equal(name, scope_name(*ret)))
            return true;
    return false;
}

/* It borrows from `object`, and its inputs from `inputs` too. */
static bool parse_measure(json_t *object, const Timeline *timeline, const char **inputs, Measure *ret) {
    const json_int_t latest_us = INT64_MAX / 2 / (json_int_t)NS_PER_US;
    json_int_t until_us = latest_us;
    const char *scope = "";
    json_t *names = NULL;
    int is_gauge = false;
    if (json_unpack(object, "{ss ss ss ss sb s?s so s?I}", "name", &ret->name, "scope", &scope, "unit", &ret->unit,
                    "meaning", &ret->meaning, "snapshot", &is_gauge, "formula", &ret->formula, "inputs", &names,
                    "until_us", &until_us) < 0 ||
        !parse_scope(scope, &ret->scope) || json_array_size(names) > FORMULA_MAX_INPUTS || until_us < -latest_us)
        return false;
    ret->is_gauge = is_gauge;
    ret->until_ns = until_us >= latest_us ? TIME_NEVER : timeline_time_of(timeline, until_us * (int64_t)NS_PER_US);
    ret->inputs = (StringList){inputs, json_array_size(names)};
    for (size_t i = 0; i < ret->inputs.count; i++) {
        inputs[i] = json_string_value(json_array_get(names, i));
        if (!inputs[i] || !text_is_printable(inputs[i]))
            return false;
    }
    return ret->name[0] && text_is_printable(ret->name) && text_is_printable(ret->unit) &&
           (!ret->formula || text_is_printable(ret->formula));
}

int measures_from_json(json_t *array, const Timeline *timeline, Measures *measures, Error *error) {
    if (!json_is_array(array) || json_array_size(array) > MAX_MEASURES)
        return error_set(error, EBADMSG, "it is damaged: it has no list of events and metrics");
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *inputs[FORMULA_MAX_INPUTS];
        Measure measure = {0};
        if (!parse_measure(json_array_get(array, i), timeline, inputs, &measure))
            return error_set(error, EBADMSG, "it is damaged: entry %zu of its events and metrics is malformed", i + 1);
        if (measures_add(measures, &measure) < 0)
            return error_no_memory(error);
    }
    return 0;
}
