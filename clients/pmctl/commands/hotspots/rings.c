#include "clients/pmctl/commands/hotspots/rings.h"

#include <errno.h>
#include <sys/mman.h>
#include <time.h>

enum {
    /* With its first page, this is what the kernel lets any user lock for each CPU. */
    LARGEST_RING_BYTES = 512 << 10,
    SMALLEST_RING_BYTES = 32 << 10,
    ALL_RINGS_BYTES = 16 << 20,
    /* No record is longer: a mapping with its path, or a sample with its stack. */
    RECORD_MAX_BYTES = 8 << 10,
};

/* Room for a record that wraps around the end of its ring. */
typedef union WholeRecord {
    RecordHeader header;
    uint64_t words[UINT16_MAX / sizeof(uint64_t) + 1];
} WholeRecord;

static size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

size_t ring_size_for(size_t ring_count) {
    size_t size = LARGEST_RING_BYTES;
    while (size > SMALLEST_RING_BYTES && size * ring_count > ALL_RINGS_BYTES)
        size /= 2;
    return MAX(size, page_size());
}

int ring_map(PerfRing *ring, size_t size) {
    void *memory = mmap(NULL, page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
    if (memory == MAP_FAILED)
        return -errno;
    ring->page = memory;
    ring->size = size;
    return 0;
}

void rings_done(PerfRings *rings) {
    for (size_t i = 0; i < rings->count; i++) {
        PerfRing *ring = &rings->items[i];
        if (ring->page)
            munmap(ring->page, page_size() + ring->size);
        close(ring->fd);
    }
    free(rings->items);
    *rings = (PerfRings){0};
}

uint64_t record_clock_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static uint64_t kernels_head(const PerfRing *ring) {
    return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

static const RecordHeader *record_at(const PerfRing *ring, uint64_t position, WholeRecord *spare) {
    const char *data = (const char *)ring->page + ring->page->data_offset;
    size_t start = position & (ring->size - 1), before_end = ring->size - start;
    const RecordHeader *record = (const void *)(data + start);
    if (record->size <= before_end)
        return record;
    memcpy(spare, record, before_end);
    memcpy((char *)spare + before_end, data, record->size - before_end);
    return &spare->header;
}

static void note_next_time(PerfRing *ring, WholeRecord *spare) {
    ring->next_time_ns = ring->tail < ring->head ? record_time(record_at(ring, ring->tail, spare)) : UINT64_MAX;
}

static PerfRing *ring_with_oldest(const PerfRings *rings) {
    PerfRing *oldest = &rings->items[0];
    for (size_t i = 1; i < rings->count; i++)
        if (rings->items[i].next_time_ns < oldest->next_time_ns)
            oldest = &rings->items[i];
    return oldest;
}

int rings_drain(PerfRings *rings, RecordVisitor visit, void *userdata) {
    WholeRecord spare;
    uint64_t until_ns = record_clock_ns();
    for (size_t i = 0; i < rings->count; i++) {
        PerfRing *ring = &rings->items[i];
        ring->head = kernels_head(ring);
        note_next_time(ring, &spare);
    }

    for (PerfRing *ring; (ring = ring_with_oldest(rings))->next_time_ns <= until_ns;) {
        const RecordHeader *record = record_at(ring, ring->tail, &spare);
        ring->was_full |= kernels_head(ring) - ring->tail > ring->size - RECORD_MAX_BYTES;
        ring->tail += record->size;
        int r = visit(ring, record, userdata);
        if (r < 0)
            return r;
        __atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
        note_next_time(ring, &spare);
    }
    return 0;
}

int rings_peek(PerfRings *rings, RecordVisitor visit, void *userdata) {
    WholeRecord spare;
    for (size_t i = 0; i < rings->count; i++) {
        PerfRing *ring = &rings->items[i];
        for (uint64_t position = ring->tail, head = kernels_head(ring); position < head;) {
            const RecordHeader *record = record_at(ring, position, &spare);
            position += record->size;
            int r = visit(ring, record, userdata);
            if (r < 0)
                return r;
        }
    }
    return 0;
}
