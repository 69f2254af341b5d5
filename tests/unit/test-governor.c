#include "common/base/macros.h"
#include "daemon/source/bpf/governor.h"
#include "tests/unit/refusal.h"

#define LIMIT 0.005
#define TICK_NS (100 * NS_PER_MS)

typedef struct Load {
    double per_second, process_share, cgroup_share;
} Load;

static const Load QUIET = {1000, 1, 1}, STORM = {200000, 1, 1};
static Governor governor;
static uint64_t now_ns;

static int start(UNUSED void **state) {
    governor = (Governor){0};
    now_ns = NS_PER_SECOND;
    governor_configure(&governor, DETAIL_PROCESSES, LIMIT);
    return 0;
}

/* On one CPU, where a charge takes a microsecond. Returns how often the detail changed. */
static int run(Load load, int seconds) {
    int changes = 0;
    for (int tick = 0; tick < 10 * seconds; tick++) {
        double switches = load.per_second / 10;
        BpfWork work = {.switches = (uint64_t)switches};
        Detail before = governor.detail;
        if (before != DETAIL_NONE) {
            work.process_changes = (uint64_t)(switches * load.process_share);
            work.cgroup_changes = (uint64_t)(switches * load.cgroup_share);
            work.charges = before == DETAIL_PROCESSES ? work.process_changes : work.cgroup_changes;
            work.charges_ns = work.charges * NS_PER_US;
        }
        governor_observe(&governor, &work, 1, TICK_NS, now_ns += TICK_NS);
        changes += governor.detail != before;
    }
    return changes;
}

static void a_short_burst_is_borne(UNUSED void **state) {
    assert_int_equal(run(QUIET, 10) + run((Load){15000, 1, 1}, 1) + run(QUIET, 10), 0);
}

static void a_storm_turns_it_off_for_as_long_as_it_lasts(UNUSED void **state) {
    run(QUIET, 10);
    assert_int_equal(run(STORM, 3600), 2);
    assert_int_equal(governor.detail, DETAIL_NONE);
    assert_int_equal(run(QUIET, 20), 1);
    assert_int_equal(governor.detail, DETAIL_PROCESSES);
}

static void switches_inside_cgroups_cost_only_the_processes(UNUSED void **state) {
    assert_int_equal(run((Load){20000, 1, 0.01}, 3600), 1);
    assert_int_equal(governor.detail, DETAIL_CGROUPS);
}

static void it_returns_to_a_load_that_was_carried_before(UNUSED void **state) {
    const Load usual = {20000, 0.05, 0.01};
    assert_int_equal(run(usual, 300), 0);
    run(STORM, 10);
    run(usual, 30);
    assert_int_equal(governor.detail, DETAIL_PROCESSES);
}

static void storms_that_keep_coming_are_waited_out_and_the_mean_holds(UNUSED void **state) {
    int changes = 0;
    for (int minute = 0; minute < 120; minute++)
        changes += run(STORM, 10) + run(QUIET, 50);
    assert_in_range(changes, 2, 12);
    assert_true((double)governor.spent_ns < LIMIT * 2 * NS_PER_HOUR);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_short_burst_is_borne, start),
        cmocka_unit_test_setup(a_storm_turns_it_off_for_as_long_as_it_lasts, start),
        cmocka_unit_test_setup(switches_inside_cgroups_cost_only_the_processes, start),
        cmocka_unit_test_setup(it_returns_to_a_load_that_was_carried_before, start),
        cmocka_unit_test_setup(storms_that_keep_coming_are_waited_out_and_the_mean_holds, start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
