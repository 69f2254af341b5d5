#pragma once

#include <stddef.h>
#include <stdint.h>

/* The newest rows of an endless, numbered sequence. Rows `first` to `next` - 1 are there. */
typedef struct Ring {
    char *rows;
    size_t row_size;
    size_t capacity;
    uint64_t first;
    uint64_t next;
} Ring;

/* Keeps the newest rows that fit. Rows can only widen, and what they gain is zero. On failure nothing changes. */
int ring_resize(Ring *ring, size_t capacity, size_t row_size);
/* Adds rows of zeros, until `number` is the next. */
void ring_skip_to(Ring *ring, uint64_t number);
void ring_done(Ring *ring);

static inline size_t ring_count(const Ring *ring) {
    return ring->next - ring->first;
}

static inline uint64_t ring_bytes(const Ring *ring) {
    return ring->capacity * ring->row_size;
}

static inline void *ring_kept_row(const Ring *ring, uint64_t number) {
    return ring->rows + number % ring->capacity * ring->row_size;
}

/* NULL when the row is gone or not yet there. */
static inline void *ring_row(const Ring *ring, uint64_t number) {
    return number < ring->first || number >= ring->next ? NULL : ring_kept_row(ring, number);
}

/* Adds a row, which the caller must fill whole. */
static inline void *ring_push(Ring *ring) {
    if (ring_count(ring) == ring->capacity)
        ring->first++;
    return ring_kept_row(ring, ring->next++);
}
