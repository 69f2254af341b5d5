#include "clients/pmctl/commands/events/perf-directory.h"

#include <limits.h>

#include "clients/pmctl/commands/events/perf-mapfile.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/linux/directory.h"

#define MAPFILE "mapfile.csv"

enum {
    /* arm64/arm/neoverse-n1 is the deepest. */
    MAX_LEVELS_BELOW_MAPFILE = 2
};

static int read_file(Arena *arena, const char *path, const VendorEvents *standard, VendorEvents *events, Error *error) {
    CLEANUP(fclose) FILE *file = fopen(path, "re");
    if (!file)
        return error_set(error, errno, "cannot open %s: %m", path);
    char start[4] = "";
    if (fread(start, 1, 3, file) != 3 || !text_equal(start, "\xef\xbb\xbf"))
        rewind(file);

    json_error_t failure;
    json_t *document = json_loadf(file, 0, &failure);
    if (!document && ferror(file))
        return error_set(error, errno, "cannot read %s: %m", path);
    if (!document)
        return error_set(error, EINVAL, "%s:%d: %s", path, failure.line, failure.text);
    int r = perf_json_events(arena, document, standard, events, error);
    json_decref(document);
    return r < 0 ? error_context(error, r, "%s", path) : 0;
}

static int read_files(Arena *arena, const char *directory, const VendorEvents *standard, VendorEvents *events,
                      Error *error) {
    StringList names = {0};
    int r = directory_names(arena, directory, &names);
    if (r < 0)
        return error_set(error, r, "cannot list %s: %m", directory);
    for (size_t i = 0; r >= 0 && i < names.count; i++) {
        const char *name = names.items[i];
        /* This one describes groups of metrics. */
        if (name[0] == '.' || !text_ends_with(name, ".json") || text_ends_with(name, "metricgroups.json"))
            continue;
        const char *path = arena_printf(arena, "%s/%s", directory, name);
        r = path ? read_file(arena, path, standard, events, error) : error_no_memory(error);
    }
    return r;
}

/* The length of the part of `path` that is the directory with mapfile.csv, or 0. */
static int find_architecture(const char *path) {
    const char *end = path + strlen(path);
    for (int level = 0; level < MAX_LEVELS_BELOW_MAPFILE && (end = memrchr(path, '/', (size_t)(end - path))); level++) {
        char mapfile[PATH_MAX + sizeof(MAPFILE)];
        text_format(mapfile, sizeof(mapfile), "%.*s/" MAPFILE, (int)(end - path), path);
        if (access(mapfile, F_OK) == 0)
            return (int)(end - path);
    }
    return 0;
}

int perf_directory_read(Arena *arena, const char *path, PerfDirectory *ret, Error *error) {
    CLEANUP(free) char *whole = realpath(path, NULL);
    if (!whole)
        return error_set(error, errno, "cannot open %s: %m", path);

    int root_length = find_architecture(whole), r = 0;
    const char *root = arena_strndup(arena, whole, (size_t)root_length);
    const char *mapfile = arena_printf(arena, "%s/" MAPFILE, root ? root : "");
    PerfDirectory directory = {.name =
                                   arena_strdup(arena, root_length > 0 ? whole + root_length + 1 : basename(whole))};
    if (!root || !mapfile || !directory.name)
        return error_no_memory(error);

    VendorEvents standard = {0};
    if (root_length > 0)
        r = perf_mapfile_read(arena, mapfile, directory.name, &directory.models, &directory.version, error);
    if (r >= 0 && root_length > 0)
        r = read_files(arena, root, NULL, &standard, error);
    if (r >= 0)
        r = read_files(arena, path, &standard, &directory.events, error);
    if (r < 0)
        return r;
    *ret = directory;
    return 0;
}
