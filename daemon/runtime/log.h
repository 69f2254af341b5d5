#pragma once

#include <syslog.h>

#include "common/base/macros.h"

/* Writes one line to standard error, or a structured entry when that is the journal. `topic` becomes its PMUD_TOPIC. */
void log_message(int priority, const char *topic, const char *format, ...) PRINTF_LIKE(3, 4);
