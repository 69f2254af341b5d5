#include "daemon/query/columns.h"

#include "common/base/text.h"

#define NO_LANE SIZE_MAX

typedef struct Entry {
    int64_t key;
    const CpuPlace *place;
    size_t lane;
} Entry;

static int64_t key_of(const CpuPlace *place, Rollup rollup) {
    const int64_t keys[] = {
        place->cpu, (int64_t)place->socket << 32 | place->core, place->l3, place->socket, place->node, 0};
    return keys[rollup];
}

static int compare_entries(const void *left, const void *right) {
    const Entry *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->place->cpu - b->place->cpu;
}

static const char *id_of(Arena *arena, const Entry *entry, Rollup rollup) {
    if (rollup == ROLLUP_CORE)
        return arena_printf(arena, "%d/%d", entry->place->socket, entry->place->core);
    return rollup == ROLLUP_MACHINE ? "all" : arena_printf(arena, "%d", (int)entry->key);
}

static int add_domains(Arena *arena, const Sites *sites, Rollup rollup, int64_t key, Column *column) {
    for (size_t lane = 0; (rollup == ROLLUP_SOCKET || rollup == ROLLUP_MACHINE) && lane < sites->domains.count;
         lane++) {
        bool is_here =
            column->is_whole_machine || (rollup == ROLLUP_SOCKET && key == sites->domains.items[lane].place.socket);
        LIST_EACH(cpu, column->cpus)
            is_here |= sites->cpus.items[cpu].place.socket == sites->domains.items[lane].place.socket;
        if (is_here && !LIST_APPEND(arena, column->domains, lane))
            return -ENOMEM;
    }
    return 0;
}

static int make_for_cpus(Arena *arena, const Sites *sites, Rollup rollup, const CpuList *only, Columns *columns) {
    Entry *entries = arena_alloc(arena, sites->cpus.count + sites->domains.count + 1, sizeof(*entries));
    if (!entries)
        return -ENOMEM;
    size_t count = 0;
    for (size_t lane = 0; lane < sites->cpus.count; lane++) {
        const Site *site = &sites->cpus.items[lane];
        /* A CPU that a reload has dropped is still part of the past of its socket and the machine. */
        if (only ? cpu_list_has(only, site->place.cpu) : site->wanted || rollup > ROLLUP_CORE)
            entries[count++] = (Entry){key_of(&site->place, rollup), &site->place, lane};
    }
    /* A socket has uncore counts even if none of its CPUs is counted. */
    for (size_t i = 0; rollup == ROLLUP_SOCKET && !only && i < sites->domains.count; i++)
        entries[count++] = (Entry){sites->domains.items[i].place.socket, &sites->domains.items[i].place, NO_LANE};
    qsort(entries, count, sizeof(*entries), compare_entries);

    for (size_t first = 0, next; first < count; first = next) {
        Column column = {.id = id_of(arena, &entries[first], rollup),
                         .is_whole_machine = rollup == ROLLUP_MACHINE && !only,
                         .is_narrowed = only != NULL};
        for (next = first; next < count && entries[next].key == entries[first].key; next++)
            if (entries[next].lane != NO_LANE && !LIST_APPEND(arena, column.cpus, entries[next].lane))
                return -ENOMEM;
        if (!column.id || add_domains(arena, sites, rollup, entries[first].key, &column) < 0 ||
            !LIST_APPEND(arena, *columns, column))
            return -ENOMEM;
    }
    return 0;
}

static bool is_above(const Cgroup *upper, const Cgroup *lower) {
    const char *rest = text_after(lower->raw_path, upper->raw_path);
    return rest && rest[0] && (rest[0] == '/' || text_equal(upper->raw_path, "/"));
}

static int compare_columns(const void *a, const void *b) {
    return strcmp(((const Column *)a)->id, ((const Column *)b)->id);
}

static int make_for_cgroups(Arena *arena, const Cgroups *cgroups, Columns *columns) {
    CGROUPS_EACH(cgroup, cgroups)
        if (!cgroup->meter->history_dropped &&
            !LIST_APPEND(arena, *columns, (Column){.id = cgroup->names.path, .cgroup = cgroup}))
            return -ENOMEM;
    if (columns->count > 1)
        qsort(columns->items, columns->count, sizeof(Column), compare_columns);
    /* In this order a cgroup comes after all above it, and the nearest of those comes last. */
    for (size_t i = 0; i < columns->count; i++)
        for (size_t k = i; k-- > 0 && !columns->items[i].parent;)
            if (is_above(columns->items[k].cgroup, columns->items[i].cgroup))
                columns->items[i].parent = columns->items[k].cgroup;
    return 0;
}

int columns_make(Arena *arena, const Sampler *sampler, Rollup rollup, const CpuList *only, Columns *ret) {
    *ret = (Columns){0};
    return rollup == ROLLUP_CGROUP ? make_for_cgroups(arena, &sampler->cgroups, ret)
                                   : make_for_cpus(arena, &sampler->sites, rollup, only, ret);
}
