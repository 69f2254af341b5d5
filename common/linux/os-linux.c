#include "common/linux/os.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

#include "common/base/macros.h"

int os_perf_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd, unsigned long flags) {
    long fd = syscall(SYS_perf_event_open, attr, pid, cpu, group_fd, flags | PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : (int)fd;
}

ssize_t os_perf_read(int fd, void *buffer, size_t size) {
    ssize_t length = read(fd, buffer, size);
    return length < 0 ? -errno : length;
}

int os_perf_ioctl(int fd, unsigned long request) {
    return ioctl(fd, request, 0) < 0 ? -errno : 0;
}

int os_open_directory(const char *path, uint64_t *ret_inode) {
    struct stat status;
    CLEANUP(close) int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) < 0)
        return -errno;
    *ret_inode = status.st_ino;
    return take_fd(&fd);
}

void os_close(int fd) {
    close(fd);
}

ssize_t os_read_file(const char *path, char *buffer, size_t size) {
    CLEANUP(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;

    size_t length = 0;
    while (length < size - 1) {
        ssize_t got = read(fd, buffer + length, size - 1 - length);
        if (got < 0)
            return -errno;
        if (got == 0)
            break;
        length += (size_t)got;
    }
    while (length > 0 && buffer[length - 1] == '\n')
        length--;
    buffer[length] = '\0';
    return (ssize_t)length;
}

int os_list_directory(const char *path, int (*visit)(const OsEntry *entry, void *userdata), void *userdata) {
    CLEANUP(close) int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return -errno;

    /* Not opendir(), which allocates: cgroups are listed every second. */
    _Alignas(struct dirent64) char records[4096];
    for (;;) {
        ssize_t length = getdents64(fd, records, sizeof(records));
        if (length <= 0)
            return length < 0 ? -errno : 0;
        for (ssize_t offset = 0; offset < length;) {
            const struct dirent64 *record = (const void *)(records + offset);
            offset += record->d_reclen;
            if (strcmp(record->d_name, ".") == 0 || strcmp(record->d_name, "..") == 0)
                continue;
            int r = visit(&(OsEntry){record->d_name, record->d_ino, record->d_type == DT_DIR}, userdata);
            if (r < 0)
                return r;
        }
    }
}

static uint64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t os_now_ns(void) {
    return CLOCK_ORIGIN_NS + read_clock(CLOCK_BOOTTIME);
}

int64_t os_suspended_ns(void) {
    uint64_t since_boot_ns = read_clock(CLOCK_BOOTTIME);
    return (int64_t)(since_boot_ns - read_clock(CLOCK_MONOTONIC));
}

uint64_t os_wall_ns(void) {
    return read_clock(CLOCK_REALTIME);
}

void os_sleep_ns(uint64_t duration_ns) {
    struct timespec duration = {(time_t)(duration_ns / NS_PER_SECOND), (long)(duration_ns % NS_PER_SECOND)};
    nanosleep(&duration, NULL);
}
