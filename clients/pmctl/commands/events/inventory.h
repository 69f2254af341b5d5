#pragma once

/* The names that `list` shows, each tried on this machine. */

#include "clients/pmctl/host/host.h"

/* In the order of the listing. */
typedef enum ItemKind {
    ITEM_PORTABLE,
    ITEM_HARDWARE,
    ITEM_SOFTWARE,
    ITEM_CACHE,
    ITEM_PMU,
    ITEM_VENDOR,
    ITEM_LIBPFM,
    ITEM_TRACEPOINT,
    ITEM_METRIC,
    ITEM_PROFILE,
    ITEM_KINDS
} ItemKind;

const char *item_kind_name(ItemKind kind);

typedef struct Item {
    const char *name;
    ItemKind kind;
    const char *summary; /* Or NULL. */
    bool fallback;
    SupportTrial trial; /* Not for a profile. */
} Item;

typedef LIST(Item) ItemList;

/* `pattern` is a part of a name, a glob, or a kind. Without one (NULL), the thousands of vendor's names, libpfm4
 * names and tracepoints are left out. */
int inventory_take(const Host *host, const char *pattern, ItemList *ret, Error *error);
