#pragma once

#include "clients/pmctl/model/grid.h"

/* The grid that `query` filled, with its columns in the order of their ids. Each series has `values` by column and
 * bin, and where they say something, `peaks`, `coverage`, `gaps` and `shares` of that shape. NULL when memory runs out.
 */
json_t *grid_json(const Grid *grid, const FrameQuery *query);
