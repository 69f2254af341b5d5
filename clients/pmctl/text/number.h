#pragma once

/* Numbers for people. NAN, which is "no value" throughout pmctl, reads "-". */

#include "common/base/quantity.h"
#include "common/protocol/rules.h"

/* Whole, in groups of three: 1,234,567. */
Quantity format_count(double count);
/* A share of 1: 0.42%, 12.3%, 100%. */
Quantity format_share(double share);
/* A share where `unit` is "%", else a number. The unit itself is not added. */
Quantity format_metric(double value, const char *unit);
/* An event's rate. Time that is counted, as by task-clock, reads as a share of one CPU. */
Quantity format_rate(double per_second, const char *unit);
bool unit_is_time(const char *unit);
/* Whole percent, and never 100% for an estimate nor 0% for something measured. */
Quantity format_coverage(double coverage);

/* Puts the "~" of an estimate in front. */
Quantity mark_estimate(Quantity number, bool estimated);
