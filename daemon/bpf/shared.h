#pragma once

/* The memory that the BPF program shares with the daemon. Both sides are compiled from this file.
 *
 * Each CPU has a BpfCpu. Whenever another cgroup or process gets the CPU, the program reads the counters in the CPU's
 * slots, and adds what they have gained to the row of the one that ran. That is a charge.
 *
 * The program writes only to the active table, and only on that CPU. A flush runs there too: it charges the running
 * task and makes the other table active. The daemon then has the first to itself, and leaves it empty. So neither side
 * takes a lock. The flush also leaves what it has read, which spares the daemon its own reads of those counters. */

#include <linux/types.h>

enum {
    BPF_MAX_SLOTS = 20,
    BPF_MAX_ROWS = 256,
    /* Once this many rows are taken, a new process shares its cgroup's row, so that the cgroups' counts stay whole. */
    BPF_MAX_PROCESS_ROWS = 160,
    BPF_MAX_BUCKETS = 2 * BPF_MAX_ROWS,
    BPF_NAME_SIZE = 16,
};

/* A cgroup's id is the inode number of its directory. No cgroup has these. */
#define CGROUP_ID_IDLE ((__u64)0)
#define CGROUP_ID_OVERFLOW (~(__u64)0) /* The table's last row, for all that found no room. */

typedef struct BpfKey {
    __u64 cgroup;
    __u64 pid; /* Of the process, in the first PID namespace. 0 when it is not told apart. */
} BpfKey;

typedef struct BpfRow {
    BpfKey key;
    __u64 time_ns;
    __u64 last_ns; /* When it was last charged. exec() changes a name, and the newest row has the right one. */
    __u64 name[BPF_NAME_SIZE / sizeof(__u64)];
    __u64 counts[BPF_MAX_SLOTS];
} BpfRow;

typedef struct BpfTable {
    __u64 used;
    __u16 buckets[BPF_MAX_BUCKETS]; /* A row's index plus one, or 0. */
    BpfRow rows[BPF_MAX_ROWS];
} BpfTable;

/* These only grow. */
typedef struct BpfWork {
    __u64 switches;
    __u64 process_changes; /* The switches that cost a charge when processes are told apart, */
    __u64 cgroup_changes;  /* and those that do when they are not. */
    __u64 charges;
    __u64 charges_ns;
} BpfWork;

/* What the last flush found. No other hook writes to it. */
typedef struct BpfFlush {
    __u64 at_ns;
    __u64 charge_ns;  /* What its charge took. */
    __u64 read_slots; /* A bit for each of the readings that it could take. */
    __u64 readings[BPF_MAX_SLOTS];
} BpfFlush;

typedef struct BpfCpu {
    /* The daemon sets these three. */
    __u16 slot_count;
    __u16 flush_slot_count; /* The slots from `slot_count` up to here are read by a flush alone. */
    __u32 by_process;

    __u32 active;
    __u32 busy;     /* Where a flush can interrupt a charge, as with PREEMPT_RT, it gives way. */
    BpfKey running; /* Noted when it got the CPU, so a task that changes cgroup takes no earlier work along. */
    __u64 since_ns;
    __u64 readings[BPF_MAX_SLOTS];
    BpfWork work;
    BpfFlush flush;
    BpfTable tables[2];
} BpfCpu;

/* A cgroup was made or removed. A short job's would be gone before any walk of the tree found it. */
typedef struct CgroupNews {
    __u64 id;
    __u64 parent; /* 0 when it was removed. */
    char name[256];
} CgroupNews;
