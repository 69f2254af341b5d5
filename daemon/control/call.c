#include "daemon/control/call.h"

#include <stdarg.h>

#include "common/base/text.h"
#include "common/linux/os.h"

#define INVALID_PARAMETER "org.varlink.service.InvalidParameter"

int call_fail_about(Call *call, const char *name, const char *field, const char *culprit) {
    json_decref(call->reply);
    call->reply = field ? json_pack("{so}", field, json_text(culprit)) : json_object();
    call->error = name;
    return -EINVAL;
}

int call_fail(Call *call, const char *name, const char *format, ...) {
    Error text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.message, sizeof(text.message), format, arguments);
    va_end(arguments);
    return call_fail_about(call, name, "message", text.message);
}

int call_check_names(Call *call, const char *const *names) {
    const char *key;
    json_t *value;
    json_object_foreach(call->parameters, key, value) {
        const char *const *name = names;
        while (*name && !text_equal(*name, key))
            name++;
        if (!*name)
            return call_fail_about(call, INVALID_PARAMETER, "parameter", key);
    }
    return 0;
}

json_t *call_parameter(const Call *call, const char *name) {
    json_t *value = json_object_get(call->parameters, name);
    return json_is_null(value) ? NULL : value;
}

static int check_type(Call *call, const char *name, const json_t *value, bool is_right) {
    if (!value)
        return 0;
    return is_right ? 1 : call_fail_about(call, INVALID_PARAMETER, "parameter", name);
}

int call_boolean(Call *call, const char *name, bool *value) {
    const json_t *given = call_parameter(call, name);
    int r = check_type(call, name, given, json_is_boolean(given));
    if (r > 0)
        *value = json_is_true(given);
    return r;
}

int call_string(Call *call, const char *name, const char **value) {
    const json_t *given = call_parameter(call, name);
    int r = check_type(call, name, given, json_is_string(given));
    if (r > 0)
        *value = json_string_value(given);
    return r;
}

/* Cut to 146 years, so that no sum of two overflows. */
static int64_t to_nanoseconds(json_int_t microseconds) {
    const json_int_t most = (json_int_t)(CLOCK_ORIGIN_NS / NS_PER_US) - 1;
    return MAX(MIN(microseconds, most), -most) * (int64_t)NS_PER_US;
}

int call_microseconds(Call *call, const char *name, uint64_t *value_ns) {
    const json_t *given = call_parameter(call, name);
    int r = check_type(call, name, given, json_is_integer(given) && json_integer_value(given) >= 0);
    if (r > 0)
        *value_ns = (uint64_t)to_nanoseconds(json_integer_value(given));
    return r;
}

int call_wall_time(Call *call, const char *name, int64_t *value_ns) {
    const json_t *given = call_parameter(call, name);
    int r = check_type(call, name, given, json_is_integer(given));
    if (r > 0)
        *value_ns = to_nanoseconds(json_integer_value(given));
    return r;
}

int call_cpus(Call *call, const char *name, CpuList *value) {
    const char *text = "";
    Error error;
    int r = call_string(call, name, &text);
    if (r > 0 && cpu_list_parse(text, value, &error) < 0)
        return call_fail(call, "io.pmud.BadRequest", "%s: %s", name, error.message);
    return r;
}
