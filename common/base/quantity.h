#pragma once

#include <stdbool.h>

#include "common/base/error.h"

/* "100ms", "1.5 s", "1h30m". Units: us, ms, s, m, h, d and their long forms. A bare number is refused, but for 0. */
int parse_duration(const char *text, uint64_t *ret_ns, Error *error);
/* "64M", "64 MiB", "4096". Every unit is a power of 1024. */
int parse_size(const char *text, uint64_t *ret_bytes, Error *error);
/* "1%" or "0.5 %", as a share of 1. */
int parse_percent(const char *text, double *ret_share, Error *error);
int parse_boolean(const char *text, bool *ret, Error *error);
/* A decimal whole number from `min` to `max`. */
int parse_count(const char *text, uint64_t min, uint64_t max, uint64_t *ret, Error *error);
/* Decimal or 0x hexadecimal, and nothing after it. Returns 0 or -EINVAL. */
int parse_u64(const char *text, uint64_t *ret);

/* Short text by value, so that it can be formatted inside an argument list. */
typedef struct Quantity {
    char text[32];
} Quantity;

Quantity format_duration(uint64_t ns);
Quantity format_size(uint64_t bytes);
/* Three significant digits, at most five columns when not negative: 0, 0.004, 12.3, 456, 7.89k, 1.20G. NAN is "-". */
Quantity format_number(double value);
/* For a size from 1 to 1000, also where rounding carries into a new digit. */
int decimals_for_three_digits(double size);
