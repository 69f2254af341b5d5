/* loop CPU INSTRUCTIONS: executes that many user-mode instructions on one CPU. */

#include <err.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    if (argc != 3)
        errx(2, "usage: loop CPU INSTRUCTIONS");

    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(strtoul(argv[1], NULL, 10), &cpus);
    if (sched_setaffinity(0, sizeof(cpus), &cpus) < 0)
        err(1, "cannot move to CPU %s", argv[1]);

    /* 100 instructions a round. QEMU runs a long body much faster than a short one. */
    uint64_t rounds = strtoull(argv[2], NULL, 10) / 100;
    if (rounds > 0)
        __asm__ volatile("1:\n.rept 98\nnop\n.endr\nsubs %0, %0, #1\nb.ne 1b" : "+r"(rounds) : : "cc");
    return 0;
}
