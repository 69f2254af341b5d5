#include "common/linux/file.h"

#include <dirent.h>

#include "common/base/quantity.h"
#include "common/base/text.h"

DEFINE_CLEANUP(DIR *, closedir);

int file_read(const Access *access, const char *path, Buffer *contents, Error *error) {
    CLEANUP(close) int fd = access->open_file(path);
    if (fd < 0)
        return error_set(error, fd, "cannot open %s: %m", path);

    for (size_t total = 0; total <= FILE_MAX_BYTES;) {
        char piece[4096];
        ssize_t length = read(fd, piece, sizeof(piece));
        if (length < 0)
            return error_set(error, errno, "cannot read %s: %m", path);
        if (length == 0)
            return contents->failed ? error_no_memory(error) : 0;
        buffer_append(contents, piece, (size_t)length);
        total += (size_t)length;
    }
    return error_set(error, EFBIG, "%s is larger than the limit of %s", path, format_size(FILE_MAX_BYTES).text);
}

static int compare_bytewise(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

int file_list_drop_ins(const Access *access, Arena *arena, const char *directory, StringList *paths, Error *error) {
    CLEANUP(close) int fd = access->open_file(directory);
    if (fd == -ENOENT || fd == -ENOTDIR)
        return 0;
    CLEANUP(closedir) DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing)
        return error_set(error, fd < 0 ? fd : errno, "cannot list %s: %m", directory);
    take_fd(&fd);

    size_t first = paths->count;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (entry->d_name[0] == '.' || !text_ends_with(entry->d_name, ".conf"))
            continue;
        if (paths->count - first == FILE_MAX_DROP_INS)
            return error_set(error, E2BIG, "%s has more than the limit of %d files", directory, FILE_MAX_DROP_INS);
        const char *path = arena_printf(arena, "%s/%s", directory, entry->d_name);
        if (!path || !LIST_APPEND(arena, *paths, path))
            return error_no_memory(error);
    }
    if (paths->count > first)
        qsort(paths->items + first, paths->count - first, sizeof(*paths->items), compare_bytewise);
    return 0;
}
