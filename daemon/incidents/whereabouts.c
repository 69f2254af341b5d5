#include "daemon/incidents/whereabouts.h"

#include <math.h>

#include "common/linux/cpu-list.h"

static const double BELONGING_SHARE = 0.25;

static int copy_list(const CpuList *cpus, Arena *arena, const char **ret) {
    *ret = NULL;
    if (cpu_list_count(cpus) == 0)
        return 0;
    CLEANUP(buffer_done) Buffer text = {0};
    cpu_list_format(cpus, &text);
    if (!text.failed)
        *ret = arena_strdup(arena, buffer_text(&text));
    return *ret ? 0 : -ENOMEM;
}

static bool has_run_anywhere(const Store *store, const Target *target) {
    for (size_t lane = 0; lane < store->cpus.count; lane++)
        if (target_has_run_on(target, lane))
            return true;
    return false;
}

int whereabouts_of_cgroup(const Store *store, const Target *target, Arena *arena, const char **ret) {
    CpuList cpus = {0};
    for (size_t lane = 0; lane < store->cpus.count; lane++)
        if (target_has_run_on(target, lane))
            cpu_list_add(&cpus, store->cpus.items[lane].place.cpu);
    return copy_list(&cpus, arena, ret);
}

static Sharing sharing_of(const CpuPlace *one, const CpuPlace *other) {
    if (one->socket == other->socket && one->core == other->core)
        return SHARING_CORE;
    return one->l3 == other->l3 ? SHARING_L3 : SHARING_NOTHING;
}

Sharing whereabouts_shared(const Store *store, const Target *one, const Target *other) {
    const Lanes *cpus = &store->cpus;
    Sharing closest = SHARING_UNKNOWN;
    for (size_t i = 0; i < cpus->count && closest != SHARING_CORE; i++)
        for (size_t k = 0; k < cpus->count && target_has_run_on(one, i); k++)
            if (target_has_run_on(other, k))
                closest = MAX(closest, sharing_of(&cpus->items[i].place, &cpus->items[k].place));
    return closest;
}

typedef struct CpuChange {
    Levels levels;
    double height; /* 0 where it did not change beyond its noise. */
} CpuChange;

static CpuChange change_on(const Reader *reader, const Subject *subject, size_t lane, RowRun before, RowRun during,
                           IncidentKind kind, bool is_rise) {
    Usual usual = read_usual(reader, subject, place_of_cpu(lane), before);
    Reading reading = read_rows(reader, subject, place_of_cpu(lane), during);
    CpuChange change = {{usual.mean, reading.value, reading.peak}, 0};
    double height = kind == INCIDENT_BURST ? reading.peak - usual.peak : reading.value - usual.mean;
    if (!is_rise)
        height = -height;
    if (height > usual.range + 0.05 * usual.mean)
        change.height = height;
    return change;
}

int whereabouts_of_change(const Reader *reader, const Subject *subject, RowRun before, RowRun during, bool is_rise,
                          const Target *within, Incident *incident) {
    const Store *store = reader->store;
    if (!subject->is_rate || !subject_is_by_cpu(subject))
        return 0;
    CLEANUP(free) CpuChange *changes = calloc(store->cpus.count + 1, sizeof(*changes));
    if (!changes)
        return -ENOMEM;
    bool is_narrowed = within && has_run_anywhere(store, within);
    size_t hottest = 0;
    for (size_t lane = 0; lane < store->cpus.count; lane++) {
        if (!is_narrowed || target_has_run_on(within, lane))
            changes[lane] = change_on(reader, subject, lane, before, during, incident->kind, is_rise);
        if (changes[lane].height > changes[hottest].height)
            hottest = lane;
    }
    if (changes[hottest].height <= 0)
        return 0;

    CpuList cpus = {0};
    double seconds = span_seconds(timeline_run_span(&store->timeline, during));
    incident->hottest_cpu = store->cpus.items[hottest].place.cpu;
    incident->hottest = changes[hottest].levels;
    incident->extra = 0;
    for (size_t lane = 0; lane < store->cpus.count; lane++) {
        if (changes[lane].height < BELONGING_SHARE * changes[hottest].height)
            continue;
        cpu_list_add(&cpus, store->cpus.items[lane].place.cpu);
        incident->extra += (changes[lane].levels.after - changes[lane].levels.before) * seconds;
    }
    return copy_list(&cpus, &incident->arena, &incident->cpus);
}
