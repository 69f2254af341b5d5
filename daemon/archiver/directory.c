#include "daemon/archiver/directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#include "common/archive/history-file.h"
#include "common/base/text.h"

#define JOURNAL_SUFFIX "-journal"

DEFINE_CLEANUP(DIR *, closedir);

static bool holds_only_history(const char *path) {
    CLEANUP(closedir) DIR *directory = opendir(path);
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        const char *name = entry->d_name;
        if (!text_equal(name, ".") && !text_equal(name, "..") && !text_equal(name, "lost+found") &&
            !text_after(name, HISTORY_FILE_NAME))
            return false;
    }
    return directory != NULL;
}

/* The directory's owner could have put a link to any file there. A failure shows when the file is opened. */
static bool give_away(int directory_fd, const char *name, uid_t user, gid_t group) {
    CLEANUP(close) int fd = openat(directory_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 ||
        !(S_ISDIR(status.st_mode) || (S_ISREG(status.st_mode) && status.st_nlink == 1)))
        return false;
    return fchownat(fd, "", user, group, AT_EMPTY_PATH) == 0;
}

int history_directory_open(const char *path, uid_t user, gid_t group, Error *error) {
    if (mkdir(path, 0750) < 0 && errno != EEXIST)
        return error_set(error, errno, "cannot make its directory: %m");
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_set(error, errno, "cannot open its directory: %m");
    if (geteuid() == 0 && holds_only_history(history_directory_path(fd, ".").text)) {
        give_away(fd, HISTORY_FILE_NAME, user, group);
        give_away(fd, HISTORY_FILE_NAME JOURNAL_SUFFIX, user, group);
        give_away(fd, ".", user, group);
    }
    return fd;
}

DirectoryPath history_directory_path(int directory_fd, const char *name) {
    DirectoryPath path;
    text_format(path.text, sizeof(path.text), "/proc/self/fd/%d/%s", directory_fd, name);
    return path;
}

/* The group may read it, as it may ask the socket. */
int history_directory_touch(int directory_fd, Error *error) {
    CLEANUP(close) int fd = openat(directory_fd, HISTORY_FILE_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0640);
    if (fd < 0)
        return errno == EEXIST ? 0 : error_set(error, errno, "%m");
    fchmod(fd, 0640);
    return 0;
}

int history_directory_set_aside(int directory_fd, int64_t now_ns, char name[NAME_MAX], Error *error) {
    struct tm parts;
    char journal[NAME_MAX + sizeof(JOURNAL_SUFFIX)];
    time_t now = (time_t)(now_ns / (int64_t)NS_PER_SECOND);
    for (struct stat earlier;; now++) {
        strftime(name, NAME_MAX, HISTORY_FILE_NAME ".damaged-%Y%m%dT%H%M%SZ", gmtime_r(&now, &parts));
        if (fstatat(directory_fd, name, &earlier, AT_SYMLINK_NOFOLLOW) < 0)
            break;
    }
    text_format(journal, sizeof(journal), "%s" JOURNAL_SUFFIX, name);
    /* The journal first, or after a kill in between it would be played back into the new file. */
    if ((renameat(directory_fd, HISTORY_FILE_NAME JOURNAL_SUFFIX, directory_fd, journal) < 0 && errno != ENOENT) ||
        renameat(directory_fd, HISTORY_FILE_NAME, directory_fd, name) < 0)
        return error_set(error, errno, "it is damaged, and cannot be set aside: %m");
    return 0;
}
