#pragma once

/* The times that a user types. */

#include "clients/pmctl/text/timestamp.h"

/* Takes "10m" or "10m ago", "now", or [DAY] [CLOCK [ZONE]], which includes RFC 3339:
 *   DAY    "today", "yesterday" or "2026-01-31". Without it, the clock's latest such reading is meant.
 *   CLOCK  "14:05", "14:05:09" or "14:05:09.25". Without it, the day's start is meant.
 *   ZONE   "Z", "UTC", "+02:00", or a name that the local zone has, such as "CEST". Without it, local time.
 * A local time that daylight saving skipped is refused, and so is one that its DAY had twice. */
int parse_time(const char *text, int64_t now_us, int64_t *ret_us, Error *error);

/* For the end of a range. A CLOCK alone whose latest reading is not after `start_us` means today's, still to come. */
int parse_end_time(const char *text, int64_t now_us, int64_t start_us, int64_t *ret_us, Error *error);

/* Whether it is spelled as a time. Which moment it means takes the daemon's clock to tell. */
int check_time_spelling(const char *text, Error *error);
