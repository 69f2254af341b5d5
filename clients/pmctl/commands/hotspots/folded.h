#pragma once

/* Stacks as flame-graph tools read them: "process;outermost;innermost", with "_[k]" after the kernel's functions. */

#include "clients/pmctl/commands/hotspots/tally.h"

/* `frames` is printable, and only lent. A negative result ends the walk and is returned. */
typedef int (*StackVisitor)(const char *frames, double events, void *userdata);

/* Visits each different stack of names once, in their order. The tally must have names. */
int fold_stacks(const Tally *tally, StackVisitor visit, void *userdata);
