#include "tests/findings/stage.h"

#include <string.h>

#include "daemon/store/budget.h"
#include "daemon/store/charging.h"
#include "tests/sim/kernel/require.h"

const char *const STAGE_EVENTS[EVENT_COUNT] = {"cycles",     "instructions", "l3-misses",
                                               "dtlb-walks", "page-faults",  "context-switches"};

static const uint64_t START_NS = UINT64_C(1) << 62;
static const int64_t START_WALL_US = INT64_C(1748822400000000);

static void add_metric(Measures *measures, Scope scope, const char *name, const char *formula, const char *first,
                       const char *second) {
    const char *inputs[] = {first, second};
    Measure metric = {name, scope, "", TIME_NEVER, true, .meaning = "", .formula = formula, .inputs = {inputs, 2}};
    REQUIRE(measures_add(measures, &metric) >= 0, "out of memory");
}

static void add_scope(Store *store, Measures *measures, Scope scope, Series *series[EVENT_COUNT]) {
    for (StageEvent event = 0; event < EVENT_COUNT; event++) {
        Measure measure = {STAGE_EVENTS[event], scope, "", TIME_NEVER, true, .meaning = "cpu=1"};
        REQUIRE(measures_add(measures, &measure) >= 0 &&
                    store_hold_series(store, &(SeriesKey){measure.name, "", scope, "cpu=1"}, &series[event]) >= 0,
                "out of memory");
    }
    add_metric(measures, scope, "ipc", "instructions / cycles", "instructions", "cycles");
    add_metric(measures, scope, "l3-mpki", "1000 * l3-misses / instructions", "l3-misses", "instructions");
    add_metric(measures, scope, "dtlb-walks-pki", "1000 * dtlb-walks / instructions", "dtlb-walks", "instructions");
}

void stage_init(Stage *stage, size_t cpu_count) {
    *stage = (Stage){.cpu_count = cpu_count, .coverage = 1};
    Store *store = &stage->store;
    for (size_t cpu = 0; cpu < cpu_count; cpu++) {
        CpuPlace place = {.cpu = (int)cpu, .core = (int)(cpu % (cpu_count / 2)), .l3 = (int)stage_l3_of(stage, cpu)};
        REQUIRE(store_add_lane(store, SCOPE_CPU, &(Lane){.place = place, .online = true, .wanted = true}) >= 0,
                "out of memory");
    }
    Measures measures = {0};
    Ratios ratios = {0};
    add_scope(store, &measures, SCOPE_CPU, stage->of_machine);
    add_scope(store, &measures, SCOPE_CGROUP, stage->of_cgroups);
    const RetentionWish wish = {{NS_PER_MINUTE, 15 * NS_PER_MINUTE, 24 * NS_PER_HOUR},
                                .memory_limit = (uint64_t)MAX(cpu_count, 64) << 20,
                                .shortest_interval_ns = SAMPLE_NS,
                                .longest_interval_ns = SAMPLE_NS};
    Retention retention = budget_retention(store, &wish, EVENT_COUNT * row_width(cpu_count), true);
    REQUIRE(ratios_hold(&ratios, store, &measures) >= 0 && store_fit(store, &retention, wish.memory_limit) >= 0,
            "out of memory");
    store_switch_series(store, &measures, &ratios, START_NS);
    store_start(store, START_NS);
    store_follow_wall_clock(store, START_WALL_US * 1000 - (int64_t)START_NS);
    REQUIRE(finder_new(store, &stage->incidents, &stage->finder) >= 0, "out of memory");
}

void stage_done(Stage *stage) {
    finder_free(stage->finder);
    incidents_done(&stage->incidents);
    store_done(&stage->store);
}

Target *stage_begin_target(Stage *stage, const char *id, const char *cgroup) {
    const TargetLabel label = cgroup ? (TargetLabel){"cgroup", cgroup} : (TargetLabel){"title", strrchr(id, '/') + 1};
    CLEANUP(target_name_unref)
    TargetName *name = target_name_new(cgroup ? TARGET_KIND_PROCESS : TARGET_KIND_CGROUP, id, &label, 1);
    Target *target = NULL;
    REQUIRE(name && store_begin_target(&stage->store, name, stage->store.timeline.end_ns, &target) >= 0,
            "cannot begin %s", id);
    return target;
}

void stage_end_target(const Stage *stage, Target *target) {
    store_end_target(target, stage->store.timeline.end_ns);
}

static double coverage_of(const Stage *stage, StageEvent event) {
    return event < PAGE_FAULTS ? stage->coverage : 1;
}

void stage_count_on_cpu(Stage *stage, size_t cpu, const double counts[EVENT_COUNT]) {
    for (StageEvent event = 0; event < EVENT_COUNT; event++)
        lane_add(&stage->of_machine[event]->machine.lanes[cpu], counts[event], SAMPLE_NS,
                 (float)(SAMPLE_NS * coverage_of(stage, event)));
}

void stage_count_in_target(Stage *stage, Target *target, const double counts[EVENT_COUNT], double share) {
    for (StageEvent event = 0; event < EVENT_COUNT; event++) {
        Work work = {share * counts[event], .times = {SAMPLE_NS, (uint64_t)(SAMPLE_NS * coverage_of(stage, event))}};
        target_add(&stage->store, target, stage->of_cgroups[event], &work);
    }
}

void stage_end_sample(Stage *stage) {
    Store *store = &stage->store;
    store_end_row(store, store->timeline.end_ns + SAMPLE_NS);
    store_commit(store, settling_ns(SAMPLE_NS));
    if (++stage->samples % 10 == 0)
        store_expire(store, store->timeline.end_ns);
}

int64_t stage_wall_us(double seconds) {
    return START_WALL_US + (int64_t)(seconds * 1e6);
}
