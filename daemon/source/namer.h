#pragma once

/* Names cgroups for any source, and gives the store's targets the names that Kubernetes' logs reveal only later. The
 * logs' directories are on a disk, so a worker lists them. */

#include "common/cgroup/names.h"
#include "daemon/runtime/worker.h"
#include "daemon/store/store.h"

typedef struct Namer Namer;

/* `access` is called on the worker's thread, and may wait. */
int namer_new(Store *store, Worker *worker, const Access *access, Namer **ret);
/* Drain the worker first. */
void namer_free(Namer *namer);

/* By the logs as they were last listed. */
int namer_name(Namer *namer, Arena *arena, const char *raw_path, CgroupNames *ret);
/* Has the logs listed. */
void namer_look(Namer *namer);
/* Looks again if a name is lacking: soon for a new cgroup, and seldom for an old one. */
void namer_each_second(Namer *namer);
