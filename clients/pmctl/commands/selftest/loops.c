#include "clients/pmctl/commands/selftest/loops.h"

/* Knuth's generator for MMIX. Its top bit has a period of 2^64, which no branch predictor can learn. */
static const uint64_t RANDOM_MULTIPLIER = UINT64_C(6364136223846793005);

/* Each run goes on where the last one stopped, so a warm run is no easier to predict. */
static uint64_t random_state = 1;

#if defined(__x86_64__)

const bool loops_are_exact = true;

void compute_loop(uint64_t rounds) {
    uint64_t value = 3;
    __asm__ volatile("1: imul %1, %1\n add %0, %1\n dec %0\n jnz 1b" : "+r"(rounds), "+r"(value) : : "cc");
}

void branch_loop(uint64_t rounds) {
    __asm__ volatile("1: imul %2, %1\n add $1, %1\n js 2f\n nop\n 2: dec %0\n jnz 1b"
                     : "+&r"(rounds), "+&r"(random_state)
                     : "r"(RANDOM_MULTIPLIER)
                     : "cc");
}

void touch_pages(char *start, size_t pages, size_t page_size) {
    __asm__ volatile("1: movb $1, (%0)\n add %2, %0\n dec %1\n jnz 1b"
                     : "+&r"(start), "+&r"(pages)
                     : "r"(page_size)
                     : "cc", "memory");
}

void *chase_pointers(void *start, uint64_t loads) {
    __asm__ volatile("1: mov (%0), %0\n dec %1\n jnz 1b" : "+r"(start), "+r"(loads) : : "cc", "memory");
    return start;
}

void flush_lines(char *start, size_t size) {
    for (size_t offset = 0; offset < size; offset += CACHE_LINE_BYTES)
        __asm__ volatile("clflush (%0)" : : "r"(start + offset) : "memory");
    __asm__ volatile("mfence" : : : "memory");
}

#elif defined(__aarch64__)

const bool loops_are_exact = true;

void compute_loop(uint64_t rounds) {
    uint64_t value = 3;
    __asm__ volatile("1: mul %1, %1, %1\n add %1, %1, %0\n subs %0, %0, 1\n b.ne 1b"
                     : "+r"(rounds), "+r"(value)
                     :
                     : "cc");
}

void branch_loop(uint64_t rounds) {
    __asm__ volatile("1: mul %1, %1, %2\n adds %1, %1, 1\n b.mi 2f\n nop\n 2: subs %0, %0, 1\n b.ne 1b"
                     : "+&r"(rounds), "+&r"(random_state)
                     : "r"(RANDOM_MULTIPLIER)
                     : "cc");
}

void touch_pages(char *start, size_t pages, size_t page_size) {
    __asm__ volatile("1: strb wzr, [%0]\n add %0, %0, %2\n subs %1, %1, 1\n b.ne 1b"
                     : "+&r"(start), "+&r"(pages)
                     : "r"(page_size)
                     : "cc", "memory");
}

void *chase_pointers(void *start, uint64_t loads) {
    __asm__ volatile("1: ldr %0, [%0]\n subs %1, %1, 1\n b.ne 1b" : "+r"(start), "+r"(loads) : : "cc", "memory");
    return start;
}

void flush_lines(char *start, size_t size) {
    for (size_t offset = 0; offset < size; offset += CACHE_LINE_BYTES)
        __asm__ volatile("dc civac, %0" : : "r"(start + offset) : "memory");
    __asm__ volatile("dsb sy" : : : "memory");
}

#else

const bool loops_are_exact = false;

void compute_loop(uint64_t rounds) {
    for (volatile uint64_t value = 3; rounds > 0; rounds--)
        value = value * value + rounds;
}

void branch_loop(uint64_t rounds) {
    for (volatile uint64_t taken = 0; rounds > 0; rounds--) {
        random_state = random_state * RANDOM_MULTIPLIER + 1;
        if (random_state >> 63)
            taken++;
    }
}

void touch_pages(char *start, size_t pages, size_t page_size) {
    for (size_t i = 0; i < pages; i++)
        ((volatile char *)start)[i * page_size] = 1;
}

void *chase_pointers(void *start, uint64_t loads) {
    for (; loads > 0; loads--)
        start = *(void *volatile *)start;
    return start;
}

void flush_lines(char *start, size_t size) {
    (void)start;
    (void)size;
}

#endif
