#include "common/linux/counter-group.h"
#include "common/linux/os.h"
#include "tests/unit/refusal.h"

static int failing_reads;

ssize_t os_perf_read(UNUSED int fd, void *buffer, size_t size) {
    if (failing_reads-- > 0)
        return -ECHILD;
    GroupReading *reading = buffer;
    reading->count = 1;
    reading->values[0] = 42;
    return (ssize_t)size;
}

int os_perf_open(UNUSED struct perf_event_attr *attr, UNUSED pid_t pid, UNUSED int cpu, UNUSED int group_fd,
                 UNUSED unsigned long flags) {
    return -ENOSYS;
}

int os_perf_ioctl(UNUSED int fd, UNUSED unsigned long request) {
    return -ENOSYS;
}

void os_close(UNUSED int fd) {
}

static void a_read_waits_for_a_descendant_that_is_exiting(UNUSED void **state) {
    GroupReading reading;
    failing_reads = 3;
    assert_int_equal(counter_group_read(0, 1, &reading), 0);
    assert_int_equal(reading.values[0], 42);
}

static void but_not_for_ever(UNUSED void **state) {
    GroupReading reading;
    failing_reads = INT32_MAX;
    assert_int_equal(counter_group_read(0, 1, &reading), -ECHILD);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_read_waits_for_a_descendant_that_is_exiting),
        cmocka_unit_test(but_not_for_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
