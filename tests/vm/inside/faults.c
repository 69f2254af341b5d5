/* faults: takes about 2,000 page faults a second in touch_pages(), and sleeps in between, until it is killed. */

#include <err.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAGES = 200
};

static __attribute__((noinline)) void touch_pages(volatile char *memory, size_t page_size) {
    for (size_t i = 0; i < PAGES; i++)
        memory[i * page_size] = 1;
}

int main(void) {
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, PAGES * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        err(1, "cannot map");
    for (;;) {
        touch_pages(memory, page_size);
        madvise(memory, PAGES * page_size, MADV_DONTNEED);
        usleep(100000);
    }
}
