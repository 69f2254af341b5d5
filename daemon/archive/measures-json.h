#pragma once

/* The names that a history file can be asked for, as its fact "measures". */

#include <jansson.h>

#include "common/base/error.h"
#include "daemon/store/measure.h"

/* NULL when memory runs out. */
json_t *measures_to_json(const Measures *measures, const Timeline *timeline);
/* Adds them to `measures`. Fails with -EBADMSG or -ENOMEM. */
int measures_from_json(json_t *array, const Timeline *timeline, Measures *measures, Error *error);
