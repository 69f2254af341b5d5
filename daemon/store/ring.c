#include "daemon/store/ring.h"

#include <assert.h>
#include <errno.h>
#include <string.h>

#include "common/base/macros.h"

int ring_resize(Ring *ring, size_t capacity, size_t row_size) {
    assert(capacity > 0 && row_size > 0 && row_size >= ring->row_size);
    if (ring->capacity == capacity && ring->row_size == row_size)
        return 0;
    uint64_t first = ring->next - MIN(ring_count(ring), capacity);
    /* Not zeroed, so that a page costs nothing until history reaches it. */
    char *rows = reallocarray(NULL, capacity, row_size);
    if (!rows)
        return -ENOMEM;
    for (uint64_t number = first; number < ring->next; number++) {
        char *row = rows + number % capacity * row_size;
        memcpy(row, ring_kept_row(ring, number), ring->row_size);
        memset(row + ring->row_size, 0, row_size - ring->row_size);
    }
    free(ring->rows);
    *ring = (Ring){rows, row_size, capacity, first, ring->next};
    return 0;
}

void ring_skip_to(Ring *ring, uint64_t number) {
    assert(number >= ring->next);
    if (ring_count(ring) == 0 || number - ring->next >= ring->capacity)
        ring->first = ring->next = number;
    while (ring->next < number)
        memset(ring_push(ring), 0, ring->row_size);
}

void ring_done(Ring *ring) {
    free(ring->rows);
    *ring = (Ring){0};
}
