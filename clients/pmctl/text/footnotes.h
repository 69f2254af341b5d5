#pragma once

/* Many rows share one long reason, so reasons are numbered and printed once, at the end. */

#include "common/base/string-list.h"

enum {
    FOOTNOTE_MARK_SIZE = 32
};

/* Writes " [N]" to `mark`, or "" when `text` is NULL. It keeps the pointer. Returns 0 or -ENOMEM. */
int footnote_mark(Arena *arena, StringList *footnotes, const char *text, char mark[static FOOTNOTE_MARK_SIZE]);
void footnotes_print(const StringList *footnotes);
