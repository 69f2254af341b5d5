#pragma once

/* The sampler's work on all tracks at once. */

#include "daemon/count/sampler.h"

/* Ends a row, and merges settled rows into the coarser tiers. */
void history_commit(Sampler *sampler, uint64_t now_ns);
/* Works out the retention for the present sites and setup, and gives every meter room for them.
 * After a failure everything works, with the room that it had. */
int history_fit(Sampler *sampler);

/* The retention that a setup gives on this many CPUs and uncore domains. */
Retention history_retention(const Setup *setup, size_t cpus, size_t domains);
uint64_t history_bytes(const Sampler *sampler);
/* How far back a tier reaches once it is full. */
uint64_t history_reach_ns(const Sampler *sampler, Tier tier);
