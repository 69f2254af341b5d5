#pragma once

/* Samples the culprit of an incident that goes on, and gives the daemon the functions. */

#include "clients/pmctl/cli/command.h"
#include "common/protocol/incident.h"

/* The incident must have a culprit. If it ends too early for the samples to be its own, this fails with -ENODATA. */
int culprit_sample(const Invocation *call, const Incident *incident, uint64_t duration_ns, Error *error);
