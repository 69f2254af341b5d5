#pragma once

/* What watching costs on this machine. These are timed, and neither pass nor fail. NAN is "not measured". */

#include "clients/pmctl/commands/selftest/witness.h"

typedef struct Costs {
    /* Our own read of one counter on each online CPU. */
    double sweep_us;
    size_t swept_cpus;
    const char *swept_event;
    const char *no_sweep; /* Why there is none, or NULL. It lives in the host's arena. */

    double switch_ns;      /* Between two processes, on the caller's CPU. It includes a read and a write of a pipe. */
    double attribution_ns; /* The part of that which is the daemon's, by its own measure. */
} Costs;

int costs_measure(const Host *host, DaemonWitness *daemon, Costs *ret, Error *error);
