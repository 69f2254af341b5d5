#pragma once

/* A source turns what the kernel counts into the store's series. The sampler says when: it calls each source in turn,
 * in the order of their making, and frees them in the reverse order. No call may wait for anything. */

#include "daemon/runtime/worker.h"
#include "daemon/source/namer.h"
#include "daemon/status/status.h"

/* Hears of each of the machine's groups on a CPU, just before its counters are closed. */
typedef struct ClosingListener {
    void (*call)(void *userdata, size_t lane, const int *fds, size_t count, Gap reason);
    void *userdata;
} ClosingListener;

/* Reads several of the machine's groups on a CPU with one interrupt, where read() takes one for each. */
typedef struct LaneReader {
    /* Before any of the lane's groups is read. */
    void (*interrupt)(void *userdata, size_t lane);
    /* Gives the values of a group that has counted without a break since it was last read, or returns false. */
    bool (*take)(void *userdata, size_t lane, const PlannedGroup *plan, uint64_t *values);
    void *userdata;
} LaneReader;

/* What all sources share. It is the sampler's. */
typedef struct SourceContext {
    sd_event *loop;
    Store *store;
    Status *status;
    const Access *access; /* Its open_group() may give -EINPROGRESS: the same request must then be made again. */
    Worker *closer;       /* For descriptors that are slow to close. */
    const Access *waiting_access; /* Only for jobs on `closer`. */
    Namer *namer;
    ClosingListener on_closing;
    LaneReader lane_reader; /* Zero when there is none. */
    uint64_t descriptor_budget;
    bool has_history; /* False during the start: what is missed then is no gap. */
    bool keeps_pinned_closed;

    /* For a source that has found counters to open between two calls. */
    void (*wake)(void *userdata);
    void *userdata;
} SourceContext;

/* One read of all counters. */
typedef struct Sweep {
    uint64_t now_ns;
    /* A suspend that has just ended. The sweep accounts for the time before it, so its clock is behind by this. */
    uint64_t suspended_ns;
    bool ends_row;                 /* A tick, and not a read in between. */
    const LaneReader *lane_reader; /* While one has just interrupted the lane that is being read. */

    /* Results: */
    uint32_t pending_rows; /* How many of the machine's newest rows still wait for an estimate. */
    bool saw_hotplug;
    bool left_closed; /* Some counter is to be opened, or opened anew. */
} Sweep;

/* One turn at opening what is closed. */
typedef struct Opening {
    Sweep sweep;
    uint64_t until_ns;

    /* Results: */
    bool must_yield; /* Its time is up, or the opener is still at work. */
    bool awaits_opener;
} Opening;

typedef struct Source Source;

typedef struct SourceType {
    /* Builds all that the setup needs beside what is at work, and holds its series. The start is such a change too. */
    int (*prepare)(Source *source, const Setup *setup);
    /* Goes over to what it has prepared, or forgets it. It cannot fail. It is called also after a failed prepare(), and
     * with none. A sweep comes just before it. */
    void (*settle)(Source *source, bool commits);
    /* Optional, and once: it may wait for what must be known before the first row. */
    void (*start)(Source *source);
    /* Makes room for the store's new lanes. After a failure it works as before. */
    int (*fit)(Source *source);

    void (*open)(Source *source, Opening *opening);
    void (*read)(Source *source, Sweep *sweep);
    /* What was counted since the last read is lost. */
    void (*close)(Source *source, Gap reason, bool only_pinned);

    /* It may add to the status's `background_overhead`. */
    void (*each_second)(Source *source);
    /* Adds to the status what is worked out only on request: its groups. */
    void (*describe)(const Source *source, Status *status);
    void (*free)(Source *source);
} SourceType;

/* The first member of each source's own struct. */
struct Source {
    const SourceType *type;
    SourceContext *context;
};
