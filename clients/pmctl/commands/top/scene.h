#pragma once

/* What one screen shows, worked out from the user's choices and the feed, with no terminal and no daemon. */

#include "clients/pmctl/commands/top/bands.h"
#include "clients/pmctl/commands/top/choices.h"
#include "clients/pmctl/commands/top/feed.h"
#include "clients/pmctl/commands/top/layout.h"

typedef enum Urgency {
    URGENCY_NOTE,
    URGENCY_ALERT,
} Urgency;

/* It borrows from the feed, and so lasts until that is next updated or filled. */
typedef struct Scene {
    Arena arena;
    const Choices *choices;
    const LiveFeed *feed;
    ScreenLayout layout;
    Axis axis;
    int marked_bin;     /* The cursor, the selected burst, or -1. */
    const char *notice; /* Or NULL. */
    Urgency urgency;

    SeriesList machine; /* Those of the machine's windows. */
    SeriesList unavailable;
    Rollup by;
    bool is_opened;     /* Its rows are the processes of one service or pod. */
    const char *filter; /* A word that the names of services, pods or processes must have, or empty. */
    const char *cpus;   /* NULL for all. */
    SeriesList series;  /* The view's own. When there is none, `obstacle` says why. */
    size_t chosen;
    Error obstacle;

    RowList rows;
    bool sorted_by_peak;
    double own_sum; /* Of the chosen rate over all rows but (other), filtered out or not. */
    BandRules band_rules;
    BandList bands;
    int count, selected, scrolled; /* Of the view's rows, bands, bursts or series. */
} Scene;

/* Replaces the scene, and aims the feed at what it needs. Returns 0 or -ENOMEM. */
int scene_build(Scene *scene, const Choices *choices, LiveFeed *feed, int width, int height);
void scene_done(Scene *scene);

static inline void scene_done_cleanup(Scene *scene) {
    scene_done(scene);
}

/* NULL when the view has none. */
const SeriesInfo *scene_series(const Scene *scene);
const Finding *scene_finding(const Scene *scene);
/* The index in `machine` of the series in that line of the charts. The chosen one is always among them. */
size_t scene_charted(const Scene *scene, int line);
/* The whole machine's value over the focus. */
FrameCell scene_machine_cell(const Scene *scene, const char *name);
/* Whether the chosen series has peaks in this view, and they are wanted. */
bool scene_shows_peaks(const Scene *scene);
