#include "clients/pmctl/commands/stat/task-room.h"

/* Opens copies of all the groups on this process. Returns how many get their counters at once, or -ENOMEM. */
static int count_running(const Host *host, const TaskTarget *target, const TaskGroups *groups, bool pin) {
    TaskGroup *copies = arena_alloc(host->arena, groups->count, sizeof(*copies));
    if (!copies)
        return -ENOMEM;
    const TaskTarget self = {.user_only = target->user_only};
    int r = 0, running = 0;
    for (size_t i = 0; r >= 0 && i < groups->count; i++) {
        copies[i] = (TaskGroup){.events = groups->items[i]->events, .pinned = pin || groups->items[i]->pinned};
        r = task_group_open(host, &self, &copies[i]);
        if (r >= 0 && task_group_runs(&copies[i]))
            running++;
    }
    for (size_t i = 0; i < groups->count; i++)
        task_group_close(&copies[i]);
    return r < 0 ? r : running;
}

/* The connection is the lease: however we end, it closes, and the daemon counts again. */
static bool pause_daemon(const char *socket, Connection *pause) {
    CLEANUP(json_decref) json_t *reply = NULL;
    Error unused;
    return connection_open(pause, socket, &unused) >= 0 &&
           connection_call(pause, "Pause", json_pack("{s:b}", "hold", true), &reply, &unused) >= 0;
}

int task_room_make(const Host *host, const TaskTarget *target, const TaskGroups *groups, const char *socket,
                   Connection *pause) {
    if (!host->machine.has_core_pmu)
        return ROOM_AS_IT_IS;
    int all = (int)groups->count, running = count_running(host, target, groups, false);
    if (running < 0 || running == all)
        return running < 0 ? running : ROOM_AS_IT_IS;

    if (pause_daemon(socket, pause)) {
        int in_pause = count_running(host, target, groups, false);
        if (in_pause > running)
            return ROOM_BY_PAUSE;
    }
    connection_close(pause);

    /* A pinned group that finds no room counts nothing at all, so it is all of them or none. */
    int when_pinned = count_running(host, target, groups, true);
    if (when_pinned != all)
        return when_pinned < 0 ? when_pinned : ROOM_AS_IT_IS;
    LIST_EACH(group, *groups)
        group->pinned = true;
    return ROOM_BY_PINNING;
}

const char *task_room_note(TaskRoom room) {
    if (room == ROOM_BY_PAUSE)
        return "Too few counters were free, so the daemon was paused for this run, and its history has a gap.";
    if (room == ROOM_BY_PINNING)
        return "Too few counters were free, so these were pinned. Where the command ran, other users of the counters, "
               "such as the daemon, have estimates for that time.";
    return NULL;
}
