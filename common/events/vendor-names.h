#pragma once

/* Looks names up in the vendors' lists: the imported ones of the catalog, last first, and then the shipped ones. */

#include "common/events/catalog.h"
#include "common/events/vendor-list.h"

/* An event, and the list that has it. */
typedef struct ListedEvent {
    VendorEvent event;
    const char *source;
} ListedEvent;

typedef struct VendorNames {
    Arena *arena; /* For what is found, and nothing else. */
    const Catalog *catalog;
    const Access *access;
    /* The last find outside the cores. An event is looked up for each of its PMU's instances, which can be a hundred.
     */
    const ListedEvent *last;
} VendorNames;

/* Each returns 1 with `*ret`, 0, or negative errno for an imported list that can no longer be read. */

/* In this model's lists, among the events of `pmu`, or with NULL among all. */
int vendor_names_find(VendorNames *names, const CpuModel *model, const Pmu *pmu, const char *name,
                      const ListedEvent **ret, Error *error);
/* In the lists of every model. */
int vendor_names_find_anywhere(VendorNames *names, const char *name, const ListedEvent **ret, Error *error);

/* Calls `visit` for each name in the lists of the machine's CPUs. A name may come more than once. */
int vendor_names_each(const VendorNames *names, const Machine *machine, void (*visit)(const char *name, void *userdata),
                      void *userdata, Error *error);

/* Ended by a zeroed entry. */
extern const ShippedTable shipped_vendor_lists[];
/* Gives back the pages that reading the shipped lists has mapped. They come again from the program's file. */
void shipped_vendor_lists_release(void);
