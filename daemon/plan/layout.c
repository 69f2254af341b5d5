#include "daemon/plan/layout.h"

#include "common/base/text.h"

WantedEvent *layout_event(const Layout *layout, const char *name) {
    LIST_EACH(wanted, layout->events)
        if (text_equal(wanted->event.name, name))
            return wanted;
    return NULL;
}

const PlannedMetric *layout_metric(const Layout *layout, const char *name) {
    LIST_EACH(metric, layout->metrics)
        if (strcasecmp(metric->name, name) == 0)
            return metric;
    return NULL;
}

const Member *planned_group_member(const PlannedGroup *group, const WantedEvent *wanted) {
    for (size_t i = 0; i < group->members.count; i++)
        if (group->members.items[i].wanted == wanted && !group->members.items[i].code->missing)
            return &group->members.items[i];
    return NULL;
}

size_t planned_group_overlap(const PlannedGroup *group, const WantedEvents *events) {
    size_t overlap = 0;
    LIST_EACH(wanted, *events)
        if (planned_group_member(group, wanted))
            overlap++;
    return overlap;
}

Scope layout_scope_of(const Layout *layout, PmuKind kind) {
    if (layout->for_cgroups)
        return SCOPE_CGROUP;
    return kind == PMU_UNCORE ? SCOPE_UNCORE : SCOPE_CPU;
}

bool wanted_events_contain(const WantedEvents *events, const WantedEvent *wanted) {
    LIST_EACH(other, *events)
        if (other == wanted)
            return true;
    return false;
}

const EventCode *event_missing_everywhere(const Event *event) {
    LIST_EACH(code, event->codes)
        if (!code.missing)
            return NULL;
    return &event->codes.items[0];
}

bool encoding_equal(const Encoding *a, const Encoding *b) {
    return memcmp(a, b, sizeof(*a)) == 0;
}

bool event_same_meaning(const Event *a, const Event *b) {
    if (a->kind != b->kind || a->snapshot != b->snapshot || a->codes.count != b->codes.count)
        return false;
    for (size_t i = 0; i < a->codes.count; i++) {
        const EventCode *ours = &a->codes.items[i], *theirs = &b->codes.items[i];
        if (!text_equal(ours->pmu, theirs->pmu) ||
            (!ours->missing && !theirs->missing &&
             (!encoding_equal(&ours->encoding, &theirs->encoding) || ours->scale != theirs->scale)))
            return false;
    }
    return true;
}

void planned_group_request(const PlannedGroup *group, int cpu, GroupRequest *ret) {
    *ret = (GroupRequest){.cpu = cpu,
                          .cgroup_fd = -1,
                          .pinned = group->pinned,
                          .exclusive = group->exclusive,
                          .count = group->slots.count};
    for (size_t i = 0; i < group->slots.count; i++)
        ret->events[i] = group->slots.items[i];
}
