/* workload spin MS: computes for that long, and prints how many rounds it did in a microsecond.
 * workload switch MS [PROCS PROCS]: two processes wake each other in turn, each in the cgroup of its cgroup.procs file,
 * and it prints the nanoseconds per context switch. Run it on one CPU. */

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

int main(int argc, char *argv[]) {
    if (argc != 3 && argc != 5)
        return 2;
    uint64_t duration_ns = strtoull(argv[2], NULL, 10) * NS_PER_MS;
    printf("%.6f\n", text_equal(argv[1], "spin")
                         ? spin(duration_ns)
                         : switch_back_and_forth(duration_ns, argc == 5 ? argv[3] : NULL, argc == 5 ? argv[4] : NULL));
    return EXIT_SUCCESS;
}
