#pragma once

/* Keeps the store's lanes in step with the CPUs that are online, and with those that the setup wants. */

#include "daemon/plan/setup.h"
#include "daemon/store/store.h"

/* Zero is a valid start. */
typedef struct Hotplug {
    CpuList online;
    bool any_offline; /* Of the wanted ones. */
    bool core_ids_repeat;
    bool settled;     /* The lanes follow `online` and the setup. Clear it when the setup changes. */
    uint64_t changes; /* Grows with each new lane, when one stops or starts being wanted, or a CPU's place changes. */
} Hotplug;

/* After a failure the lanes are usable, and the next call tries again. */
int hotplug_follow(Hotplug *hotplug, Store *store, const Setup *setup, Error *error);
