#pragma once

/* The tally, once it has names, by function. */

#include "clients/pmctl/commands/hotspots/tally.h"

/* One function in all processes of one name, so that a thousand short runs of a program make one row. */
typedef struct FunctionShare {
    const Location *location;    /* Any of those in it. */
    const ProcessLabel *process; /* The one with the largest part. */
    size_t process_count;
    uint64_t samples;
    double share;
} FunctionShare;

typedef LIST(FunctionShare) FunctionList;

/* Charges each sample to the function that entered the kernel, if its stack has one. That spoils the stacks. */
void functions_charge_callers(Tally *tally);
/* The largest first. It reorders the tally's stacks. Returns 0 or -ENOMEM. */
int functions_rank(Tally *tally, Arena *arena, FunctionList *ret);
