#include "daemon/sampler/hotplug.h"

#include "common/base/text.h"

static int add_site(Sites *sites, SiteTable *table, const Site *site) {
    Site *items = reallocarray(table->items, table->count + 1, sizeof(*items));
    if (!items)
        return -ENOMEM;
    table->items = items;
    items[table->count++] = *site;
    sites->changes++;
    return 0;
}

static int add_cpu(Sites *sites, const Machine *machine, int cpu, bool is_new) {
    Site site = {.online = true, .wanted = true, .is_new = is_new, .core_type = machine_core_type_of(machine, cpu)};
    int r = site.core_type < 0 ? site.core_type : topology_read(cpu, &site.place);
    return r < 0 ? r : add_site(sites, &sites->cpus, &site);
}

/* The kernel lists a CPU as online some steps before it describes its caches, so the first look can be too early. */
static int look_again(Sites *sites, Site *site) {
    CpuPlace first = site->place;
    int r = topology_read(first.cpu, &site->place);
    site->is_new = r < 0;
    sites->changes += memcmp(&first, &site->place, sizeof(first)) != 0;
    return r;
}

static bool has_new_cpu(const Sites *sites) {
    for (size_t i = 0; i < sites->cpus.count; i++)
        if (sites->cpus.items[i].is_new && sites->cpus.items[i].online)
            return true;
    return false;
}

static int refresh_cpus(Sites *sites, const Setup *setup) {
    CpuList known = {0};
    bool is_later = sites->cpus.count > 0;
    int result = 0;
    for (Site *site = sites->cpus.items; site && site < sites->cpus.items + sites->cpus.count; site++) {
        bool wanted = cpu_list_has(&setup->cpus.wanted, site->place.cpu);
        sites->changes += wanted != site->wanted;
        site->wanted = wanted;
        site->online = cpu_list_has(&sites->online, site->place.cpu);
        sites->any_offline |= wanted && !site->online;
        cpu_list_add(&known, site->place.cpu);
        int r = site->is_new && site->online ? look_again(sites, site) : 0;
        result = result < 0 ? result : r;
    }
    CPU_LIST_FOREACH(cpu, &sites->online) {
        int r = cpu_list_has(&setup->cpus.wanted, cpu) && !cpu_list_has(&known, cpu)
                    ? add_cpu(sites, &setup->machine, cpu, is_later)
                    : 0;
        result = result < 0 ? result : r;
    }
    return result;
}

enum {
    SAME_CPU = 5
};

static int nearness(const CpuPlace *a, const CpuPlace *b) {
    return a->cpu == b->cpu         ? SAME_CPU
           : a->socket != b->socket ? 0
           : a->die != b->die       ? 1
           : a->l3 != b->l3         ? 2
           : a->core != b->core     ? 3
                                    : 4;
}

/* When a domain's CPU goes, the kernel moves its counters to another and names that one in `cpumask`. It does not
 * say what a domain spans, so each CPU there is taken for the nearest domain that has none yet. */
static int match_domains(Sites *sites, const char *pmu, CpuPlace *places, size_t count) {
    SiteTable *table = &sites->domains;
    for (size_t i = 0; i < table->count; i++)
        if (text_equal(table->items[i].pmu, pmu))
            table->items[i].online = false;
    for (int least = SAME_CPU; least > 0; least--) {
        for (size_t i = 0; i < table->count; i++) {
            Site *site = &table->items[i];
            for (size_t k = 0; k < count && !site->online && text_equal(site->pmu, pmu); k++) {
                if (nearness(&site->place, &places[k]) < least)
                    continue;
                int socket = site->place.socket;
                site->place = places[k];
                site->place.socket = socket;
                site->online = true;
                places[k] = places[--count];
            }
        }
    }

    int r = 0;
    for (size_t k = 0; r >= 0 && k < count; k++) {
        Site site = {.place = places[k], .online = true, .wanted = true};
        text_format(site.pmu, sizeof(site.pmu), "%s", pmu);
        r = add_site(sites, table, &site);
    }
    return r;
}

static int refresh_domains(Sites *sites, const char *pmu) {
    CpuList mask;
    int r = pmu_read_cpus(pmu, "cpumask", &mask);
    if (r < 0)
        return r;
    CLEANUP(free) CpuPlace *places = calloc(cpu_list_count(&mask) + 1, sizeof(*places));
    if (!places)
        return -ENOMEM;
    size_t count = 0;
    CPU_LIST_FOREACH(cpu, &mask) {
        /* It lags behind the online list while the kernel is still at work. */
        r = cpu_list_has(&sites->online, cpu) ? topology_read(cpu, &places[count++]) : 0;
        if (r < 0)
            return r;
    }
    r = match_domains(sites, pmu, places, count);
    return r >= 0 && count < cpu_list_count(&mask) ? -EAGAIN : r;
}

int sites_refresh(Sites *sites, const Setup *setup, Error *error) {
    CpuList online;
    int r = cpu_list_read(CPU_DIRECTORY "/online", &online);
    if (r < 0)
        return error_set(error, r, "cannot read " CPU_DIRECTORY "/online: %m");
    if (sites->settled && memcmp(&online, &sites->online, sizeof(online)) == 0)
        return 0;

    sites->online = online;
    sites->any_offline = false;
    r = refresh_cpus(sites, setup);
    const Domain *last = NULL;
    LIST_EACH(group, setup->whole_machine.groups) {
        if (group->scope != SCOPE_UNCORE || group->slots.count == 0 || group->domain == last)
            continue;
        last = group->domain;
        int result = refresh_domains(sites, last->pmu);
        r = r < 0 ? r : result;
    }
    sites->settled = r >= 0 && !has_new_cpu(sites);
    return r < 0 ? error_set(error, r, "cannot read the CPUs' layout in sysfs: %m") : 0;
}

void sites_done(Sites *sites) {
    free(sites->cpus.items);
    free(sites->domains.items);
    *sites = (Sites){0};
}

bool site_is_in(const Site *site, const Domain *domain) {
    if (domain->kind == PMU_UNCORE)
        return text_equal(site->pmu, domain->pmu);
    return domain->core_type == ANY_CORE_TYPE || domain->core_type == site->core_type;
}

const char *site_core_type_label(const Site *site, const Machine *machine) {
    return (size_t)site->core_type < machine->core_types.count ? machine->core_types.items[site->core_type].label : "";
}
