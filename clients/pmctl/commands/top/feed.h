#pragma once

/* top's side of the daemon: the connection, which comes back by itself, and all that was fetched over it. */

#include "clients/pmctl/commands/top/window.h"
#include "clients/pmctl/model/bursts.h"

typedef struct BurstSearch {
    FrameQuery query;                  /* With no series while nobody looks. */
    char *wanted;                      /* As a Window's. */
    int64_t done_at_us, done_until_us; /* 0 until it has run. */
    Findings found;
    bool is_narrowed; /* To the query's series and CPUs. Otherwise it has all that `why` tells of. */
} BurstSearch;

typedef struct LiveFeed {
    const char *path;
    int cancel_fd; /* Borrowed. */
    Connection connection;
    DaemonStatus status;        /* The last one seen. */
    int64_t notices_changed_us; /* When top began, or the number of the daemon's notices last changed. */
    bool lost;
    bool slow; /* A key ended the last wait. */
    Error trouble;

    Window machine_columns, machine_focus, heatmap, table;
    BurstSearch bursts;
} LiveFeed;

/* These return 0 or -ENOMEM. Any other failure sets `lost`, and the next status tries again. A new status ends the
 * life of the series that the windows were aimed with. */
int feed_update_status(LiveFeed *feed);
int feed_fill(LiveFeed *feed);

/* `live` says that the range slides on, so that the last result stands until the next search. */
int feed_aim_bursts(LiveFeed *feed, const FrameQuery *query, bool is_narrowed, bool live);
Horizon feed_horizon(const LiveFeed *feed);
void feed_done(LiveFeed *feed);

static inline void feed_done_cleanup(LiveFeed *feed) {
    feed_done(feed);
}
