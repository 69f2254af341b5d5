/* jit ROUNDS [NAME]: takes 100 page faults a round in generated code, which it lists under NAME in its perf map.
 * It prints its process id, and waits for a line before it begins and for another before it ends. */

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAGES = 100,
    CODE_BYTES = 256,
};

/* It refers to nothing outside itself, so a copy runs anywhere. */
static void touch(volatile char *memory, size_t page_size) {
    for (size_t i = 0; i < PAGES; i++)
        memory[i * page_size] = 1;
}

static void list_code(const void *code, const char *name) {
    char path[64];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "we");
    if (!map)
        err(1, "cannot write %s", path);
    fprintf(map, "%p %x long since collected\n%p %x %s\n", code, CODE_BYTES, code, CODE_BYTES, name);
    fclose(map);
}

int main(int argc, char **argv) {
    if (argc < 2)
        errx(2, "usage: jit ROUNDS [NAME]");
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, PAGES * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *code = mmap(NULL, page_size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED || code == MAP_FAILED)
        err(1, "cannot start");
    memcpy(code, (const void *)touch, CODE_BYTES);
    __builtin___clear_cache(code, code + CODE_BYTES);
    if (argc > 2)
        list_code(code, argv[2]);

    printf("%d\n", getpid());
    fflush(stdout);
    getchar();
    for (unsigned long rounds = strtoul(argv[1], NULL, 10); rounds > 0; rounds--) {
        ((__typeof__(touch) *)code)(memory, page_size);
        madvise(memory, PAGES * page_size, MADV_DONTNEED);
    }
    puts("done");
    fflush(stdout);
    getchar();
    return 0;
}
