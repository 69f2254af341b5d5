#include "clients/pmctl/symbols/sandbox.h"

#include <errno.h>
#include <grp.h>
#include <seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#define NOBODY 65534

DEFINE_CLEANUP(cap_t, cap_free);
DEFINE_CLEANUP(scmp_filter_ctx, seccomp_release);

/* The limit counts what we have inherited too. */
static bool limit_memory(void) {
    char line[256];
    unsigned long long inherited_kib = 0;
    CLEANUP(fclose) FILE *status = fopen("/proc/self/status", "re");
    while (status && inherited_kib == 0 && fgets(line, sizeof(line), status))
        if (strncmp(line, "VmData:", strlen("VmData:")) == 0)
            inherited_kib = strtoull(line + strlen("VmData:"), NULL, 10);

    struct rlimit limit;
    if (inherited_kib == 0 || getrlimit(RLIMIT_DATA, &limit) < 0)
        return false;
    limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_cur, inherited_kib * 1024 + SANDBOX_MEMORY_BYTES);
    return setrlimit(RLIMIT_DATA, &limit) == 0;
}

/* The kernel ends us, whether or not our parent lives. The filter lets no parser block the signal or stop the timer. */
static bool limit_time(uint64_t time_ns) {
    uint64_t time_us = MAX(time_ns / NS_PER_US, 1);
    struct itimerval when = {.it_value = {(time_t)(time_us / 1000000), (suseconds_t)(time_us % 1000000)}};
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    return signal(SIGALRM, SIG_DFL) != SIG_ERR && sigprocmask(SIG_UNBLOCK, &alarm, NULL) == 0 &&
           setitimer(ITIMER_REAL, &when, NULL) == 0;
}

static bool drop_privilege(void) {
    if (geteuid() == 0) {
        bool changed =
            setgroups(0, NULL) == 0 && setresgid(NOBODY, NOBODY, NOBODY) == 0 && setresuid(NOBODY, NOBODY, NOBODY) == 0;
        /* A container can lack CAP_SETUID, or any other user. */
        if (!changed && errno != EPERM && errno != EINVAL)
            return false;
    }
    CLEANUP(cap_free) cap_t none = cap_init();
    /* Our memory holds other users' addresses: no debugger, and no core file. */
    return none && prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == 0 && cap_set_proc(none) == 0;
}

static bool filter_system_calls(void) {
    static const int allowed[] = {SCMP_SYS(brk), SCMP_SYS(munmap), SCMP_SYS(mremap), SCMP_SYS(exit_group)};
    static const int for_anonymous_memory[] = {SCMP_SYS(mmap), SCMP_SYS(mmap2)};
    CLEANUP(seccomp_release) scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    bool fine = filter != NULL;
    for (size_t i = 0; fine && i < ELEMENTS(allowed); i++)
        fine = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0) == 0;
    for (size_t i = 0; fine && i < ELEMENTS(for_anonymous_memory); i++)
        fine = seccomp_rule_add(filter, SCMP_ACT_ALLOW, for_anonymous_memory[i], 1,
                                SCMP_A3(SCMP_CMP_MASKED_EQ, MAP_ANONYMOUS | MAP_SHARED, MAP_ANONYMOUS)) == 0;
    return fine && seccomp_load(filter) == 0;
}

static int parse_confined(int fd, size_t size, uint64_t time_ns, FileParser parse, void *userdata) {
    /* A handler of our parent's must not run here. */
    signal(SIGSEGV, SIG_DFL);
    signal(SIGBUS, SIG_DFL);
    if (!limit_time(time_ns))
        return -EPERM;
    const void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return -errno;
    if (!limit_memory() || !drop_privilege() || !filter_system_calls())
        return -EPERM;
    return parse(bytes, size, userdata);
}

int sandbox_parse(int fd, SandboxLimits limits, FileParser parse, void *userdata) {
    struct stat file;
    if (fstat(fd, &file) < 0)
        return -errno;
    if ((uint64_t)file.st_size > limits.file_bytes)
        return -EFBIG;
    if (file.st_size == 0)
        return -ENOEXEC;
    if (limits.time_ns == 0)
        return -ETIME;

    /* If our parent left it ignored, the kernel would discard the exit status. */
    signal(SIGCHLD, SIG_DFL);
    pid_t pid = fork();
    if (pid < 0)
        return -errno;
    if (pid == 0) {
        /* Not _exit(): before a call that never returns, AddressSanitizer makes one that the filter denies. */
        syscall(SYS_exit_group, -parse_confined(fd, (size_t)file.st_size, limits.time_ns, parse, userdata));
        abort();
    }

    int status;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return -errno;
    if (WIFSIGNALED(status))
        return WTERMSIG(status) == SIGALRM ? -ETIME : -EFAULT;
    return -WEXITSTATUS(status);
}
