#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Both came with Linux 5.13. The kernel that runs the program may be newer than the headers that built it. */
#ifndef PERF_PMU_TYPE_SHIFT
#define PERF_PMU_TYPE_SHIFT 32
#define PERF_COUNT_SW_CGROUP_SWITCHES 11
#endif

enum {
    GROUP_MAX_EVENTS = 64
};

typedef enum Exclusion {
    EXCLUDE_USER = 1 << 0,
    EXCLUDE_KERNEL = 1 << 1,
    EXCLUDE_HYPERVISOR = 1 << 2,
    EXCLUDE_GUEST = 1 << 3,
    EXCLUDE_HOST = 1 << 4,
    EXCLUDE_IDLE = 1 << 5,
    EXCLUDE_ALL = (1 << 6) - 1,
} Exclusion;

/* What the kernel is told to count. It has no padding, so it can be compared and sent as bytes. */
typedef struct Encoding {
    uint32_t type;
    uint32_t exclusions;
    uint64_t config[3];
} Encoding;

typedef struct EncodingText {
    char text[192];
} EncodingText;

/* "type=4,config=0x20d1", then whatever else is set. */
EncodingText encoding_format(const Encoding *encoding);
/* For perf_event_open(), with nothing but the event set. */
struct perf_event_attr encoding_attributes(const Encoding *encoding);

typedef enum GroupTarget {
    TARGET_CPU,    /* All work on `cpu`. */
    TARGET_CGROUP, /* The work of `cgroup_fd` on `cpu`. */
    TARGET_TASK,   /* The work of `pid`, 0 for this thread, on `cpu`, -1 for any. */
} GroupTarget;

typedef struct GroupRequest {
    GroupTarget target;
    int cpu;
    int cgroup_fd; /* Borrowed. */
    pid_t pid;
    bool pinned;
    bool exclusive;
    bool inherit;       /* Children of the task count too. */
    bool start_on_exec; /* Otherwise the group is counting when the open returns. */
    size_t count;
    Encoding events[GROUP_MAX_EVENTS];
} GroupRequest;

/* What read() gives on the leader. */
typedef struct GroupReading {
    uint64_t count;
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t values[GROUP_MAX_EVENTS];
} GroupReading;

/* The part of one that a group of so many events fills. */
static inline size_t group_reading_size(size_t count) {
    return offsetof(GroupReading, values) + count * sizeof(uint64_t);
}

/* All or nothing. The caller owns `fds`, leader first, and must keep each open: closing one shrinks the group.
 * On failure `*ret_failed` is the index of the event that was refused. */
int counter_group_open(const GroupRequest *request, int *fds, size_t *ret_failed);
void counter_group_close(const int *fds, size_t count);

/* Returns 0; -EBUSY for a pinned group that lost its counters; -ENODEV when hotplug dissolved the group. */
int counter_group_read(int leader_fd, size_t count, GroupReading *reading);
