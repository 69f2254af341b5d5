#include "common/base/json.h"

#include <math.h>

#include "common/base/text.h"

json_t *json_text(const char *text) {
    if (!text)
        return json_null();
    if (text_is_printable(text))
        return json_string(text);
    CLEANUP(buffer_done) Buffer escaped = {0};
    text_append_printable(&escaped, text);
    return escaped.failed ? NULL : json_string(buffer_text(&escaped));
}

json_t *json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_push(json_t *array, json_t *value) {
    if (json_array_append_new(array, value) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *json_object_of(const JsonField *fields, size_t count) {
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++)
        if (json_object_set_new(object, fields[i].name, fields[i].value) < 0)
            json_decref(TAKE(object));
    return object;
}
