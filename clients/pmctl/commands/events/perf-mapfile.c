/* An Arm ID is a MIDR, which perf compares without its variant and revision. An x86 ID is a regular expression, and the
 * first line that matches wins. The second kind is turned into globs by trying each model and stepping. */

#include "clients/pmctl/commands/events/perf-mapfile.h"

#include <inttypes.h>
#include <regex.h>

#include "common/base/quantity.h"
#include "common/base/text.h"
#include "common/linux/file.h"

enum {
    MODELS = 256,
    STEPPINGS = 16,
    ALL_STEPPINGS = (1 << STEPPINGS) - 1,
    MAX_ID = 128,
};

typedef struct MapLine {
    const char *id;
    const char *version;
    const char *directory;
    size_t number;
} MapLine;

typedef LIST(MapLine) MapLines;

static int read_lines(Arena *arena, const char *path, MapLines *lines, Error *error) {
    CLEANUP(buffer_done) Buffer contents = {0};
    int r = file_read(&access_direct, path, &contents, error);
    if (r < 0)
        return r;
    char *rest = arena_strdup(arena, buffer_text(&contents));
    if (!rest)
        return error_no_memory(error);
    /* The first line has the headings, or on Arm a comment. */
    for (size_t number = 1; rest; number++) {
        char *fields = strsep(&rest, "\n");
        MapLine line = {.number = number};
        line.id = strsep(&fields, ",");
        line.version = strsep(&fields, ",");
        line.directory = strsep(&fields, ",\r");
        if (line.id[0] != '#' && line.directory && !LIST_APPEND(arena, *lines, line))
            return error_no_memory(error);
    }
    return 0;
}

/* The length of VENDOR-FAMILY- at the start of an x86 ID, or 0. */
static int family_length(const char *id) {
    int length = 0;
    sscanf(id, "%*[A-Za-z]-%*[0-9]-%n", &length); /* NOLINT(cert-err33-c): `length` tells. */
    return length;
}

/* Sets the bit of each stepping that the line matches, for each model. */
static int match_models(const char *path, const MapLine *line, uint16_t steppings[MODELS], Error *error) {
    char pattern[MAX_ID + 32];
    regex_t regex;
    /* A line may leave out the stepping. No real one repeats a group, which would take regcomp() long. */
    if (strlen(line->id) > MAX_ID || strchr(line->id, '{') ||
        !text_format(pattern, sizeof(pattern), "^(%s)(-[0-9A-F])?$", line->id) ||
        regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return error_set(error, EINVAL, "%s:%zu: '%.80s' is not a pattern for CPUs", path, line->number, line->id);
    for (unsigned model = 0; model < MODELS; model++) {
        steppings[model] = 0;
        for (unsigned stepping = 0; stepping < STEPPINGS; stepping++) {
            char id[MAX_ID + 8];
            text_format(id, sizeof(id), "%.*s%X-%X", family_length(line->id), line->id, model, stepping);
            if (regexec(&regex, id, 0, NULL, 0) == 0)
                steppings[model] |= (uint16_t)(1U << stepping);
        }
    }
    regfree(&regex);
    return 0;
}

static void start_glob(Buffer *globs) {
    buffer_puts(globs, globs->length > 0 ? ", " : "");
}

static bool has_sixteen_models(const uint16_t *steppings) {
    for (unsigned model = 0; model < 16; model++)
        if (steppings[model] != ALL_STEPPINGS)
            return false;
    return true;
}

static void write_x86_globs(Buffer *globs, const char *id, const uint16_t steppings[MODELS]) {
    for (unsigned model = 0; model < MODELS; model++) {
        if (steppings[model] == 0)
            continue;
        start_glob(globs);
        if (model % 16 == 0 && has_sixteen_models(steppings + model)) {
            buffer_printf(globs, "%.*s%X?", family_length(id), id, model / 16);
            model += 15;
            continue;
        }
        buffer_printf(globs, "%.*s%02X", family_length(id), id, model);
        if (steppings[model] == ALL_STEPPINGS)
            continue;
        buffer_puts(globs, "-[");
        for (unsigned stepping = 0; stepping < STEPPINGS; stepping++)
            if (steppings[model] >> stepping & 1)
                buffer_printf(globs, "%X", stepping);
        buffer_puts(globs, "]");
    }
}

static int add_x86_globs(Buffer *globs, const char *path, const MapLines *lines, const MapLine *line, Error *error) {
    uint16_t steppings[MODELS], taken[MODELS];
    int r = match_models(path, line, steppings, error);
    for (const MapLine *earlier = lines->items; r >= 0 && earlier < line; earlier++) {
        if (strncmp(earlier->id, line->id, (size_t)family_length(line->id)) != 0)
            continue;
        r = match_models(path, earlier, taken, error);
        for (unsigned model = 0; r >= 0 && model < MODELS; model++)
            steppings[model] &= (uint16_t)~taken[model];
    }
    if (r >= 0)
        write_x86_globs(globs, line->id, steppings);
    return r;
}

static int add_globs(Buffer *globs, const char *path, const MapLines *lines, const MapLine *line, Error *error) {
    uint64_t midr;
    if (family_length(line->id) > 0)
        return add_x86_globs(globs, path, lines, line, error);
    if (parse_u64(line->id, &midr) < 0 || midr > UINT32_MAX)
        return error_set(error, EINVAL, "%s:%zu: '%.80s' is neither an x86 ID nor an Arm one", path, line->number,
                         line->id);
    start_glob(globs);
    buffer_printf(globs, "0x%02" PRIx64 "?%04" PRIx64 "?", midr >> 24, midr >> 4 & 0xffff);
    return 0;
}

int perf_mapfile_read(Arena *arena, const char *path, const char *directory, const char **ret_models,
                      const char **ret_version, Error *error) {
    CLEANUP(buffer_done) Buffer globs = {0};
    MapLines lines = {0};
    const char *version = NULL, *models = NULL;
    int r = read_lines(arena, path, &lines, error);
    for (size_t i = 0; r >= 0 && i < lines.count; i++) {
        if (!text_equal(lines.items[i].directory, directory))
            continue;
        version = lines.items[i].version;
        r = add_globs(&globs, path, &lines, &lines.items[i], error);
    }
    if (r < 0)
        return r;
    if (globs.failed || (globs.length > 0 && !(models = arena_strdup(arena, globs.data))))
        return error_no_memory(error);
    *ret_models = models;
    *ret_version = version;
    return 0;
}
