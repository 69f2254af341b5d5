#pragma once

/* The lows and highs of ratios over a slice. A ratio's range is one more input of its item. Merged rows have it as a
 * series, and for samples it is worked out from the item's other inputs. */

#include "daemon/query/inputs.h"

/* Gives each item that is a ratio its `range_input`. Returns 0 or -ENOMEM. */
int inputs_add_ranges(Inputs *inputs, const Store *store);

/* Where a run of rows has a range input's values. With neither, it has none. */
typedef struct RangeRows {
    const Series *merged;
    const Formula *formula; /* For samples, with its inputs. */
    const Series *inputs[FORMULA_MAX_INPUTS];
    bool is_short; /* The ratio has values in rows that its range was not kept for. */
} RangeRows;

RangeRows range_rows_find(const Inputs *inputs, const QueryInput *range, const Store *store, RowRun run);
