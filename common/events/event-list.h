#pragma once

#include "common/base/string-list.h"
#include "common/events/ini-file.h"

/* One element of a list in `perf stat` syntax: a lone event, or a {group}. */
typedef struct EventListItem {
    StringList spellings;
    bool braced;        /* Its events count at the same time. Otherwise it has one. */
    bool pinned;        /* {a,b}:D */
    bool exclusive;     /* {a,b}:e */
    const char *origin; /* Where it was written, for messages. */
} EventListItem;

typedef LIST(EventListItem) EventList;

/* Appends to `list`. A group's other modifiers, as in {a,b}:u, go onto each of its spellings. */
int event_list_parse(Arena *arena, const char *text, const char *origin, EventList *list, Error *error);

/* An IniKey parser for an EventList. */
int ini_event_list(const IniValue *value, void *field);
