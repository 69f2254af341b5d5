#include "daemon/incidents/describe.h"

#include <math.h>

Incident *describe_begin(IncidentKind kind, const Subject *subject, const Timeline *timeline, Span span) {
    CLEANUP(incident_free) Incident *incident = incident_new(kind);
    if (!incident)
        return NULL;
    incident->start_us = timeline_wall_us(timeline, span.start_ns);
    incident->end_us = timeline_wall_us(timeline, span.end_ns);
    incident->ongoing = true;
    incident->event = arena_strdup(&incident->arena, subject->name);
    incident->unit = arena_strdup(&incident->arena, subject->unit);
    incident->is_rate = subject->is_rate;
    incident->attributed = subject->of_cgroups.input_count > 0;
    return incident->event && incident->unit ? TAKE(incident) : NULL;
}

void describe_size(Incident *incident, const Subject *subject) {
    const Levels *levels = incident->causes.count > 0 && !incident->cgroup && incident->kind == INCIDENT_BURST
                               ? &incident->causes.items[0].levels
                               : &incident->levels;
    double change = fabs(levels->after - levels->before);
    double base = subject->is_rate && !isnan(incident->machine.before) ? incident->machine.before : levels->before;
    double proportion = change / fmax(base, 1e-4 * change);
    incident->size = isnan(proportion) ? 0 : log1p(proportion) * size_of_length(incident_seconds(incident));
    /* These say less than the rate that they follow from. */
    if (subject->is_work || (!subject->is_rate && !subject->is_speed))
        incident->size /= 4;
    if (incident->victims.count > 0)
        incident->size *= 4;
}
