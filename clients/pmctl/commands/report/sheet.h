#pragma once

/* One rollup's history as the page reads it. Each frame has its true length, so that no value is drawn as finer than it
 * was kept.
 *
 *     {by, series: [NAME], columns: [{id, title, service}], widest,
 *      frames: [{start_us, end_us, rows: [INDEX OF A COLUMN], cut, series: [{values, total, ...}]}]}
 *
 * `values` has an entry for each row. So have `highs`, `lows`, `own`, `coverage`, `lifetimes` and `gaps`, which are
 * left out where they say nothing. `own` and `total` are rates over the whole frame, in which nothing is counted twice.
 * `cut` marks a frame that lacks some rows, and `widest` is the most rows that one had before that. */

#include "clients/pmctl/commands/report/stretches.h"
#include "clients/pmctl/model/frame.h"

/* Which cgroups, pods or processes a frame keeps. */
typedef struct RowChoice {
    size_t top;        /* The highest so many in each event. */
    StringList always; /* Ids. */
} RowChoice;

/* For a stretch that is to be one frame. The daemon cuts steps at multiples of their length, and no time is one of
 * this.
 */
#define ONE_FRAME_STEP_US INT64_C(9000000000000000)

/* The caller owns `*ret`. */
int sheet_load(Connection *connection, const FrameQuery *query, const StretchList *stretches, const RowChoice *choice,
               json_t **ret, Error *error);
/* The stretch, grown to the edges of the sheet's frames that it reaches into. */
Stretch sheet_snap(const json_t *sheet, Stretch stretch);
