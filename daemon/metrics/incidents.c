#include "daemon/metrics/families.h"

void families_of_incidents(Template *template, const MetricsView *view) {
    template_family(template, "pmu_incidents_total", "counter", "Bursts and steps that were not routine.", false);
    LIST_EACH(count, view->incidents->counts)
        for (IncidentKind kind = 0; kind < INCIDENT_KIND_COUNT; kind++)
            if (kind != INCIDENT_BURST || count->can_burst)
                template_series(template, "", LABELS({"event", count->event}, {"kind", INCIDENT_KIND_NAMES[kind]}),
                                VALUE_COUNT, (ValueRef){&count->by_kind[kind], NULL});
}
