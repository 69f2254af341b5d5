#pragma once

/* The names of Kubernetes' pods and containers, from what the kubelet calls their logs. No log is read:
 *
 *     /var/log/pods/NAMESPACE_POD_UID/
 *     /var/log/containers/POD_NAMESPACE_CONTAINER-ID.log */

#include "common/base/arena.h"
#include "common/linux/access.h"

#define POD_LOG_DIRECTORY "/var/log/pods"
#define CONTAINER_LOG_DIRECTORY "/var/log/containers"

/* Its texts are printable. */
typedef struct PodLog {
    const char *id; /* A pod's UID, or a container's id, which lacks its end where the file's name was too long. */
    const char *pod_namespace;
    const char *pod_name;
    const char *container_name; /* Empty for a pod. */
} PodLog;

typedef struct PodLogs {
    LIST(PodLog) pods;
    LIST(PodLog) containers;
    bool lists_containers; /* Their directory could be read, so a container that is not in it has no log. */
} PodLogs;

/* A directory that is missing gives no names. One that we may not list is opened through `access`. */
int pod_logs_read(Arena *arena, const Access *access, PodLogs *ret);

/* Each gives NULL when there is none. */
const PodLog *pod_logs_find_pod(const PodLogs *logs, const char *uid);
const PodLog *pod_logs_find_container(const PodLogs *logs, const char *id);
