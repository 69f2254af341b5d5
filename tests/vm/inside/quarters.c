/* quarters ROUNDS: spends 75% of its cycles in three_quarters() and 25% in one_quarter(), a million a round. */

#include <err.h>
#include <stdint.h>
#include <stdlib.h>

/* 100 instructions a turn. QEMU runs a long body much faster than a short one. */
#define SPIN(turns) __asm__ volatile("1:\n.rept 98\nnop\n.endr\nsubs %0, %0, #1\nb.ne 1b" : "+r"(turns) : : "cc")

static __attribute__((noinline)) void three_quarters(void) {
    uint64_t turns = 7500;
    SPIN(turns);
}

static __attribute__((noinline)) void one_quarter(void) {
    uint64_t turns = 2500;
    SPIN(turns);
}

int main(int argc, char **argv) {
    if (argc != 2)
        errx(2, "usage: quarters ROUNDS");
    for (unsigned long rounds = strtoul(argv[1], NULL, 10); rounds > 0; rounds--) {
        three_quarters();
        one_quarter();
    }
    return 0;
}
