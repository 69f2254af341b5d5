/* A path proves nothing: by the time that it is opened, it may lead to a newer build, or to another container's file
 * of that name. So each candidate must have the mapping's inode, and must be older than the mapping. */

#include "clients/pmctl/commands/hotspots/code-files.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <search.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "clients/pmctl/commands/hotspots/proc.h"
#include "common/base/text.h"
#include "common/linux/os.h"

enum {
    MAX_OPEN_FILES = 2048,
    MAX_ROOTS = 1024,
    MAX_KNOWN_FILES = 32768,
};

/* A file's time is coarse, and a process's start is known to a tick. */
static const uint64_t TIME_SLACK_NS = 50 * NS_PER_MS;

static CodeFile *add_file(CodeFiles *files, CodeKind kind, const char *path) {
    CodeFile *file = ARENA_NEW(&files->arena, CodeFile);
    if (!file || !(path = arena_strdup(&files->arena, path)) || !LIST_APPEND(&files->arena, files->all, file))
        return NULL;
    *file = (CodeFile){.kind = kind, .path = path, .fd = -1, .root_fd = -1, .open_error = -ENOENT};
    return file;
}

int code_files_init(CodeFiles *files) {
    files->own_root_fd = code_files_root_of(files, 0);
    files->kernel = add_file(files, CODE_KERNEL, "[kernel]");
    files->guest = add_file(files, CODE_UNKNOWN, "[guest]");
    files->unknown = add_file(files, CODE_UNKNOWN, "[unknown]");
    return files->kernel && files->guest && files->unknown ? 0 : -ENOMEM;
}

static void leave_alone(UNUSED void *item) {
}

void code_files_done(CodeFiles *files) {
    LIST_EACH(file, files->all) {
        close_cleanup(&file->fd);
        tdestroy(file->locations, leave_alone);
    }
    LIST_EACH(root, files->roots)
        close(root.fd);
    tdestroy(files->mapped, leave_alone);
    arena_done(&files->arena);
    *files = (CodeFiles){0};
}

int code_files_root_of(CodeFiles *files, pid_t tid) {
    CLEANUP(close) int fd = open(tid > 0 ? proc_path(tid, "root").text : "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct statx status;
    if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &status) < 0)
        return -errno;
    LIST_EACH(root, files->roots)
        if (root.mount == status.stx_mnt_id && root.inode == status.stx_ino)
            return root.fd;
    if (files->roots.count == MAX_ROOTS)
        return -EMFILE;
    if (!LIST_APPEND(&files->arena, files->roots, (RootDirectory){fd, status.stx_mnt_id, status.stx_ino}))
        return -ENOMEM;
    return take_fd(&fd);
}

static int compare_files(const void *a, const void *b) {
    const CodeFile *left = a, *right = b;
    return memcmp(&left->identity, &right->identity, sizeof(left->identity)) ?: strcmp(left->path, right->path);
}

CodeFile *code_files_find(CodeFiles *files, FileIdentity identity, const char *path, uint64_t mapped_wall_ns) {
    static const char deleted[] = " (deleted)";
    char bare[PATH_MAX];
    size_t length = strlen(path) - (text_ends_with(path, deleted) ? strlen(deleted) : 0);
    text_format(bare, sizeof(bare), "%.*s", (int)length, path);

    CodeFile **found = tfind(&(CodeFile){.identity = identity, .path = bare}, &files->mapped, compare_files);
    if (found)
        return *found;
    if (files->all.count >= MAX_KNOWN_FILES)
        return files->unknown;
    CodeFile *file = add_file(files, identity.inode == 0 ? CODE_VDSO : CODE_PROGRAM, bare);
    if (!file)
        return NULL;
    file->identity = identity;
    file->in_use_since_ns = mapped_wall_ns;
    return tsearch(file, &files->mapped, compare_files) ? file : NULL;
}

/* Takes `path_fd`. Opening a device or a FIFO could act or block, so the kind of file is checked first. */
static int open_if_regular(int path_fd) {
    CLEANUP(close) int handle = path_fd;
    struct stat status;
    if (handle < 0 || fstat(handle, &status) < 0)
        return -errno;
    if (!S_ISREG(status.st_mode))
        return -ENOEXEC;
    char path[64];
    text_format(path, sizeof(path), "/proc/self/fd/%d", handle);
    /* Not blocking, as its owner may hold a lease on it. */
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

int open_in_root(int root_fd, const char *path, bool follow_links) {
    if (root_fd < 0)
        return -ENOENT;
    struct open_how how = {.flags = O_PATH | O_CLOEXEC | (follow_links ? 0 : O_NOFOLLOW),
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    return open_if_regular((int)syscall(__NR_openat2, root_fd, path, &how, sizeof(how)));
}

static uint64_t timestamp_ns(struct statx_timestamp time) {
    return (uint64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

/* `is_own_view` says that the candidate was reached through the process itself. */
static bool is_mapped_file(int fd, const CodeFile *file, bool is_own_view) {
    struct statx status;
    struct statfs filesystem;
    if (statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MTIME | STATX_BTIME, &status) < 0 ||
        fstatfs(fd, &filesystem) < 0)
        return false;
    uint64_t written_ns = timestamp_ns(status.stx_mtime), born_ns = timestamp_ns(status.stx_btime);
    uint64_t now_ns = os_wall_ns();
    /* A time in the future is a wrong clock's, not a write's. */
    if ((written_ns > file->in_use_since_ns && written_ns <= now_ns) ||
        (born_ns > file->in_use_since_ns && born_ns <= now_ns))
        return false;
    if (makedev(status.stx_dev_major, status.stx_dev_minor) == file->identity.device)
        return status.stx_ino == file->identity.inode;
    /* These two give stat() a device of their own, and overlayfs may put the layer into the inode's high bits. */
    uint32_t kind = (uint32_t)filesystem.f_type;
    bool renumbers = kind == OVERLAYFS_SUPER_MAGIC || kind == BTRFS_SUPER_MAGIC;
    return renumbers && is_own_view && (uint32_t)status.stx_ino == (uint32_t)file->identity.inode;
}

static void keep_open(CodeFiles *files, CodeFile *file, int *fd) {
    if (fstat(*fd, &file->opened) < 0)
        return;
    file->fd = take_fd(fd);
    files->open_count++;
}

/* Takes `candidate`, which is a descriptor or a negative errno. */
static void consider(CodeFiles *files, CodeFile *file, int candidate, bool is_own_view) {
    CLEANUP(close) int fd = candidate;
    if (fd == -EACCES || fd == -EPERM || fd == -EMFILE)
        file->open_error = fd;
    if (fd >= 0 && is_mapped_file(fd, file, is_own_view))
        keep_open(files, file, &fd);
}

static void open_program(CodeFiles *files, CodeFile *file, FileUse use) {
    char mapping[64];
    text_format(mapping, sizeof(mapping), "map_files/%" PRIx64 "-%" PRIx64, use.start, use.end);
    file->root_fd = use.root_fd;
    consider(files, file, open_if_regular(open(proc_path(use.tid, mapping).text, O_PATH | O_CLOEXEC)), true);
    if (file->fd < 0)
        consider(files, file, open_in_root(use.root_fd, file->path, true), true);
    /* A deleted program, for those who may not use map_files. */
    if (file->fd < 0)
        consider(files, file, open_if_regular(open(proc_path(use.tid, "exe").text, O_PATH | O_CLOEXEC)), true);
    if (file->fd < 0)
        consider(files, file, open_in_root(files->own_root_fd, file->path, true), false);

    /* Some JITs map their code from a file in memory. */
    char magic[SELFMAG];
    bool is_in_memory = text_after(file->path, "/memfd:") != NULL;
    if (is_in_memory && pread(file->fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) != 0)
        file->kind = CODE_GENERATED;
}

/* Every process of our word size has the same one, so ours serves. */
static void copy_own_vdso(CodeFiles *files, CodeFile *file, FileUse use) {
    uint64_t own_start = getauxval(AT_SYSINFO_EHDR);
    CLEANUP(close) int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    CLEANUP(close) int copy = memfd_create("vdso", MFD_CLOEXEC);
    char bytes[64 << 10];
    ssize_t length = pread(memory, bytes, MIN(use.end - use.start, sizeof(bytes)), (off_t)own_start);
    if (length > 0 && write(copy, bytes, (size_t)length) == length)
        keep_open(files, file, &copy);
}

bool code_files_have_room(const CodeFiles *files) {
    return files->open_count < MAX_OPEN_FILES / 2;
}

void code_file_open(CodeFiles *files, CodeFile *file, FileUse use) {
    if (file->fd >= 0)
        return;
    if (files->open_count >= MAX_OPEN_FILES)
        file->open_error = -EMFILE;
    else if (file->kind == CODE_PROGRAM)
        open_program(files, file, use);
    else if (file->kind == CODE_VDSO)
        copy_own_vdso(files, file, use);
}

CodeFile *code_files_add_generated(CodeFiles *files, pid_t tid, int root_fd) {
    ProcessOrigin origin;
    if (files->all.count >= MAX_KNOWN_FILES || proc_read_origin(tid, &origin) < 0)
        return files->unknown;
    char path[64];
    text_format(path, sizeof(path), "/tmp/perf-%d.map", origin.own_pid);
    CodeFile *file = add_file(files, CODE_GENERATED, path);
    if (!file)
        return NULL;
    file->root_fd = root_fd;
    file->user = origin.user;
    file->in_use_since_ns = origin.started_wall_ns;
    code_file_open_jit_map(files, file);
    return file;
}

/* Anyone can write to /tmp, and a map outlives its process: it must be this user's, and newer than this process. */
void code_file_open_jit_map(CodeFiles *files, CodeFile *file) {
    if (file->fd >= 0 || files->open_count >= MAX_OPEN_FILES)
        return;
    CLEANUP(close) int fd = open_in_root(file->root_fd, file->path, false);
    struct statx status;
    if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_UID | STATX_MTIME, &status) < 0)
        return;
    bool is_theirs = status.stx_uid == file->user || status.stx_uid == 0;
    if (is_theirs && timestamp_ns(status.stx_mtime) + TIME_SLACK_NS >= file->in_use_since_ns)
        keep_open(files, file, &fd);
    else
        file->open_error = -ESTALE;
}

bool code_file_is_unchanged(const CodeFile *file) {
    struct stat now;
    return fstat(file->fd, &now) == 0 && now.st_size == file->opened.st_size &&
           memcmp(&now.st_mtim, &file->opened.st_mtim, sizeof(now.st_mtim)) == 0;
}
