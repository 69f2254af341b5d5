#include "common/base/string-list.h"

#include <errno.h>
#include <string.h>

bool string_list_contains(const StringList *list, const char *text) {
    LIST_EACH(item, *list)
        if (strcmp(item, text) == 0)
            return true;
    return false;
}

int string_list_split(Arena *arena, StringList *list, const char *text) {
    static const char separators[] = ", \t";
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        size_t length = strcspn(text, separators);
        const char *word = arena_strndup(arena, text, length);
        if (!word || !LIST_APPEND(arena, *list, word))
            return -ENOMEM;
        text += length;
    }
    return 0;
}

static int compare_strings(const void *a, const void *b) {
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

void string_list_sort(StringList *list) {
    if (list->count > 1)
        qsort(list->items, list->count, sizeof(*list->items), compare_strings);
}
