#include "common/linux/directory.h"

#include <errno.h>

#include "common/linux/os.h"

typedef struct Listing {
    Arena *arena;
    StringList *names;
} Listing;

static int note_name(const OsEntry *entry, void *userdata) {
    const Listing *listing = userdata;
    const char *name = arena_strdup(listing->arena, entry->name);
    return name && LIST_APPEND(listing->arena, *listing->names, name) ? 0 : -ENOMEM;
}

int directory_names(Arena *arena, const char *path, StringList *names) {
    int r = os_list_directory(path, note_name, &(Listing){arena, names});
    string_list_sort(names);
    return r == -ENOENT ? 0 : r;
}
