#pragma once

/* Fails the Nth fallible call of a kind, once or from then on. */

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum FaultKind {
    FAULT_NONE,
    FAULT_ALLOCATION,
    FAULT_OS,
} FaultKind;

/* While this is set, no call counts or fails. */
extern bool faults_suspended;

/* Counts calls of `kind` from now, the first being 1. With `nth` 0 none fails, and their call stacks are told apart. */
void fault_arm(FaultKind kind, uint64_t nth, bool lasting, int errnum);
/* Returns the errno that this call is to fail with, or 0. */
int fault_strikes(FaultKind kind);
/* {calls, struck, firsts}: `firsts` numbers each call that was the first to come by its call stack. */
json_t *fault_report(void);
