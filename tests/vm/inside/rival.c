/* rival CPU pinned|flexible GROUPS SIZE COMMAND...: another user of the counters, for as long as the command runs. */

#include <err.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* An event that needs a general counter. Intel has a fixed one for instructions, and QEMU's Arm counts no branches. */
#ifdef __x86_64__
#define EVENT PERF_COUNT_HW_BRANCH_MISSES
#else
#define EVENT PERF_COUNT_HW_INSTRUCTIONS
#endif

/* The descriptors stay open on purpose: the command inherits them. */
static void open_group(long cpu, long size, bool pinned) {
    long leader = -1;
    for (long i = 0; i < size; i++) {
        struct perf_event_attr attr = {
            .size = sizeof(attr),
            .type = PERF_TYPE_HARDWARE,
            .config = EVENT,
            .pinned = pinned && i == 0,
        };
        long fd = syscall(SYS_perf_event_open, &attr, -1, cpu, leader, 0);
        if (fd < 0)
            err(1, "cannot open event %ld of a group", i + 1);
        if (i == 0)
            leader = fd;
    }
}

int main(int argc, char **argv) {
    if (argc < 6)
        errx(2, "usage: rival CPU pinned|flexible GROUPS SIZE COMMAND...");
    for (long groups = strtol(argv[3], NULL, 10); groups > 0; groups--)
        open_group(strtol(argv[1], NULL, 10), strtol(argv[4], NULL, 10), strcmp(argv[2], "pinned") == 0);
    execvp(argv[5], argv + 5);
    err(1, "cannot run %s", argv[5]);
}
