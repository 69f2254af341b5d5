#include "daemon/query/columns.h"

#include "common/base/text.h"

/* A lane, under the key of its column. */
typedef struct Entry {
    int64_t key;
    const SliceLane *lane;
} Entry;

static int64_t key_of(const CpuPlace *place, Rollup rollup) {
    switch (rollup) {
    case ROLLUP_CPU:
        return place->cpu;
    case ROLLUP_CORE:
        return (int64_t)place->socket * (INT64_C(1) << 32) + place->core;
    case ROLLUP_L3:
        return place->l3;
    case ROLLUP_SOCKET:
        return place->socket;
    case ROLLUP_NODE:
        return place->node;
    default:
        return 0;
    }
}

static int compare_entries(const void *left, const void *right) {
    const Entry *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->lane->key.place.cpu > b->lane->key.place.cpu) - (a->lane->key.place.cpu < b->lane->key.place.cpu);
}

static const char *id_of(Arena *arena, const Entry *entry, Rollup rollup) {
    if (rollup == ROLLUP_CORE)
        return arena_printf(arena, "%d/%d", entry->lane->key.place.socket, entry->lane->key.place.core);
    return rollup == ROLLUP_MACHINE ? "all" : arena_printf(arena, "%d", (int)entry->key);
}

static bool has_column(const SliceLane *lane, Rollup rollup, const CpuList *only) {
    /* A socket has uncore counts even if none of its CPUs is counted. */
    if (lane_is_uncore(lane))
        return rollup == ROLLUP_SOCKET && !only;
    if (only)
        return cpu_list_has(only, lane->key.place.cpu);
    /* A CPU that a reload has dropped is still part of the past of its socket and the machine. */
    return lane->is_listed || (rollup != ROLLUP_CPU && rollup != ROLLUP_CORE);
}

static bool is_on_socket(const LaneSums *sums, const Column *column, int socket) {
    LIST_EACH(cpu, column->cpus)
        if (sums->lanes[cpu].key.place.socket == socket)
            return true;
    return false;
}

static int add_uncore(Arena *arena, const LaneSums *sums, Rollup rollup, int64_t key, Column *column) {
    if (!scope_fits_rollup(SCOPE_UNCORE, rollup))
        return 0;
    for (size_t lane = 0; lane < sums->lane_count; lane++) {
        int socket = sums->lanes[lane].key.place.socket;
        if (!lane_is_uncore(&sums->lanes[lane]))
            continue;
        bool belongs =
            rollup == ROLLUP_SOCKET ? key == socket : column->is_whole_machine || is_on_socket(sums, column, socket);
        if (belongs && !LIST_APPEND(arena, column->uncore, lane))
            return -ENOMEM;
    }
    return 0;
}

int columns_of_lanes(Arena *arena, const LaneSums *sums, Rollup rollup, const CpuList *only, Columns *ret) {
    CLEANUP(free) Entry *entries = calloc(sums->lane_count + 1, sizeof(*entries));
    if (!entries)
        return -ENOMEM;
    size_t count = 0;
    for (size_t i = 0; i < sums->lane_count; i++)
        if (has_column(&sums->lanes[i], rollup, only))
            entries[count++] = (Entry){key_of(&sums->lanes[i].key.place, rollup), &sums->lanes[i]};
    qsort(entries, count, sizeof(*entries), compare_entries);

    Columns columns = {0};
    for (size_t first = 0, next; first < count; first = next) {
        Column column = {.id = id_of(arena, &entries[first], rollup),
                         .is_whole_machine = rollup == ROLLUP_MACHINE && !only,
                         .is_narrowed = only != NULL};
        for (next = first; next < count && entries[next].key == entries[first].key; next++)
            if (!lane_is_uncore(entries[next].lane) &&
                !LIST_APPEND(arena, column.cpus, (size_t)(entries[next].lane - sums->lanes)))
                return -ENOMEM;
        if (!column.id || add_uncore(arena, sums, rollup, entries[first].key, &column) < 0 ||
            !LIST_APPEND(arena, columns, column))
            return -ENOMEM;
    }
    *ret = columns;
    return 0;
}

int columns_of_targets(Arena *arena, const TargetSums *sums, Columns *ret) {
    Column *items = arena_alloc(arena, sums->count + 1, sizeof(*items));
    if (!items)
        return -ENOMEM;
    for (size_t i = 0; i < sums->count; i++) {
        const SliceTarget *target = &sums->items[i];
        const char *id = arena_strdup(arena, target->name->id);
        if (!id)
            return -ENOMEM;
        items[i] = (Column){.id = id, .target = target, .parent = target_sums_find_parent(sums, target->name)};
    }
    *ret = (Columns){items, sums->count};
    return 0;
}
