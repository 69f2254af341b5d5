#pragma once

/* JSON values that jansson would refuse to make. Both return NULL when memory runs out. */

#include <jansson.h>

/* A string of any bytes, with what is not printable UTF-8 as \xNN. Null for NULL. */
json_t *json_text(const char *text);
/* Null for NAN and infinities. */
json_t *json_number(double value);
