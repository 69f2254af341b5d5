#pragma once

/* When [cgroups] matches more than `max` cgroups, the busiest get the places. A place passes on only for a clear gain,
 * as each change breaks a series. */

#include <stdbool.h>

#include "common/base/macros.h"

/* A source looks through all its cgroups for each. */
#define PLACES_SWAPPED_AT_ONCE 16

/* A cgroup's standing. Zero is a new one without a place. */
typedef struct Place {
    float load; /* In CPUs. It rises at once, and falls by half in about a minute. */
    bool is_held;
} Place;

static inline void place_note_load(Place *place, uint64_t ran_ns, uint64_t elapsed_ns) {
    const float fading_ns = 90.0F * (float)NS_PER_SECOND;
    float load = (float)ran_ns / (float)MAX(elapsed_ns, 1),
          faded = place->load * fading_ns / (fading_ns + (float)elapsed_ns);
    place->load = MAX(load, faded);
}

/* To find the idlest that has a place, and the busiest that has none. `other` is NULL until one is found. */
static inline bool place_is_idler(const Place *place, const Place *other) {
    return place->is_held && (!other || place->load < other->load);
}

static inline bool place_is_busier(const Place *place, const Place *other) {
    return !place->is_held && (!other || place->load > other->load);
}

static inline bool place_should_pass(const Place *holder, const Place *candidate) {
    const float least_gain = 0.001F;
    return candidate->load > 2 * holder->load + least_gain;
}
