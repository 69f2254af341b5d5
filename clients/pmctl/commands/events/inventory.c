#include "clients/pmctl/commands/events/inventory.h"

#include <fnmatch.h>
#include <limits.h>
#include <linux/perf_event.h>

#include "clients/pmctl/commands/events/generic-meaning.h"
#include "common/base/text.h"
#include "common/events/event-generic.h"
#include "common/events/libpfm.h"
#include "common/events/pmu-names.h"

enum {
    /* Closing a tracepoint waits for an RCU grace period, which takes tens of milliseconds. */
    TRACEPOINTS_TRIED = 32
};

typedef struct Inventory {
    const Host *host;
    const char *pattern;
    ItemList items;
    bool out_of_memory;
} Inventory;

const char *item_kind_name(ItemKind kind) {
    static const char *const names[ITEM_KINDS] = {"portable", "hardware", "software",   "cache",  "pmu",
                                                  "vendor",   "libpfm",   "tracepoint", "metric", "profile"};
    return names[kind];
}

static bool is_wanted(const char *pattern, ItemKind kind, const char *name) {
    if (!pattern || text_equal(pattern, item_kind_name(kind)))
        return true;
    return strpbrk(pattern, "*?[") ? fnmatch(pattern, name, FNM_CASEFOLD) == 0 : strcasestr(name, pattern) != NULL;
}

/* Copies the name, and adds it once. */
static void offer(Inventory *inventory, ItemKind kind, const char *name, const char *summary) {
    if (!is_wanted(inventory->pattern, kind, name))
        return;
    LIST_EACH(item, inventory->items)
        if (item.kind == kind && text_equal(item.name, name))
            return;
    Arena *arena = inventory->host->arena;
    Item item = {.name = arena_strdup(arena, name), .kind = kind, .summary = summary};
    inventory->out_of_memory |= !item.name || !LIST_APPEND(arena, inventory->items, item);
}

static void offer_catalog(Inventory *inventory) {
    const Catalog *catalog = &inventory->host->catalog;
    LIST_EACH(event, catalog->events)
        offer(inventory, ITEM_PORTABLE, event->name, catalog_event(catalog, event->name)->summary);
    LIST_EACH(metric, catalog->metrics)
        offer(inventory, ITEM_METRIC, metric->name, catalog_metric(catalog, metric->name)->summary);
    LIST_EACH(profile, catalog->profiles)
        offer(inventory, ITEM_PROFILE, profile->name, catalog_profile(catalog, profile->name)->summary);
}

static void offer_generic(Inventory *inventory) {
    GenericEvent event;
    for (size_t i = 0; generic_event_at(i, &event); i++) {
        uint32_t type = event.encoding.type;
        ItemKind kind = type == PERF_TYPE_HARDWARE   ? ITEM_HARDWARE
                        : type == PERF_TYPE_SOFTWARE ? ITEM_SOFTWARE
                                                     : ITEM_CACHE;
        offer(inventory, kind, event.name, generic_summary(inventory->host->arena, &event.encoding));
    }
}

static void offer_pmus(Inventory *inventory) {
    LIST_EACH(pmu, inventory->host->machine.pmus) {
        CLEANUP(arena_done) Arena scratch = {0};
        StringList aliases = {0};
        inventory->out_of_memory |= pmu_aliases(&scratch, pmu.name, &aliases) == -ENOMEM;
        LIST_EACH(alias, aliases) {
            char name[EVENT_MAX_SPELLING + 1];
            if (text_format(name, sizeof(name), "%.*s/%s/", pmu_shared_name_length(&pmu), pmu.name, alias))
                offer(inventory, ITEM_PMU, name, NULL);
        }
    }
}

static void offer_vendor_event(const char *name, void *inventory) {
    offer(inventory, ITEM_VENDOR, name, NULL);
}

static void offer_libpfm_event(const char *name, const char *description, void *inventory) {
    offer(inventory, ITEM_LIBPFM, name, description);
}

/* One line for each "subsystem:event". Without the right to read it, there are none to list. */
static void offer_tracepoints(Inventory *inventory) {
    CLEANUP(fclose) FILE *file = fopen("/sys/kernel/tracing/available_events", "re");
    if (!file)
        file = fopen("/sys/kernel/debug/tracing/available_events", "re");
    char line[EVENT_MAX_SPELLING + 2];
    while (file && fgets(line, sizeof(line), file)) {
        line[strcspn(line, "\n")] = '\0';
        offer(inventory, ITEM_TRACEPOINT, line, NULL);
    }
}

static int try_spelling(const Host *host, const char *spelling, SupportTrial *ret, bool *ret_fallback) {
    Event event;
    Error why;
    int r = host_resolve(host, spelling, &event, &why);
    if (r >= 0) {
        *ret_fallback |= event.fallback;
        return host_try_event(host, &event, ret);
    }
    /* Such as an alias that needs a value. */
    *ret = (SupportTrial){SUPPORT_UNTRIED, arena_strdup(host->arena, why.message)};
    return r == -ENOMEM || !ret->reason ? -ENOMEM : 0;
}

/* A metric is as good as the worst of its events. */
static int try_metric(const Host *host, Item *item) {
    const TableMetric *metric = catalog_metric_for(&host->catalog, item->name, &host->machine);
    if (!metric) {
        item->trial =
            (SupportTrial){SUPPORT_UNSUPPORTED, catalog_metric_absence(&host->catalog, item->name, &host->machine)};
        return 0;
    }
    LIST_EACH(input, metric->formula.inputs) {
        SupportTrial trial;
        if (try_spelling(host, input, &trial, &item->fallback) < 0)
            return -ENOMEM;
        if (trial.support > item->trial.support)
            item->trial = trial;
    }
    return 0;
}

static int try_items(const Host *host, const ItemList *items) {
    size_t tracepoints = 0;
    int r = 0;
    for (size_t i = 0; r >= 0 && i < items->count; i++) {
        Item *item = &items->items[i];
        if (item->kind == ITEM_METRIC)
            r = try_metric(host, item);
        else if (item->kind == ITEM_TRACEPOINT && ++tracepoints > TRACEPOINTS_TRIED)
            item->trial =
                (SupportTrial){SUPPORT_UNTRIED, "tracepoints are slow to try; a narrower pattern tries these too"};
        else if (item->kind != ITEM_PROFILE)
            r = try_spelling(host, item->name, &item->trial, &item->fallback);
    }
    return r;
}

int inventory_take(const Host *host, const char *pattern, ItemList *ret, Error *error) {
    Inventory inventory = {.host = host, .pattern = pattern};
    offer_catalog(&inventory);
    offer_generic(&inventory);
    offer_pmus(&inventory);
    if (pattern) {
        VendorNames names = {host->arena, &host->catalog, &access_direct, NULL};
        int r = vendor_names_each(&names, &host->machine, offer_vendor_event, &inventory, error);
        if (r < 0)
            return r;
    }
    if (pattern && !host->machine.is_elsewhere) {
        libpfm_each(offer_libpfm_event, &inventory);
        offer_tracepoints(&inventory);
    }
    if (inventory.out_of_memory || try_items(host, &inventory.items) < 0)
        return error_no_memory(error);
    *ret = inventory.items;
    return 0;
}
