#pragma once

/* The fields of a reply. One that is missing, null or of another type reads as nothing. */

#include <jansson.h>
#include <math.h>
#include <stdbool.h>

static inline const char *field_text_or_null(const json_t *object, const char *name) {
    return json_string_value(json_object_get(object, name));
}

static inline const char *field_text(const json_t *object, const char *name) {
    const char *text = field_text_or_null(object, name);
    return text ? text : "";
}

static inline json_int_t field_integer(const json_t *object, const char *name) {
    return json_integer_value(json_object_get(object, name));
}

static inline double number_or_nan(const json_t *number) {
    return json_is_number(number) ? json_number_value(number) : NAN;
}

static inline double field_number(const json_t *object, const char *name) {
    return number_or_nan(json_object_get(object, name));
}

static inline bool field_flag(const json_t *object, const char *name) {
    return json_is_true(json_object_get(object, name));
}

/* Declares `item` as each element of the array `name` in turn. */
#define FIELD_EACH(item, object, name) \
    for (json_t * item, *item##_all = json_object_get(object, name); item##_all; item##_all = NULL) \
        for (size_t item##_index = 0; (item = json_array_get(item##_all, item##_index)); item##_index++)
