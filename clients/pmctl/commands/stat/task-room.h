#pragma once

/* Makes room on the counters for a task's groups.
 *
 * The kernel serves groups in this order: pinned to a CPU, pinned to a task, a CPU's others, a task's others. So the
 * daemon's groups come before a task's, which get only the counters that are left: often one. There are two ways
 * around that, and the first that works is taken. */

#include "clients/pmctl/client/connection.h"
#include "clients/pmctl/commands/stat/task-group.h"

typedef LIST(TaskGroup *) TaskGroups;

typedef enum TaskRoom {
    ROOM_AS_IT_IS, /* The groups fit, or nothing helps. */
    ROOM_BY_PAUSE, /* The daemon counts nothing until `*pause` is closed. That needs the right to pause it. */
    ROOM_BY_PINNING,
} TaskRoom;

/* Returns a TaskRoom, or -ENOMEM. The caller owns `*pause`, which comes closed. */
int task_room_make(const Host *host, const TaskTarget *target, const TaskGroups *groups, const char *socket,
                   Connection *pause);
/* What that did to the daemon, for the user; or NULL. */
const char *task_room_note(TaskRoom room);
