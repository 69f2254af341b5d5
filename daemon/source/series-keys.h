#pragma once

/* A plan's events, metrics and series, in the store's terms. */

#include "daemon/plan/layout.h"
#include "daemon/store/store.h"

/* The store's series for those of a layout, by their indices. Zero is an empty one. */
typedef struct HeldSeries {
    Series **items;
    size_t count;
} HeldSeries;

/* After a failure too, call held_series_done(). */
int held_series_take(HeldSeries *held, Store *store, const Layout *layout, const Machine *machine);
void held_series_done(HeldSeries *held);

int measures_add_layout(Measures *measures, const Layout *layout, const Machine *machine);
