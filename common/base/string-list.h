#pragma once

#include "common/base/arena.h"

typedef LIST(const char *) StringList;

bool string_list_contains(const StringList *list, const char *text);
/* Appends the words of `text`, which commas or white space separate. Returns 0 or -ENOMEM. */
int string_list_split(Arena *arena, StringList *list, const char *text);
void string_list_sort(StringList *list);
