#pragma once

/* What a test can do to the machine. tests/harness/simulator.py is the other side.
 * The commands in the file $PMUD_SIM_MACHINE build the machine before main() runs. */

#include <jansson.h>

/* Runs [[name, argument, ...], ...], and returns an array of their results. */
json_t *commands_run(const json_t *commands);
