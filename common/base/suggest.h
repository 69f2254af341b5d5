#pragma once

#include <stddef.h>

/* Finds the candidate that a mistyped word is nearest to. */
typedef struct Suggestion {
    const char *typed;
    char best[128];
    size_t distance;
    char phrase[160];
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *candidate);
/* "; did you mean 'x'?", or "" when nothing offered was near. */
const char *suggestion_phrase(Suggestion *suggestion);
