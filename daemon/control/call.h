#pragma once

/* One Varlink call: its parameters in, and a reply or an error out. */

#include "common/base/json.h"
#include "common/linux/cpu-list.h"
#include "common/protocol/varlink.h"

typedef struct Call {
    json_t *parameters; /* Borrowed; NULL for none. */
    bool more;
    /* A method sets `reply`, or fails through call_fail(). With neither, memory has run out. */
    json_t *reply; /* Owned. */
    const char *error;
} Call;

/* Each returns a negative errno. `name` is an error of io.pmud, with its prefix. */
int call_fail(Call *call, const char *name, const char *format, ...) PRINTF_LIKE(3, 4);
/* For the errors of org.varlink.service, which name the culprit in a field. */
int call_fail_about(Call *call, const char *name, const char *field, const char *culprit);

/* Refuses a parameter that is not among `names`, which NULL ends. */
int call_check_names(Call *call, const char *const *names);
/* Null counts as left out. */
json_t *call_parameter(const Call *call, const char *name);
/* These leave the result alone when the parameter was left out. They return 1 when it was there. */
int call_boolean(Call *call, const char *name, bool *value);
int call_string(Call *call, const char *name, const char **value);
int call_microseconds(Call *call, const char *name, uint64_t *value_ns);
/* Microseconds since the Unix epoch, or before it. */
int call_wall_time(Call *call, const char *name, int64_t *value_ns);
int call_cpus(Call *call, const char *name, CpuList *value);
