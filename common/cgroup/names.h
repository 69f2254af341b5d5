#pragma once

/* What people call a cgroup. Every text here is valid UTF-8 without control characters, whatever the path held. */

#include "common/cgroup/pod-logs.h"

/* What the cgroup itself is, whatever it lies in. */
typedef enum CgroupKind {
    CGROUP_PLAIN,
    CGROUP_UNIT, /* Of systemd, and none of those below. */
    CGROUP_SERVICE,
    CGROUP_CONTAINER,
    CGROUP_GUEST, /* A virtual machine. */
    CGROUP_POD,
    CGROUP_SANDBOX, /* A pod's pause container. */
} CgroupKind;

/* A cgroup also has the names of what it lies in, the innermost of each kind. A name that is not known is empty. */
typedef struct CgroupNames {
    const char *path;
    const char *unit;      /* As systemd spells it, with its escapes. */
    const char *container; /* The id. */
    const char *pod;       /* The UID. */
    const char *pod_namespace;
    const char *pod_name;
    const char *container_name;
    const char *guest;
    /* The best of them for this cgroup alone, such as "payments/api-7d9f/app", or else the path. */
    const char *title;
    CgroupKind kind;
} CgroupNames;

/* What the path tells. Returns 0 or -ENOMEM. */
int cgroup_names_make(Arena *arena, const char *raw_path, CgroupNames *ret);

/* Whether cgroup_names_complete() may yet have something to add. */
bool cgroup_names_await_pod(const CgroupNames *names);
/* Adds Kubernetes' names. It takes none away, as logs can go before their cgroup. Returns 1 if the names have changed,
 * 0, or -ENOMEM, which leaves them as they were. */
int cgroup_names_complete(Arena *arena, const PodLogs *logs, CgroupNames *names);
/* Lets `logs` name the pod that this cgroup is in, where only the containers' directory could be read. */
int cgroup_names_share_pod(Arena *arena, const CgroupNames *names, PodLogs *logs);

/* Whether a user who types `pattern` means this cgroup. One that begins with "/" is a glob for its path or for a path
 * above it. Any other is a glob for one of its names, or the start of its container's id. */
bool cgroup_names_match(const CgroupNames *names, const char *pattern);
