#include "common/events/event-list.h"

#include "common/base/text.h"

#define SEPARATORS ", \t"

/* A comma between the slashes of pmu/a=1,b=2/ does not end the spelling. */
static int take_spelling(Arena *arena, const char **cursor, StringList *spellings, Error *error) {
    const char *start = *cursor, *at = start;
    bool in_terms = false;
    for (; *at && (in_terms || !strchr(SEPARATORS "{}", *at)); at++)
        in_terms ^= *at == '/';
    if (in_terms)
        return error_set(error, EINVAL, "'%.80s' has no closing /", start);
    if (at == start)
        return error_set(error, EINVAL, "unexpected '%c' in the event list; groups do not nest", *at);

    const char *spelling = arena_strndup(arena, start, (size_t)(at - start));
    if (!spelling || !LIST_APPEND(arena, *spellings, spelling))
        return error_no_memory(error);
    *cursor = at;
    return 0;
}

static int take_group_modifiers(Arena *arena, const char **cursor, EventListItem *group, Error *error) {
    char for_members[8] = "";
    size_t count = 0;
    if (**cursor != ':')
        return 0;
    for ((*cursor)++; **cursor && !strchr(SEPARATORS, **cursor); (*cursor)++) {
        char letter = **cursor;
        if (!strchr("ukhGHDe", letter))
            return error_set(error, EINVAL, "unknown group modifier '%c': there are u, k, G, H, D and e", letter);
        group->pinned |= letter == 'D';
        group->exclusive |= letter == 'e';
        if (!strchr("De", letter) && !strchr(for_members, letter))
            for_members[count++] = letter;
    }
    for (size_t i = 0; count > 0 && i < group->spellings.count; i++) {
        group->spellings.items[i] = arena_printf(arena, "%s:%s", group->spellings.items[i], for_members);
        if (!group->spellings.items[i])
            return error_no_memory(error);
    }
    return 0;
}

static int take_group(Arena *arena, const char **cursor, EventListItem *group, Error *error) {
    (*cursor)++;
    for (*cursor += strspn(*cursor, SEPARATORS); **cursor != '}'; *cursor += strspn(*cursor, SEPARATORS)) {
        if (!**cursor)
            return error_set(error, EINVAL, "a group has no closing }");
        int r = take_spelling(arena, cursor, &group->spellings, error);
        if (r < 0)
            return r;
    }
    (*cursor)++;
    if (group->spellings.count == 0)
        return error_set(error, EINVAL, "the group {} is empty");
    return take_group_modifiers(arena, cursor, group, error);
}

int event_list_parse(Arena *arena, const char *text, const char *origin, EventList *list, Error *error) {
    for (text += strspn(text, SEPARATORS); *text; text += strspn(text, SEPARATORS)) {
        EventListItem item = {.braced = *text == '{', .origin = origin};
        int r =
            item.braced ? take_group(arena, &text, &item, error) : take_spelling(arena, &text, &item.spellings, error);
        if (r < 0)
            return r;
        if (!LIST_APPEND(arena, *list, item))
            return error_no_memory(error);
    }
    return 0;
}

int ini_event_list(const IniValue *value, void *field) {
    EventList *list = field;
    if (!value->appends)
        *list = (EventList){0};
    return event_list_parse(value->arena, value->text, value->origin, list, value->error);
}
