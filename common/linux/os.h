#pragma once

/* Everything that we learn about the machine comes through these calls, so a test can link another machine.
 * Failures are negative errno. None allocates. */

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The caller owns the descriptor, and releases it with os_close(). */
int os_perf_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd, unsigned long flags);
ssize_t os_perf_read(int fd, void *buffer, size_t size);
/* PERF_EVENT_IOC_ENABLE or _DISABLE, on this event alone. On a leader that starts or stops the group. */
int os_perf_ioctl(int fd, unsigned long request);

/* A cgroup's directory, for os_perf_open(). The caller owns the descriptor, and releases it with os_close(). */
int os_open_directory(const char *path, uint64_t *ret_inode);
void os_close(int fd);

/* Reads the first size - 1 bytes of a sysfs or proc file as a string, less trailing newlines. Returns its length. */
ssize_t os_read_file(const char *path, char *buffer, size_t size);

typedef struct OsEntry {
    const char *name;
    uint64_t inode;
    bool is_directory;
} OsEntry;

/* Visits each entry but "." and "..", in no order. A negative result of `visit` ends the walk and is returned. */
int os_list_directory(const char *path, int (*visit)(const OsEntry *entry, void *userdata), void *userdata);

/* What os_now_ns() gives at boot: 146 years, so that the history of earlier boots has a place on the same clock. */
#define CLOCK_ORIGIN_NS (UINT64_C(1) << 62)

/* CLOCK_BOOTTIME from that origin: it never steps, and it keeps its distance to the wall clock across a suspend. */
uint64_t os_now_ns(void);
/* How long the machine has been suspended in all. It can read a little low. */
int64_t os_suspended_ns(void);
uint64_t os_wall_ns(void);
void os_sleep_ns(uint64_t duration_ns);
