#pragma once

#include <syslog.h>

#include "common/base/macros.h"

/* Writes one line to standard error, or a structured entry when that is the journal. `topic` becomes its PMUD_TOPIC.
 * Any thread may call it. */
void log_message(int priority, const char *topic, const char *format, ...) PRINTF_LIKE(3, 4);

/* From now on, a line that the reader has no room for is dropped and counted, so that the reader cannot hold us up. */
void log_stop_waiting(void);
/* Logs how many lines were dropped, if any were and there is room now. The next line does this too. */
void log_report_dropped(void);
