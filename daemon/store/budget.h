#pragma once

/* How `history_memory` is shared. The machine's series come first, and their retention is shortened to fit. A quarter
 * at most is kept from them for series that are no longer fed, and a quarter for targets, which also get all that is
 * left. */

#include "daemon/store/store.h"

/* The retention for this many cells in a row of the machine's series. `store` may be NULL. */
Retention budget_retention(const Store *store, const RetentionWish *wish, size_t cells, bool has_targets);
/* What the rows of series that are no longer fed take. */
uint64_t budget_past_series_bytes(const Store *store);
/* Whether the limit has taken rows from a target that would else be kept. */
bool budget_has_dropped_rows(const Store *store);
