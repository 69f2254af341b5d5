#pragma once

/* Holds an incident against all that its place has done in the minutes that are kept, up to a day. The tests that find
 * bursts and steps know only the last few minutes, and over a day noise now and then passes them. */

#include "daemon/incidents/reading.h"

/* Whether its place has had as much several times before `until_us`. That is its first cause, or else where it was
 * seen. It is false while there are few minutes. */
bool past_day_has_the_like(const Reader *reader, const Subjects *subjects, const Incident *incident, int64_t until_us);
