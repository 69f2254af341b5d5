#pragma once

/* What the opener will do. It trusts no request: the process that sends them parses network input. */

#include "common/base/error.h"
#include "common/base/string-list.h"
#include "common/linux/access.h"

typedef struct OpenerPolicy {
    StringList files;       /* It opens these, */
    StringList directories; /* and these, and the *.conf files directly in them. */
    const char *socket_path;
} OpenerPolicy;

typedef enum OpenerOperation {
    OPENER_OPEN_GROUP = 1,
    OPENER_TRACEPOINT_ID,
    OPENER_OPEN_FILE,
    OPENER_REMOVE_SOCKET,
    OPENER_LOAD_BPF, /* The built-in program. No request can bring another. */
    OPENER_HOOK_BPF, /* `flags` are BpfHooks. */
} OpenerOperation;

enum {
    OPENER_PINNED = 1 << 0,
    OPENER_EXCLUSIVE = 1 << 1,
};

/* It has no field for a sample period, a task or a probe, so none can be asked for.
 * A group for a cgroup comes with that cgroup's descriptor. */
typedef struct OpenerRequest {
    uint32_t operation;
    uint32_t flags;
    int32_t cpu;
    uint32_t count;
    union {
        Encoding events[GROUP_MAX_EVENTS];
        char name[GROUP_MAX_EVENTS * sizeof(Encoding)];
    };
} OpenerRequest;

/* It comes with the descriptors that were opened. */
typedef struct OpenerReply {
    int32_t result;
    uint32_t failed;
    uint64_t id;
} OpenerReply;

/* `size` is how many bytes arrived. Returns 0, -EBADMSG, -EPERM for what is well formed but not allowed, or
 * the error of reading sysfs. */
int opener_policy_check(const OpenerPolicy *policy, const OpenerRequest *request, size_t size);
