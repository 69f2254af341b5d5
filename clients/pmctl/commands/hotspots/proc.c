#include "clients/pmctl/commands/hotspots/proc.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "common/base/text.h"
#include "common/linux/os.h"

/* The kernel's PROC_PID_INIT_INO. */
#define FIRST_PID_NAMESPACE 0xEFFFFFFCU

enum {
    /* In /proc/PID/stat, counted from the state. */
    START_TIME_FIELD = 19
};

ProcPath proc_path(pid_t tid, const char *file) {
    ProcPath path;
    text_format(path.text, sizeof(path.text), "/proc/%d/%s", tid, file);
    return path;
}

/* Of a line such as "NSpid:\t4711\t7". */
static unsigned long last_number(const char *line) {
    const char *tab = strrchr(line, '\t');
    return tab ? strtoul(tab + 1, NULL, 10) : 0;
}

static int read_start(pid_t pid, uint64_t *ret_wall_ns) {
    char text[1024];
    ssize_t length = os_read_file(proc_path(pid, "stat").text, text, sizeof(text));
    if (length < 0)
        return (int)length;
    const char *field = strrchr(text, ')');
    for (int i = 0; field && i <= START_TIME_FIELD; i++)
        field = strchr(field + 1, ' ');
    if (!field)
        return -EBADMSG;
    uint64_t since_boot_ns = strtoull(field, NULL, 10) * (NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    uint64_t uptime_ns = (uint64_t)uptime.tv_sec * NS_PER_SECOND + (uint64_t)uptime.tv_nsec;
    *ret_wall_ns = os_wall_ns() - uptime_ns + since_boot_ns;
    return 0;
}

int proc_read_origin(pid_t tid, ProcessOrigin *ret) {
    CLEANUP(free) char *line = NULL;
    CLEANUP(fclose) FILE *status = fopen(proc_path(tid, "status").text, "re");
    if (!status)
        return -errno;
    ProcessOrigin origin = {0};
    for (size_t size = 0; getline(&line, &size, status) > 0;) {
        if (text_after(line, "Tgid:"))
            origin.pid = origin.own_pid = (pid_t)last_number(line);
        else if (text_after(line, "NStgid:"))
            origin.own_pid = (pid_t)last_number(line);
        else if (text_after(line, "Uid:"))
            origin.user = (uid_t)last_number(line);
    }
    int r = read_start(origin.pid, &origin.started_wall_ns);
    if (r >= 0)
        *ret = origin;
    return r;
}

void proc_read_name(pid_t pid, char name[static PROCESS_NAME_SIZE]) {
    char text[PROCESS_NAME_SIZE];
    if (os_read_file(proc_path(pid, "comm").text, text, sizeof(text)) > 0)
        text_format(name, PROCESS_NAME_SIZE, "%s", text);
}

bool proc_sees_all_processes(void) {
    struct stat status;
    return stat("/proc/self/ns/pid", &status) < 0 || status.st_ino == FIRST_PID_NAMESPACE;
}

/* "55d0c0a00000-55d0c0a21000 r-xp 00002000 fe:01 1311    /usr/bin/cat". False for all but code. */
static bool parse_range(char *line, MappedRange *ret) {
    char *rest;
    ret->start = strtoull(line, &rest, 16);
    ret->end = strtoull(rest + 1, &rest, 16);
    if (strnlen(rest, strlen(" r-xp")) < strlen(" r-xp") || rest[strlen(" r-")] != 'x')
        return false;
    ret->offset = strtoull(rest + strlen(" r-xp"), &rest, 16);
    unsigned major = (unsigned)strtoul(rest, &rest, 16);
    unsigned minor = (unsigned)strtoul(rest + 1, &rest, 16);
    ret->device = makedev(major, minor);
    ret->inode = strtoull(rest, &rest, 10);
    rest[strcspn(rest, "\n")] = '\0';
    ret->path = rest + strspn(rest, " ");
    return true;
}

int proc_list_code(pid_t tid, int (*visit)(const MappedRange *range, void *userdata), void *userdata) {
    CLEANUP(free) char *line = NULL;
    CLEANUP(fclose) FILE *maps = fopen(proc_path(tid, "maps").text, "re");
    if (!maps)
        return -errno;
    for (size_t size = 0; getline(&line, &size, maps) > 0;) {
        MappedRange range = {0};
        int r = parse_range(line, &range) ? visit(&range, userdata) : 0;
        if (r < 0)
            return r;
    }
    return 0;
}
