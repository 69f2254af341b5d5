#include "clients/pmctl/commands/hotspots/naming.h"

#include <errno.h>
#include <inttypes.h>
#include <search.h>

#include "clients/pmctl/commands/hotspots/tally.h"
#include "clients/pmctl/symbols/elf-symbols.h"
#include "clients/pmctl/symbols/jit-map.h"
#include "clients/pmctl/symbols/kernel-symbols.h"
#include "clients/pmctl/symbols/sandbox.h"
#include "common/base/message.h"
#include "common/base/text.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define UNKNOWN_FUNCTION "(unknown)"

static const uint64_t ELF_MAX_BYTES = UINT64_C(16) << 30;
static const uint64_t JIT_MAP_MAX_BYTES = UINT64_C(1) << 30;
static const uint64_t TIME_FOR_ONE_FILE_NS = 5 * NS_PER_SECOND;
static const uint64_t TIME_FOR_ALL_FILES_NS = 30 * NS_PER_SECOND;
/* Missing names are explained when they hide this share of the events. */
static const double NOTEWORTHY_SHARE = 0.01;

enum {
    MAX_NOTES = 8
};

typedef struct Naming {
    CodeFiles *files;
    Arena *arena;
    StringList *notes;
    uint64_t deadline_ns;
    double total_weight;
} Naming;

/* The work on one file. */
typedef struct FileLookup {
    CodeFile *file;
    Location **locations; /* In order of offset, as is the next. */
    uint64_t *offsets;
    size_t count;
    Lookup lookup;
} FileLookup;

static void file_lookup_done_cleanup(FileLookup *work) {
    lookup_done(&work->lookup);
    free(work->locations);
    free(work->offsets);
}

static void collect_location(const void *node, VISIT visit, void *userdata) {
    FileLookup *work = userdata;
    if (visit != postorder && visit != leaf)
        return;
    Location *location = *(Location *const *)node;
    work->locations[work->count] = location;
    work->offsets[work->count++] = location->place.offset;
}

static int file_lookup_init(FileLookup *work, CodeFile *file) {
    work->file = file;
    work->locations = calloc(file->location_count, sizeof(*work->locations));
    work->offsets = calloc(file->location_count, sizeof(*work->offsets));
    if (!work->locations || !work->offsets)
        return -ENOMEM;
    twalk_r(file->locations, collect_location, work);
    return lookup_init(&work->lookup, work->offsets, work->count);
}

static int parse_program(const void *bytes, size_t size, void *userdata) {
    return elf_find_functions(bytes, size, &((FileLookup *)userdata)->lookup);
}

static int parse_debug_file(const void *bytes, size_t size, void *userdata) {
    return elf_find_debug_functions(bytes, size, &((FileLookup *)userdata)->lookup);
}

static int parse_jit_map(const void *bytes, size_t size, void *userdata) {
    const FileLookup *work = userdata;
    size_t settled_size = (size_t)work->file->opened.st_size;
    /* A map that has shrunk was written anew. */
    return jit_map_find_functions(bytes, size, settled_size <= size ? settled_size : 0, &work->lookup);
}

static int run_parser(const Naming *naming, FileLookup *work, int fd, FileParser parse) {
    uint64_t now_ns = record_clock_ns(), left_ns = naming->deadline_ns > now_ns ? naming->deadline_ns - now_ns : 0;
    SandboxLimits limits = {.file_bytes = parse == parse_jit_map ? JIT_MAP_MAX_BYTES : ELF_MAX_BYTES,
                            .time_ns = MIN(left_ns, TIME_FOR_ONE_FILE_NS)};
    int r = sandbox_parse(fd, limits, parse, work);
    lookup_seal(&work->lookup);
    return r;
}

/* In the places where gdb looks, in the process's root and then in ours. */
static void try_debug_files(const Naming *naming, FileLookup *work) {
    const DebugIdentity *identity = &work->lookup.shared->identity;
    const char *path = work->file->path, *slash = strrchr(path, '/');
    int folder_length = slash ? (int)(slash - path) : 0;
    char candidates[4][PATH_MAX];
    size_t count = 0;
    if (identity->build_id[0])
        count += text_format(candidates[count], PATH_MAX, DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug",
                             identity->build_id, identity->build_id + 2);
    if (identity->link[0]) {
        count += text_format(candidates[count], PATH_MAX, "%.*s/%s", folder_length, path, identity->link);
        count += text_format(candidates[count], PATH_MAX, "%.*s/.debug/%s", folder_length, path, identity->link);
        count +=
            text_format(candidates[count], PATH_MAX, DEBUG_DIRECTORY "%.*s/%s", folder_length, path, identity->link);
    }

    int roots[] = {work->file->root_fd, naming->files->own_root_fd};
    for (size_t root = roots[0] == roots[1] ? 1 : 0; root < ELEMENTS(roots); root++) {
        for (size_t i = 0; i < count; i++) {
            CLEANUP(close) int fd = open_in_root(roots[root], candidates[i], true);
            if (fd >= 0)
                run_parser(naming, work, fd, parse_debug_file);
            if (lookup_is_complete(&work->lookup))
                return;
        }
    }
}

static int look_up_program(const Naming *naming, FileLookup *work) {
    const CodeFile *file = work->file;
    if (file->fd < 0)
        return file->open_error;
    int r = run_parser(naming, work, file->fd, parse_program);
    if (!code_file_is_unchanged(file))
        return -ETXTBSY;
    if (r >= 0 && !lookup_is_complete(&work->lookup))
        try_debug_files(naming, work);
    return r;
}

static int look_up_generated(const Naming *naming, FileLookup *work) {
    CodeFile *file = work->file;
    if (file->fd < 0) {
        code_file_open_jit_map(naming->files, file);
        /* It was written after the samples began. */
        file->opened.st_size = 0;
    }
    return file->fd < 0 ? file->open_error : run_parser(naming, work, file->fd, parse_jit_map);
}

static int look_up_kernel(FileLookup *work) {
    CLEANUP(fclose) FILE *symbols = fopen("/proc/kallsyms", "re");
    return symbols ? kernel_find_functions(symbols, &work->lookup) : -errno;
}

static int look_up(const Naming *naming, FileLookup *work) {
    switch (work->file->kind) {
    case CODE_PROGRAM:
    case CODE_VDSO:
        return look_up_program(naming, work);
    case CODE_GENERATED:
        return look_up_generated(naming, work);
    case CODE_KERNEL:
        return look_up_kernel(work);
    default:
        return 0;
    }
}

/* An address of the kernel or of a JIT is of no use later, and would give away the layout of memory. */
static Message describe_place(const FileLookup *work, size_t index) {
    const CodeFile *file = work->file;
    const Answer *answer = &work->lookup.shared->answers[index];
    const char *build_id = work->lookup.shared->identity.build_id;
    if (file->kind != CODE_PROGRAM && file->kind != CODE_VDSO)
        return message_printf(UNKNOWN_FUNCTION);
    if (!answer->has_address)
        return message_printf("(offset 0x%" PRIx64 ")", work->offsets[index]);
    return message_printf("%s+0x%" PRIx64, build_id[0] ? build_id : basename(file->path), answer->function_start);
}

/* Neighbours mostly have the same texts, and then share them. */
static const char *keep_text(Arena *arena, const char *text, const char *neighbours) {
    return neighbours && text_equal(text, neighbours) ? neighbours
                                                      : arena_strndup(arena, text, strnlen(text, PATH_MAX));
}

static int keep_answers(const Naming *naming, const FileLookup *work) {
    const Location *previous = &(Location){0};
    for (size_t i = 0; i < work->count; i++) {
        const Answer *answer = &work->lookup.shared->answers[i];
        const char *name = lookup_text(&work->lookup, answer->name), *object = work->file->path;
        if (work->file->kind == CODE_GENERATED)
            object = "[jit]";
        else if (work->file->kind == CODE_KERNEL)
            object = lookup_text(&work->lookup, answer->module) ?: object;

        Location *location = work->locations[i];
        location->is_named = name != NULL;
        location->function = keep_text(naming->arena, name ?: describe_place(work, i).text, previous->function);
        location->object = keep_text(naming->arena, object, previous->object);
        if (!location->function || !location->object)
            return -ENOMEM;
        previous = location;
    }
    return 0;
}

static const char *describe_failure(int r) {
    switch (r) {
    case -ENOENT:
        return "it was deleted or replaced, and its process had ended, before it could be opened";
    case -EACCES:
        return "permission denied; run as root";
    case -EPERM:
        return "it could not be opened or be parsed in a sandbox; run as root, with seccomp allowed";
    case -ETXTBSY:
        return "it was overwritten meanwhile";
    case -EMFILE:
        return "too many files were in use; sample one cgroup, or for a shorter time";
    case -ENOEXEC:
        return "it is empty, or no ELF file";
    case -EFBIG:
        return "it is larger than the limit";
    case -ETIME:
        return "parsing it took longer than the limit";
    case -ENOMEM:
        return "parsing it took more memory than the limit";
    case -EFAULT:
        return "its parser crashed, so it is damaged or was cut short meanwhile";
    default:
        return strerror(-r);
    }
}

/* Empty when there is nothing to say. */
static Message explain_missing_names(const CodeFile *file, int r) {
    if (file->kind == CODE_KERNEL && r < 0)
        return message_printf("The kernel's functions have no names: /proc/kallsyms hides them. That takes CAP_SYSLOG, "
                              "and kernel.kptr_restrict below 2.");
    if (file->kind == CODE_GENERATED && r == -ENOENT)
        return message_printf("Generated code has no names: its process has written no %s. Start Node with "
                              "--perf-basic-prof or .NET with DOTNET_PerfMapEnabled=1; for Java, run 'jcmd PID "
                              "Compiler.perfmap' first.",
                              file->path);
    if (file->kind == CODE_GENERATED && r == -ESTALE)
        return message_printf("Generated code has no names: %s is older than its process, or another user's.",
                              file->path);
    if (r < 0)
        return message_printf("No names from %s: %s.", file->path, describe_failure(r));
    if (file->kind == CODE_PROGRAM)
        return message_printf("%s lacks symbols, so its code is shown by build id and address. Install its debug file.",
                              file->path);
    return (Message){0};
}

static bool is_mostly_unnamed(const FileLookup *work) {
    size_t unnamed = 0;
    for (size_t i = 0; i < work->count; i++)
        unnamed += !work->locations[i]->is_named;
    return 2 * unnamed >= work->count;
}

static int name_file(const Naming *naming, CodeFile *file) {
    CLEANUP(file_lookup_done) FileLookup work = {0};
    if (file_lookup_init(&work, file) < 0)
        return -ENOMEM;
    int r = look_up(naming, &work);
    if (r < 0)
        lookup_forget(&work.lookup);
    if (keep_answers(naming, &work) < 0)
        return -ENOMEM;

    bool matters = file->kind == CODE_KERNEL || file->weight >= NOTEWORTHY_SHARE * naming->total_weight;
    if (!matters || !is_mostly_unnamed(&work) || naming->notes->count >= MAX_NOTES)
        return 0;
    Message why = explain_missing_names(file, r);
    if (!why.text[0] || string_list_contains(naming->notes, why.text))
        return 0;
    const char *note = arena_strdup(naming->arena, why.text);
    return note && LIST_APPEND(naming->arena, *naming->notes, note) ? 0 : -ENOMEM;
}

static int compare_heaviest_first(const void *a, const void *b) {
    double left = (*(CodeFile *const *)a)->weight, right = (*(CodeFile *const *)b)->weight;
    return (left < right) - (left > right);
}

int name_locations(CodeFiles *files, Arena *arena, StringList *notes) {
    Naming naming = {files, arena, notes, .deadline_ns = record_clock_ns() + TIME_FOR_ALL_FILES_NS};
    LIST_EACH(file, files->all)
        naming.total_weight += file->weight;
    /* If time runs out, it does so for the least important. */
    qsort(files->all.items, files->all.count, sizeof(*files->all.items), compare_heaviest_first);
    LIST_EACH(file, files->all)
        if (file->location_count > 0 && name_file(&naming, file) < 0)
            return -ENOMEM;
    return 0;
}
