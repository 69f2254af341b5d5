#pragma once

/* Helpers for building JSON values. Each returns NULL when memory runs out. */

#include <jansson.h>

/* A string of any bytes, with what is not printable UTF-8 as \xNN. Null for NULL. */
json_t *json_text(const char *text);
/* Null for NAN and infinities. */
json_t *json_number(double value);
/* Appends `value` and takes its reference. When either is NULL or memory runs out, drops the array too. */
json_t *json_push(json_t *array, json_t *value);

typedef struct JsonField {
    const char *name;
    json_t *value;
} JsonField;

/* Takes the references of all values, also if one is NULL. Unlike json_pack(), the compiler checks its types. */
json_t *json_object_of(const JsonField *fields, size_t count);
