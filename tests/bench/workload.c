/* workload spin MS: computes for that long, and prints how many rounds it did in a microsecond.
 * workload switch MS [PROCS PROCS]: two processes wake each other in turn, each in the cgroup of its cgroup.procs file,
 * and it prints the nanoseconds per context switch. Run it on one CPU.
 * workload crowd COUNT WAKING: keeps so many processes, of which WAKING touch a page once a second, until it is ended.
 * It prints a line once they are there.
 * workload visit PROCS...: touches a page in each of these cgroups. */

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/base/text.h"
#include "common/linux/os.h"

static double spin(uint64_t duration_ns) {
    static volatile uint64_t cells[1 << 15];
    uint64_t start_ns = os_now_ns(), now_ns, rounds = 0, state = 1;
    for (; (now_ns = os_now_ns()) < start_ns + duration_ns; rounds += 4096)
        for (int i = 0; i < 4096; i++, state = state * 6364136223846793005 + 1)
            cells[state >> 49] += state;
    return (double)rounds * NS_PER_US / (double)(now_ns - start_ns);
}

static void join(const char *procs) {
    FILE *file = procs ? fopen(procs, "we") : NULL;
    if (procs && (!file || fputs("0", file) < 0 || fclose(file) != 0))
        exit(EXIT_FAILURE);
}

static double switch_back_and_forth(uint64_t duration_ns, const char *ours, const char *theirs) {
    int there[2], back[2];
    char byte = 0;
    if (pipe(there) < 0 || pipe(back) < 0)
        exit(EXIT_FAILURE);
    if (fork() == 0) {
        close(there[1]);
        join(theirs);
        while (write(back[1], &byte, 1) == 1 && read(there[0], &byte, 1) == 1) {
        }
        _exit(EXIT_SUCCESS);
    }
    close(back[1]);
    join(ours);
    if (read(back[0], &byte, 1) != 1)
        exit(EXIT_FAILURE);

    uint64_t start_ns = os_now_ns(), now_ns, switches = 0;
    for (; (now_ns = os_now_ns()) < start_ns + duration_ns; switches += 2)
        if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
            exit(EXIT_FAILURE);
    close(there[1]);
    wait(NULL);
    return (double)(now_ns - start_ns) / (double)switches;
}

static void touch_new_page(void) {
    char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        exit(EXIT_FAILURE);
    *page = 1;
    munmap(page, 1);
}

static void live_in_crowd(uint64_t number, uint64_t waking) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (number >= waking)
        pause();
    for (os_sleep_ns(number * NS_PER_SECOND / MAX(waking, 1));; os_sleep_ns(NS_PER_SECOND))
        touch_new_page();
}

static int keep_crowd(uint64_t count, uint64_t waking) {
    for (uint64_t number = 0; number < count; number++) {
        pid_t child = fork();
        if (child < 0)
            return EXIT_FAILURE;
        if (child == 0)
            live_in_crowd(number, waking);
    }
    puts("ready");
    fflush(stdout);
    return pause();
}

/* Slowly enough for each to find a row in a tick's table. */
static int visit(char *const *procs) {
    for (; *procs; procs++) {
        join(*procs);
        touch_new_page();
        os_sleep_ns(NS_PER_MS);
    }
    return EXIT_SUCCESS;
}

int main(int argc, char *argv[]) {
    if (argc == 4 && text_equal(argv[1], "crowd"))
        return keep_crowd(strtoull(argv[2], NULL, 10), strtoull(argv[3], NULL, 10));
    if (argc > 2 && text_equal(argv[1], "visit"))
        return visit(argv + 2);
    if (argc != 3 && argc != 5)
        return 2;
    uint64_t duration_ns = strtoull(argv[2], NULL, 10) * NS_PER_MS;
    printf("%.6f\n", text_equal(argv[1], "spin")
                         ? spin(duration_ns)
                         : switch_back_and_forth(duration_ns, argc == 5 ? argv[3] : NULL, argc == 5 ? argv[4] : NULL));
    return EXIT_SUCCESS;
}
