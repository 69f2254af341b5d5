#include "common/events/event-list.h"

#include <ctype.h>

#include "common/base/text.h"
#include "common/events/event-spelling.h"

#define SEPARATORS ", \t"
#define GROUP_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

/* A comma between the slashes of pmu/a=1,b=2/ does not end the spelling. */
static int take_spelling(Arena *arena, const char **cursor, StringList *spellings, Error *error) {
    const char *start = *cursor, *at = start;
    bool in_terms = false, has_length = spelling_is_breakpoint(start);
    for (; *at && (in_terms || !strchr(SEPARATORS "{}", *at)); at++)
        in_terms ^= *at == '/' && !(has_length && isdigit((unsigned char)at[1]));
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
    char for_members[sizeof(COUNTING_MODIFIERS)] = "";
    size_t count = 0;
    bool is_weak = false;
    if (**cursor != ':')
        return 0;
    for ((*cursor)++; **cursor && !strchr(SEPARATORS, **cursor); (*cursor)++) {
        char letter = **cursor;
        if (!strchr(PERF_MODIFIERS, letter))
            return error_set(error, EINVAL, "unknown group modifier '%c': the letters are " PERF_MODIFIERS, letter);
        group->pinned |= letter == 'D';
        group->exclusive |= letter == 'e';
        is_weak |= letter == 'W';
        if (strchr(COUNTING_MODIFIERS, letter) && !strchr(for_members, letter))
            for_members[count++] = letter;
    }
    group->braced = !is_weak;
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

/* After EVENT:MASK or event:mask:c=1, :e is libpfm4's edge detection. */
static bool looks_like_libpfm(const char *name) {
    return strchr(name, ':') && (isupper((unsigned char)name[0]) || strchr(name, '='));
}

/* cycles:D is a pinned group of one, and {cycles:D,instructions} a pinned group of two. */
static void take_flags_of_members(EventListItem *item) {
    LIST_EACH(text, item->spellings) {
        Spelling spelling;
        Error unused; /* Resolving it will tell. */
        if (spelling_parse(text, PERF_MODIFIERS, &spelling, &unused) < 0)
            continue;
        item->pinned |= spelling.pinned;
        item->exclusive |= spelling.exclusive && !looks_like_libpfm(spelling.head);
    }
    item->braced |= item->pinned || item->exclusive;
}

/* A weak group may be split, and so is no more than its events. */
static int append_item(Arena *arena, EventListItem item, EventList *list, Error *error) {
    take_flags_of_members(&item);
    if (item.braced)
        return LIST_APPEND(arena, *list, item) ? 0 : error_no_memory(error);
    for (size_t i = 0; i < item.spellings.count; i++) {
        EventListItem lone = {.origin = item.origin};
        if (!LIST_APPEND(arena, lone.spellings, item.spellings.items[i]) || !LIST_APPEND(arena, *list, lone))
            return error_no_memory(error);
    }
    return 0;
}

int event_list_parse(Arena *arena, const char *text, const char *origin, EventList *list, Error *error) {
    for (text += strspn(text, SEPARATORS); *text; text += strspn(text, SEPARATORS)) {
        /* perf only prints a group's name. */
        size_t name_length = strspn(text, GROUP_NAME_CHARACTERS);
        EventListItem item = {.braced = text[name_length] == '{', .origin = origin};
        if (item.braced)
            text += name_length;
        int r =
            item.braced ? take_group(arena, &text, &item, error) : take_spelling(arena, &text, &item.spellings, error);
        if (r >= 0)
            r = append_item(arena, item, list, error);
        if (r < 0)
            return r;
    }
    return 0;
}

int ini_event_list(const IniValue *value, void *field) {
    EventList *list = field;
    if (!value->appends)
        *list = (EventList){0};
    return event_list_parse(value->arena, value->text, value->origin, list, value->error);
}
