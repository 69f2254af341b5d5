#include "daemon/sampler/hotplug.h"

#include "common/base/text.h"

static int read_place(const Hotplug *hotplug, int cpu, CpuPlace *ret) {
    int r = topology_read(cpu, ret);
    return r >= 0 && hotplug->core_ids_repeat ? topology_number_core(ret) : r;
}

static int add_cpu(Hotplug *hotplug, Store *store, const Machine *machine, int cpu, bool is_new) {
    Lane lane = {.online = true, .wanted = true, .is_new = is_new, .core_type = machine_core_type_of(machine, cpu)};
    int r = lane.core_type < 0 ? lane.core_type : read_place(hotplug, cpu, &lane.place);
    if (r < 0)
        return r;
    hotplug->changes++;
    store->cpus_epoch++;
    return store_add_lane(store, SCOPE_CPU, &lane);
}

/* The kernel lists a CPU as online some steps before it describes its caches, so the first look can be too early. */
static int read_place_again(Hotplug *hotplug, Lane *lane) {
    CpuPlace first = lane->place;
    int r = read_place(hotplug, first.cpu, &lane->place);
    lane->is_new = r < 0;
    if (memcmp(&first, &lane->place, sizeof(first)) != 0)
        hotplug->changes++;
    return r;
}

static bool has_new_cpu(const Lanes *cpus) {
    for (size_t i = 0; i < cpus->count; i++)
        if (cpus->items[i].is_new && cpus->items[i].online)
            return true;
    return false;
}

static int follow_cpu(Hotplug *hotplug, Store *store, Lane *lane, bool wanted) {
    if (wanted != lane->wanted) {
        hotplug->changes++;
        store->cpus_epoch++;
    }
    lane->wanted = wanted;
    lane->online = cpu_list_has(&hotplug->online, lane->place.cpu);
    if (wanted && !lane->online)
        hotplug->any_offline = true;
    return lane->is_new && lane->online ? read_place_again(hotplug, lane) : 0;
}

/* One CPU's trouble does not keep the others from being followed. */
static int first_failure(int earlier, int later) {
    return earlier < 0 ? earlier : later;
}

static int follow_cpus(Hotplug *hotplug, Store *store, const Setup *setup) {
    CpuList known = {0};
    bool is_later = store->cpus.count > 0;
    /* Only at the start, so that all cores are numbered in one way. */
    if (!is_later)
        hotplug->core_ids_repeat = setup->cpus.core_ids_repeat;
    int r = 0;
    for (size_t i = 0; i < store->cpus.count; i++) {
        Lane *lane = &store->cpus.items[i];
        cpu_list_add(&known, lane->place.cpu);
        r = first_failure(r, follow_cpu(hotplug, store, lane, cpu_list_has(&setup->cpus.wanted, lane->place.cpu)));
    }
    CPU_LIST_FOREACH(cpu, &hotplug->online)
        if (cpu_list_has(&setup->cpus.wanted, cpu) && !cpu_list_has(&known, cpu))
            r = first_failure(r, add_cpu(hotplug, store, &setup->machine, cpu, is_later));
    return r;
}

typedef enum Nearness {
    NOT_NEAR,
    SAME_SOCKET,
    SAME_DIE,
    SAME_L3,
    SAME_CORE,
    SAME_CPU,
} Nearness;

static Nearness nearness(const CpuPlace *a, const CpuPlace *b) {
    if (a->cpu == b->cpu)
        return SAME_CPU;
    if (a->socket != b->socket)
        return NOT_NEAR;
    if (a->die != b->die)
        return SAME_SOCKET;
    if (a->l3 != b->l3)
        return SAME_DIE;
    return a->core == b->core ? SAME_CORE : SAME_L3;
}

/* The CPUs in a PMU's `cpumask` that no lane has been found for yet. */
typedef struct Unmatched {
    CpuPlace *places;
    size_t count;
} Unmatched;

static void match_lane(Lane *lane, Unmatched *unmatched, Nearness least) {
    for (size_t i = 0; i < unmatched->count; i++) {
        if (nearness(&lane->place, &unmatched->places[i]) < least)
            continue;
        int socket = lane->place.socket;
        lane->place = unmatched->places[i];
        lane->place.socket = socket;
        lane->online = true;
        unmatched->places[i] = unmatched->places[--unmatched->count];
        return;
    }
}

/* When an uncore lane's CPU goes, the kernel moves its counters to another and names that one in `cpumask`. It does not
 * say which CPUs a lane spans, so each CPU there is taken for the nearest lane that has none yet. */
static int match_uncore(Hotplug *hotplug, Store *store, const char *pmu, Unmatched unmatched) {
    const Lanes *lanes = &store->uncore;
    for (size_t i = 0; i < lanes->count; i++)
        if (text_equal(lanes->items[i].pmu, pmu))
            lanes->items[i].online = false;
    for (Nearness least = SAME_CPU; least > NOT_NEAR; least--)
        for (size_t i = 0; i < lanes->count; i++)
            if (!lanes->items[i].online && text_equal(lanes->items[i].pmu, pmu))
                match_lane(&lanes->items[i], &unmatched, least);

    int r = 0;
    for (size_t i = 0; r >= 0 && i < unmatched.count; i++) {
        Lane lane = {.place = unmatched.places[i], .online = true, .wanted = true};
        text_format(lane.pmu, sizeof(lane.pmu), "%s", pmu);
        hotplug->changes++;
        r = store_add_lane(store, SCOPE_UNCORE, &lane);
    }
    return r;
}

static bool is_lacking_at(const Domain *domain, const CpuPlace *place) {
    LIST_EACH(lacking, domain->lacking)
        if (lacking.socket == place->socket && lacking.die == place->die)
            return true;
    return false;
}

static int follow_uncore(Hotplug *hotplug, Store *store, const Domain *domain) {
    const char *pmu = domain->pmu;
    CpuList mask;
    int r = pmu_read_cpus(pmu, "cpumask", &mask);
    if (r < 0)
        return r;
    CLEANUP(free) CpuPlace *places = calloc(cpu_list_count(&mask) + 1, sizeof(*places));
    if (!places)
        return -ENOMEM;
    size_t count = 0;
    bool lags = false; /* Behind the online list, while the kernel is still at work. */
    CPU_LIST_FOREACH(cpu, &mask) {
        if (!cpu_list_has(&hotplug->online, cpu)) {
            lags = true;
            continue;
        }
        r = topology_read(cpu, &places[count]);
        if (r < 0)
            return r;
        if (!is_lacking_at(domain, &places[count]))
            count++;
    }
    r = match_uncore(hotplug, store, pmu, (Unmatched){places, count});
    return r >= 0 && lags ? -EAGAIN : r;
}

int hotplug_follow(Hotplug *hotplug, Store *store, const Setup *setup, Error *error) {
    CpuList online;
    int r = online_cpus_read(&online, error);
    if (r < 0)
        return r;
    if (hotplug->settled && memcmp(&online, &hotplug->online, sizeof(online)) == 0)
        return 0;

    hotplug->online = online;
    hotplug->any_offline = false;
    r = follow_cpus(hotplug, store, setup);
    const Domain *last = NULL;
    LIST_EACH(group, setup->whole_machine.groups) {
        if (group->scope != SCOPE_UNCORE || group->slots.count == 0 || group->domain == last)
            continue;
        last = group->domain;
        r = first_failure(r, follow_uncore(hotplug, store, last));
    }
    hotplug->settled = r >= 0 && !has_new_cpu(&store->cpus);
    return r < 0 ? error_set(error, r, "cannot read the CPUs' layout in sysfs: %m") : 0;
}
