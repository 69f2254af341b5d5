#pragma once

/* perf's own names: hardware, cache and software events. */

#include "common/linux/counter-group.h"

typedef struct GenericEvent {
    char name[40]; /* As `perf list` spells it. */
    Encoding encoding;
} GenericEvent;

/* Gives each event once, from index 0 until it returns false. The whole cache matrix is among them. */
bool generic_event_at(size_t index, GenericEvent *ret);

/* Takes perf's other spellings too, in any letter case. */
bool generic_event_find(const char *name, Encoding *ret);
