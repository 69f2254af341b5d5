#pragma once

#include "common/linux/counter-group.h"

/* The calls that can need privilege. The daemon sends them to its opener; pmctl makes them itself. */
typedef struct Access {
    /* As counter_group_open(). */
    int (*open_group)(const GroupRequest *request, int *fds, size_t *ret_failed);
    /* `name` is "subsystem:event". -ENOENT: there is no such tracepoint. -ENODEV: tracefs is not mounted. */
    int (*tracepoint_id)(const char *name, uint64_t *ret);
    /* Opens a configuration file or directory for reading. The caller owns the descriptor. */
    int (*open_file)(const char *path);
    /* As in daemon/bpf/loader.h. Only the daemon has these two. */
    int (*load_bpf)(int *fds, unsigned *ret_failed);
    int (*hook_bpf)(unsigned hooks);
} Access;

extern const Access access_direct;

/* Whether `name` has the form "subsystem:event", which also keeps it from leading out of tracefs. */
bool tracepoint_name_is_valid(const char *name);
