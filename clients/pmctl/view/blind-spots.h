#pragma once

/* What pmud could not see in a range, so that "nothing changed" is never said of time or events that it missed. */

#include "clients/pmctl/model/findings.h"
#include "clients/pmctl/view/request.h"

typedef struct BlindSpots {
    StringList sentences;
    bool saw_nothing;
} BlindSpots;

/* `asked_from_us` is where the user's range began, before it was cut to the history. */
int blind_spots_find(Request *request, const Findings *findings, int64_t asked_from_us, Arena *arena, BlindSpots *ret,
                     Error *error);
/* What to say of a range with no unusual finding, such as "Nothing changed". */
const char *blind_spots_verdict(const BlindSpots *spots, const Findings *findings);
