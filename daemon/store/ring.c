#include "daemon/store/ring.h"

#include <assert.h>
#include <errno.h>
#include <string.h>

#include "common/base/macros.h"

static int rebuild(Ring *ring, const Ring *source, size_t capacity, size_t row_size) {
    assert(capacity > 0 && row_size > 0 && row_size >= source->row_size);
    uint64_t first = source->next - MIN(source->next - source->first, capacity);
    /* Not zeroed, so that a page costs nothing until history reaches it. */
    char *rows = reallocarray(NULL, capacity, row_size);
    if (!rows)
        return -ENOMEM;
    for (uint64_t number = first; number < source->next; number++) {
        char *row = rows + number % capacity * row_size;
        memcpy(row, ring_kept_row(source, number), source->row_size);
        memset(row + source->row_size, 0, row_size - source->row_size);
    }
    free(ring->rows);
    *ring = (Ring){rows, row_size, capacity, first, source->next};
    return 0;
}

int ring_resize(Ring *ring, size_t capacity, size_t row_size) {
    if (ring->capacity == capacity && ring->row_size == row_size)
        return 0;
    return rebuild(ring, ring, capacity, row_size);
}

int ring_copy(Ring *ring, const Ring *source) {
    return rebuild(ring, source, source->capacity, source->row_size);
}

void ring_done(Ring *ring) {
    free(ring->rows);
    *ring = (Ring){0};
}
