#pragma once

/* How far the result of a run can be trusted, in words and numbers. */

#include "clients/pmctl/commands/hotspots/run.h"

/* Whether each sample is at the instruction that caused it. */
bool trust_is_precise(const HotspotsRun *run);
const char *trust_describe_precision(const HotspotsRun *run);
uint64_t trust_lost_samples(const HotspotsRun *run);
/* How far chance can move a share, 19 times out of 20. */
double trust_margin(const HotspotsRun *run);

/* Adds to the run's notes whatever bends its shares, and what it cost the daemon. Returns 0 or -ENOMEM. */
int trust_add_notes(HotspotsRun *run);
/* Always fails, with -ENODATA, the cause and the fix. */
int trust_explain_no_samples(const HotspotsRun *run, Error *error);
