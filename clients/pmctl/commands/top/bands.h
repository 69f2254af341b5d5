#pragma once

/* The rows of the heatmap. Where tracks outnumber lines, neighbours share a band that shows the most extreme of them:
 * a mean would hide one hot CPU among forty. */

#include "clients/pmctl/model/grid.h"

typedef struct Band {
    const FrameColumn **members;
    size_t member_count;
    FrameCell *cells;            /* One for each bin. */
    const FrameColumn **sources; /* Whose each cell is. */
} Band;

typedef LIST(Band) BandList;

typedef struct BandRules {
    size_t max_bands; /* 0 for a band per track, the highest first. Otherwise they are in the order of their ids. */
    bool peaks;
    bool lowest;
    const char *filter; /* A part of one of its names, or NULL. */
} BandRules;

/* Of a grid with one series, from which it borrows. Returns 0 or -ENOMEM. */
int bands_of_grid(const Grid *grid, const BandRules *rules, Arena *arena, BandList *ret);

/* The index of the highest or lowest of some cells. One with no value only if none has any. */
size_t extreme_cell(const FrameCell *cells, size_t count, bool peaks, bool lowest);
