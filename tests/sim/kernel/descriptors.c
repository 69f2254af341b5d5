#include "tests/sim/kernel/descriptors.h"

#include <sys/resource.h>

#include "common/linux/os.h"
#include "tests/sim/kernel/heap.h"
#include "tests/sim/kernel/perf.h"
#include "tests/sim/kernel/require.h"

enum {
    FIRST_FD = 1 << 24,
    MAX_DESCRIPTORS = 1 << 17,
};

static Descriptor table[MAX_DESCRIPTORS];
static int lowest_maybe_free;
static size_t open_count;

static bool is_open(int index) {
    return index >= 0 && index < MAX_DESCRIPTORS && (table[index].event || table[index].directory);
}

bool descriptors_exhausted(void) {
    struct rlimit limit;
    return !simulator_at_work && getrlimit(RLIMIT_NOFILE, &limit) == 0 && open_count >= limit.rlim_cur;
}

int descriptor_add(Descriptor descriptor) {
    while (is_open(lowest_maybe_free))
        lowest_maybe_free++;
    REQUIRE(lowest_maybe_free < MAX_DESCRIPTORS, "too many descriptors");
    descriptor.rival = simulator_at_work;
    open_count += !descriptor.rival;
    table[lowest_maybe_free] = descriptor;
    return FIRST_FD + lowest_maybe_free;
}

const Descriptor *descriptor_get(int fd) {
    REQUIRE(fd >= FIRST_FD && is_open(fd - FIRST_FD), "descriptor %d is not open", fd);
    const Descriptor *descriptor = &table[fd - FIRST_FD];
    REQUIRE(descriptor->rival == simulator_at_work, "descriptor %d is somebody else's", fd);
    return descriptor;
}

size_t descriptors_open(void) {
    return open_count;
}

void os_close(int fd) {
    const Descriptor *descriptor = descriptor_get(fd);
    if (descriptor->event)
        perf_release(descriptor->event);
    open_count -= !descriptor->rival;
    table[fd - FIRST_FD] = (Descriptor){0};
    lowest_maybe_free = MIN(lowest_maybe_free, fd - FIRST_FD);
}
