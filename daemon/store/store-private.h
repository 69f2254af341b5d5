#pragma once

/* What the store's files ask of each other. */

#include "daemon/store/store.h"

/* Merges what must be merged before the rings shrink to the retention. */
void store_merge_crowded(Store *store);

/* Each makes the charges of the timeline's newest row of a tier. */
void charging_commit(Store *store, Span span);
void charging_merge(Store *store, RowRun run);

/* Makes room for a new row of `count` charges. Returns false when memory has run out. */
bool budget_make_room_for_charges(Store *store, Tier tier, size_t count);
/* Drops what is over the limit, and gives back room that is no longer used. */
void budget_enforce(Store *store);

void ratios_find_inputs(Store *store);
/* Each gives the timeline's newest merged row its ranges, from the rows that it was made of. */
void ranges_merge_machine(Store *store, Series *range, RowRun run);
void ranges_merge_cgroups(Store *store, RowRun samples);
