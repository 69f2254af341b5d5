#include "daemon/runtime/run-info.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <time.h>

#include "common/linux/os.h"

/* Nothing here goes through the os seam: it is about our own process, whatever machine that counts. */

DEFINE_CLEANUP(DIR *, closedir);

void run_info_init(RunInfo *info, uint64_t descriptor_limit) {
    *info = (RunInfo){.started_wall_ns = os_wall_ns(),
                      .descriptor_limit = descriptor_limit,
                      .statm_fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC)};
}

void run_info_done(RunInfo *info) {
    close_cleanup(&info->statm_fd);
    info->statm_fd = -1;
}

static uint64_t resident_bytes(int statm_fd) {
    char text[128] = "";
    const char *second_field = pread(statm_fd, text, sizeof(text) - 1, 0) > 0 ? strchr(text, ' ') : NULL;
    return second_field ? strtoull(second_field, NULL, 10) * (uint64_t)getpagesize() : 0;
}

/* Listing them is slow, and there can be a hundred thousand. The counters' share is known without that. */
static void recount_descriptors(RunInfo *info, uint64_t counters, uint64_t now_ns) {
    CLEANUP(closedir) DIR *directory = opendir("/proc/self/fd");
    uint64_t count = 0;
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        count += entry->d_name[0] != '.';
    if (count > counters)
        info->other_descriptors = count - counters - 1;
    info->recount_due_ns = now_ns + MAX(10 * NS_PER_SECOND, count * 5 * NS_PER_MS);
}

Usage run_info_usage(RunInfo *info, uint64_t counters, uint64_t now_ns) {
    struct timespec cpu = {0};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    if (now_ns >= info->recount_due_ns)
        recount_descriptors(info, counters, now_ns);
    return (Usage){(double)cpu.tv_sec + (double)cpu.tv_nsec / NS_PER_SECOND, resident_bytes(info->statm_fd),
                   info->other_descriptors + counters};
}
