/* survey CPU TYPE:CONFIG...: how the driver takes each event. It prints a line for each: the errno of opening it, how
 * many copies of it one group can hold, and the control register that it got. Nobody else may be counting. */

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MAX_COPIES = 16
};

static uint64_t running_control(void) {
    char line[64] = " 0";
    FILE *counters = fopen("/proc/labpmu", "re");
    if (!counters)
        err(1, "cannot read /proc/labpmu");
    if (!fgets(line, sizeof(line), counters))
        warnx("no counter is running");
    fclose(counters);
    return strtoull(strrchr(line, ' '), NULL, 16);
}

static void survey(long cpu, struct perf_event_attr *attr) {
    int fds[MAX_COPIES], copies = 0, refusal = 0;
    uint64_t control = 0;
    for (; copies < MAX_COPIES; copies++) {
        fds[copies] = (int)syscall(SYS_perf_event_open, attr, -1, cpu, copies > 0 ? fds[0] : -1, 0);
        if (fds[copies] < 0) {
            refusal = copies == 0 ? errno : 0;
            break;
        }
        if (copies == 0)
            control = running_control();
    }
    printf("%d %d %" PRIu64 "\n", refusal, copies, control);
    while (copies > 0)
        close(fds[--copies]);
}

int main(int argc, char **argv) {
    if (argc < 3)
        errx(2, "usage: survey CPU TYPE:CONFIG...");
    for (int i = 2; i < argc; i++) {
        char *colon;
        struct perf_event_attr attr = {.size = sizeof(attr), .type = (uint32_t)strtoul(argv[i], &colon, 0)};
        if (*colon != ':')
            errx(2, "'%s' is not TYPE:CONFIG", argv[i]);
        attr.config = strtoull(colon + 1, NULL, 0);
        survey(strtol(argv[1], NULL, 10), &attr);
    }
    return 0;
}
