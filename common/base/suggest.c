#include "common/base/suggest.h"

#include <ctype.h>

#include "common/base/text.h"

enum {
    LONGEST_WORD = sizeof(((Suggestion *)0)->best) - 1
};

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Edits from a to b, where swapping two neighbours is one edit. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t rows[3][LONGEST_WORD + 1] = {0};
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void suggestion_offer(Suggestion *suggestion, const char *candidate) {
    size_t typed_length = strlen(suggestion->typed), length = strlen(candidate);
    if (typed_length > LONGEST_WORD || length > LONGEST_WORD)
        return;
    size_t distance = edit_distance(suggestion->typed, typed_length, candidate, length);
    if (distance > MAX(MAX(typed_length, length) / 3, 1) || (suggestion->best[0] && distance >= suggestion->distance))
        return;
    memcpy(suggestion->best, candidate, length + 1);
    suggestion->distance = distance;
}

const char *suggestion_phrase(Suggestion *suggestion) {
    if (!suggestion->best[0])
        return "";
    text_format(suggestion->phrase, sizeof(suggestion->phrase), "; did you mean '%s'?", suggestion->best);
    return suggestion->phrase;
}
