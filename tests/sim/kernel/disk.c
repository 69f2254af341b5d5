/* SQLite writes with these, so they take the place of the C library's. */

#include "tests/sim/kernel/disk.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/syscall.h>

#include "common/base/macros.h"
#include "tests/sim/kernel/clock.h"

DiskTrouble disk_trouble;
DiskUse disk_use;

static bool is_last_operation(void) {
    disk_use.operations++;
    return disk_trouble.kill_in > 0 && --disk_trouble.kill_in == 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved. */
ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset) {
    if (is_last_operation()) {
        syscall(SYS_pwrite64, fd, bytes, size / 2, offset);
        raise(SIGKILL);
    }
    if (disk_trouble.error != 0) {
        errno = disk_trouble.error;
        return -1;
    }
    disk_use.written_bytes += size;
    return syscall(SYS_pwrite64, fd, bytes, size, offset);
}

/* What a killed process has written stays in the page cache, so no test needs the real one. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int fdatasync(UNUSED int fd) {
    if (is_last_operation())
        raise(SIGKILL);
    if (disk_trouble.sync_ns > 0)
        clock_pass(disk_trouble.sync_ns);
    return 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int fsync(int fd) {
    return fdatasync(fd);
}
