/* The opener without its process, as the simulated kernel lives in this one. Its policy still judges each group. */

#include "daemon/opener/opener.h"

#include <string.h>

#include "daemon/bpf/loader.h"

static OpenerPolicy policy;

static int open_group(const GroupRequest *group, int *fds, size_t *ret_failed) {
    OpenerRequest request = {.operation = OPENER_OPEN_GROUP, .cpu = group->cpu, .count = (uint32_t)group->count};
    memcpy(request.events, group->events, group->count * sizeof(Encoding));
    int r = opener_policy_check(&policy, &request, sizeof(request));
    if (r < 0) {
        *ret_failed = 0;
        return r;
    }
    return access_direct.open_group(group, fds, ret_failed);
}

int opener_start(const OpenerPolicy *new_policy, UNUSED Error *error) {
    policy = *new_policy;
    return 0;
}

const Access *opener_access(void) {
    static Access access;
    access = access_direct;
    access.open_group = open_group;
    access.load_bpf = bpf_loader_load;
    access.hook_bpf = bpf_loader_hook;
    return &access;
}

const Access *opener_hasty_access(void) {
    return opener_access();
}

void opener_abort(void) {
}

int opener_watch_fd(void) {
    return -1;
}

/* This fails once root has been given up, and the next start then replaces the file. */
void opener_remove_socket(void) {
    unlink(policy.socket_path);
}

void opener_stop(void) {
}
