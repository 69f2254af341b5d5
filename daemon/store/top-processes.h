#pragma once

#include "daemon/store/store.h"

/* Takes all but the store's `top_processes` most significant processes out of the tier's newest row. */
void keep_top_processes(Store *store, Tier tier);
