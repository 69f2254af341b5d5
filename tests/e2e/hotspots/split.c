/* split ROUNDS: takes 500 page faults a round, of which 60% are in touch_most(), 20% in touch_some() and 20% in the
 * kernel, below read_into(). With 0 rounds it goes on until it is killed.
 * It prints its process id, and waits for a line or the end of its input before it begins.
 * Built with -DTHEN=PATH, it ends by becoming that program. */

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAGES = 500
};

static size_t page_size;

static __attribute__((noinline)) void touch_most(volatile char *memory) {
    for (size_t i = 0; i < PAGES * 3 / 5; i++)
        memory[i * page_size] = 1;
}

static __attribute__((noinline)) void touch_some(volatile char *memory) {
    for (size_t i = 0; i < PAGES / 5; i++)
        memory[i * page_size] = 2;
}

static __attribute__((noinline)) void read_into(char *memory, int zeros) {
    if (read(zeros, memory, PAGES / 5 * page_size) < 0)
        err(1, "cannot read");
}

static __attribute__((noinline)) void run_round(char *memory, int zeros) {
    touch_most(memory);
    touch_some(memory + PAGES * 3 / 5 * page_size);
    read_into(memory + PAGES * 4 / 5 * page_size, zeros);
    madvise(memory, PAGES * page_size, MADV_DONTNEED);
}

int main(int argc, char **argv) {
    if (argc != 2)
        errx(2, "usage: split ROUNDS");
    unsigned long rounds = strtoul(argv[1], NULL, 10);
    page_size = (size_t)sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, PAGES * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    if (memory == MAP_FAILED || zeros < 0)
        err(1, "cannot start");
    madvise(memory, PAGES * page_size, MADV_NOHUGEPAGE);

    printf("%d\n", getpid());
    fflush(stdout);
    getchar();
    for (unsigned long i = 0; rounds == 0 || i < rounds; i++)
        run_round(memory, zeros);
#ifdef THEN
    execl(THEN, THEN, "1", NULL);
#endif
    return 0;
}
