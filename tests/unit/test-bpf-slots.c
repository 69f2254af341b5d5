/* What a row of the BPF program's is worth when its group took turns on the PMU. */

#include "daemon/source/bpf/slots.h"
#include "tests/unit/numeric.h"

static Share judge(uint64_t time_ns, uint64_t running_ns, uint64_t count) {
    static const Domain core = {.kind = PMU_CORE};
    static const PlannedGroup group = {.domain = &core};
    size_t members[] = {1, 0};
    Feed feed = {.slot = 1, .scale = 1};
    const Tap tap = {.group = &group, .has_clock = true, .members = {members, 2}, .feeds = {&feed, 1}};
    const CpuSlots slots = {.live = 3};
    const BpfRow row = {.time_ns = time_ns, .counts = {running_ns, count}};
    Share share = {0};
    slots_read_row(&slots, &(TapState){.tap = &tap, .takes_turns = true}, &row, false, &share);
    return share;
}

static void a_turn_stands_for_the_tasks_whole_time(UNUSED void **state) {
    Share share = judge(100 * NS_PER_MS, 4 * NS_PER_MS, 1000);
    assert_int_equal(share.count, 25000);
    assert_int_equal(share.unseen_ns, 0);
}

/* Three tasks and three groups that all take turns of 4 ms can fall into step. */
static void the_edges_of_a_tasks_turns_are_no_ground_for_a_zero(UNUSED void **state) {
    Share share = judge(32 * NS_PER_MS, 320 * NS_PER_US, 0);
    assert_int_equal(share.covered_ns, 0);
    assert_int_equal(share.unseen_ns, 32 * NS_PER_MS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_turn_stands_for_the_tasks_whole_time),
        cmocka_unit_test(the_edges_of_a_tasks_turns_are_no_ground_for_a_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
