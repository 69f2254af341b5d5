#pragma once

/* Finds bursts and steps in the store, and keeps them in an Incidents.
 *
 *     row of seconds -> watch (habits, spikes) -> bursts, steps -> describe, blame -> routine -> incidents
 *
 * It reads only rows that have been merged, which no late estimate changes any more. So it is about three seconds
 * behind, and works in one tick of each second. While nothing happens, it allocates nothing. When memory runs out, it
 * misses what happens then, and no more. */

#include "daemon/incidents/incidents.h"
#include "daemon/store/store.h"

typedef struct Finder Finder;

/* It borrows both, and begins with the rows that come from now on. Returns 0 or -ENOMEM. */
int finder_new(const Store *store, Incidents *incidents, Finder **ret);
/* Ends the incidents that go on. */
void finder_free(Finder *finder);

/* For after each commit, and after the store's measures have changed. */
void finder_advance(Finder *finder);
