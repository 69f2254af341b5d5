#pragma once

/* What /proc says of a process. Any of its threads' ids will do, and one still works after the first has ended. */

#include <stdbool.h>

#include "common/base/macros.h"

enum {
    PROCESS_NAME_SIZE = 16
};

typedef struct ProcPath {
    char text[96];
} ProcPath;

ProcPath proc_path(pid_t tid, const char *file);

typedef struct ProcessOrigin {
    pid_t pid;
    pid_t own_pid; /* In its own namespace. */
    uid_t user;
    uint64_t started_wall_ns;
} ProcessOrigin;

int proc_read_origin(pid_t tid, ProcessOrigin *ret);
/* Leaves `name` alone when the process has gone. */
void proc_read_name(pid_t pid, char name[static PROCESS_NAME_SIZE]);
/* Elsewhere, the kernel gives processes outside our namespace the id 0. */
bool proc_sees_all_processes(void);

/* A range of addresses that holds code. */
typedef struct MappedRange {
    uint64_t start, end, offset;
    uint64_t device, inode, generation;
    const char *path;
} MappedRange;

/* The range is only lent. A negative result of `visit` ends the walk and is returned. */
int proc_list_code(pid_t tid, int (*visit)(const MappedRange *range, void *userdata), void *userdata);
