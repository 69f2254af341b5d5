#pragma once

/* Makes the incident of a burst or of a step from what the store holds. Each gives NULL when memory runs out, or when
 * a closer look finds nothing. */

#include "daemon/incidents/blocks.h"

/* `cgroup` is where it was seen, or NULL for the machine or a CPU. */
Incident *describe_burst(const Watch *watch, const Subject *subject, const Target *cgroup, Span span);

/* A step that one series has shown. */
typedef struct Alarm {
    const Subject *subject;
    const Target *target; /* NULL for the machine. */
    Blocks blocks;
    Step step;
    uint64_t start_ns;
} Alarm;

/* Gathers all that stepped at that time, and notes the time as explained in each cgroup that did. Those get `mark` as
 * their `step_id`. */
Incident *describe_step(Watch *watch, const Alarm *alarm, int64_t mark);

/* What an incident of this subject begins as. */
Incident *describe_begin(IncidentKind kind, const Subject *subject, const Timeline *timeline, Span span);
/* For ordering: the logarithm of how much it changed beside what the machine does, by its length and its harm. */
void describe_size(Incident *incident, const Subject *subject);

/* Length counts for little, or any gentle step would come before the sharpest burst. */
static inline double size_of_length(double seconds) {
    return pow(seconds, 0.25);
}
