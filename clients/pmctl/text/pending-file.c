#include "clients/pmctl/text/pending-file.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>

#include "common/base/text.h"

static int write_all(int fd, const char *bytes, size_t size) {
    while (size > 0) {
        ssize_t written = write(fd, bytes, size);
        if (written < 0)
            return -errno;
        bytes += written;
        size -= (size_t)written;
    }
    return 0;
}

static int write_in_place(const char *path, const void *bytes, size_t size) {
    CLEANUP(close) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666);
    return fd < 0 ? -errno : write_all(fd, bytes, size);
}

/* `earlier` is the file that it will replace, or NULL. */
static int set_permissions(int fd, const struct stat *earlier) {
    mode_t mask = umask(0);
    umask(mask);
    if (earlier && fchown(fd, earlier->st_uid, earlier->st_gid) < 0)
        return errno == EINVAL ? -EPERM : -errno;
    return fchmod(fd, earlier ? earlier->st_mode & 0777 : 0666 & ~mask) < 0 ? -errno : 0;
}

static int write_and_rename(const char *path, const struct stat *earlier, const void *bytes, size_t size) {
    char copy[PATH_MAX], temporary[PATH_MAX];
    if (!text_format(copy, sizeof(copy), "%s", path) ||
        !text_format(temporary, sizeof(temporary), "%s/.pmctl-XXXXXX", dirname(copy)))
        return -ENAMETOOLONG;
    CLEANUP(close) int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return -errno;
    int r = set_permissions(fd, earlier);
    if (r >= 0)
        r = write_all(fd, bytes, size);
    if (r >= 0 && (fsync(fd) < 0 || rename(temporary, path) < 0))
        r = -errno;
    if (r < 0)
        unlink(temporary);
    return r;
}

/* Signals wait, so that none leaves the temporary file behind. */
static int replace(const char *path, const struct stat *earlier, const void *bytes, size_t size) {
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    int r = write_and_rename(path, earlier, bytes, size);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return r;
}

/* Such as /dev/stdout: it can lead to a regular file, but whoever holds that open would not see a new one. */
static bool names_a_descriptor(const char *path) {
    return text_after(path, "/dev/std") || text_after(path, "/dev/fd/") || text_after(path, "/proc/");
}

static int save(const char *path, const void *bytes, size_t size) {
    struct stat earlier;
    if (lstat(path, &earlier) < 0)
        return replace(path, NULL, bytes, size);

    /* A symbolic link stays, and the file behind it is replaced. */
    char target[PATH_MAX];
    if (names_a_descriptor(path) || !realpath(path, target) || stat(path, &earlier) < 0 || !S_ISREG(earlier.st_mode))
        return write_in_place(path, bytes, size);
    int r = replace(target, &earlier, bytes, size);
    /* The last two are what a file gives that is a mount point, as in a container. */
    bool is_irreplaceable = r == -EACCES || r == -EPERM || r == -EBUSY || r == -EROFS;
    return is_irreplaceable ? write_in_place(path, bytes, size) : r;
}

int file_check_writable(const char *path, Error *error) {
    struct stat status;
    char copy[PATH_MAX];
    text_format(copy, sizeof(copy), "%s", path);
    bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        return error_set(error, EISDIR, "cannot write %s: %m", path);
    if ((!exists && (errno != ENOENT || !path[0])) || eaccess(exists ? path : dirname(copy), W_OK) < 0)
        return error_set(error, errno, "cannot write %s: %m", path);
    return 0;
}

int file_save_whole(const char *path, const void *bytes, size_t size, Error *error) {
    int r = save(path, bytes, size);
    return r < 0 ? error_set(error, r, "cannot write %s: %m", path) : 0;
}

int pending_file_open(PendingFile *file, const char *path, Error *error) {
    int r = file_check_writable(path, error);
    if (r < 0)
        return r;
    file->path = path;
    file->stream = open_memstream(&file->bytes, &file->size);
    return file->stream ? 0 : error_no_memory(error);
}

int pending_file_save(PendingFile *file, Error *error) {
    if (fflush(file->stream) != 0 || ferror(file->stream))
        return error_no_memory(error);
    return file_save_whole(file->path, file->bytes, file->size, error);
}

void pending_file_done(PendingFile *file) {
    fclose_cleanup(&file->stream);
    free(file->bytes);
    *file = (PendingFile){0};
}
