#pragma once

/* The buffers, one for each CPU, that the kernel writes records to, read as one stream in order of time. */

#include <stdbool.h>

#include "clients/pmctl/commands/hotspots/records.h"
#include "common/base/macros.h"

typedef struct PerfRing {
    int fd;                            /* Owned. */
    bool takes_samples;                /* False on a CPU that lacks the event, and only tells of processes. */
    struct perf_event_mmap_page *page; /* The data follow it. */
    size_t size;                       /* Of the data: a power of 2. */
    uint64_t head, tail;               /* The records between them are still to be taken. */
    uint64_t next_time_ns;             /* Of the record at `tail`, during a drain. */
    bool was_full;

    uint64_t period; /* What the next sample here stands for. */
    uint64_t samples, lost;
    double events_seen; /* The sum of the periods of those. */
} PerfRing;

typedef struct PerfRings {
    PerfRing *items;
    size_t count;
} PerfRings;

/* Bytes of data for each of so many rings, which keeps their sum small on a large machine. */
size_t ring_size_for(size_t ring_count);
int ring_map(PerfRing *ring, size_t size);
void rings_done(PerfRings *rings);

/* The clock of the records. */
uint64_t record_clock_ns(void);

/* The record is only lent. A negative result ends the walk and is returned. */
typedef int (*RecordVisitor)(PerfRing *ring, const RecordHeader *record, void *userdata);

/* Takes every record from before this call, oldest first. What led to a sample, such as the mapping of its code, was
 * written before it, and so is always taken first. */
int rings_drain(PerfRings *rings, RecordVisitor visit, void *userdata);
/* Shows the records that are yet to be taken, in no order, and leaves them. A visitor of rings_drain() may call it. */
int rings_peek(PerfRings *rings, RecordVisitor visit, void *userdata);
