#include "daemon/plan/membership.h"

#include "common/base/text.h"

const char *domain_name_of(const Event *event, const EventCode *code) {
    return event->kind == PMU_SOFTWARE ? "software" : code->pmu;
}

const EventCode *code_of_pmu(const Domain *domain, const WantedEvent *wanted) {
    const Event *event = &wanted->event;
    if (event->kind != domain->kind)
        return NULL;
    for (size_t i = 0; i < event->codes.count; i++)
        if (text_equal(domain_name_of(event, &event->codes.items[i]), domain->pmu))
            return &event->codes.items[i];
    return NULL;
}

const EventCode *code_in_group(const Domain *domain, const WantedEvent *wanted) {
    const Event *event = &wanted->event;
    bool needs_no_counter = event->kind == PMU_SOFTWARE || event->kind == PMU_PER_CPU;
    if (needs_no_counter && domain->kind != PMU_UNCORE)
        return &event->codes.items[0];
    return code_of_pmu(domain, wanted);
}

const WantedEvent *deciding_event(const WantedEvents *events) {
    /* The fewer groups an event can join, the more it has to say. */
    static const int say[] = {[PMU_SOFTWARE] = 0, [PMU_PER_CPU] = 1, [PMU_CORE] = 2, [PMU_UNCORE] = 3};
    const WantedEvent *deciding = NULL;
    LIST_EACH(wanted, *events) {
        if (event_missing_everywhere(&wanted->event))
            continue;
        if (!deciding || say[wanted->event.kind] > say[deciding->event.kind])
            deciding = wanted;
    }
    return deciding;
}

bool belong_together_on(const Domain *domain, const WantedEvents *events) {
    LIST_EACH(wanted, *events)
        if (!code_counts(code_in_group(domain, wanted)))
            return false;
    const WantedEvent *deciding = deciding_event(events);
    return deciding && code_counts(code_of_pmu(domain, deciding));
}
