/* The planner's steps against a PMU that has some number of counters and no other rule. The simulator's tests have the
 * real CPUs' constraints; these have thousands of configurations, and the order of the slots. */

#include <assert.h>

#include "daemon/plan/draft.h"
#include "daemon/plan/membership.h"
#include "tests/unit/refusal.h"

enum {
    SLOTS = 0x400,
    SOFTWARE_TYPE = 1,
    CORE_TYPE = 4,
};

static size_t free_counters;
static Domain core = {.pmu = "cpu", .kind = PMU_CORE, .places = 1};
static Domain software = {.pmu = "software", .kind = PMU_SOFTWARE, .places = 1};

static size_t counters_for(const Encoding *slots, size_t count) {
    size_t needed = 0;
    for (size_t i = 0; i < count; i++)
        if (slots[i].type == CORE_TYPE)
            needed++;
    return needed;
}

int trial_run(UNUSED const Access *access, UNUSED const Domain *domain, const Encoding *slots, size_t count, Trial *ret,
              UNUSED Error *error) {
    *ret = (Trial){.outcome = counters_for(slots, count) <= free_counters ? OUTCOME_RUNS : OUTCOME_NO_ROOM};
    return 0;
}

void trial_done(UNUSED Trial *trial) {
}

static WantedEvent *new_event(Arena *arena, PmuKind kind, uint64_t config) {
    WantedEvent *wanted = ARENA_NEW(arena, WantedEvent);
    *wanted = (WantedEvent){.event = {.name = "event", .kind = kind}, .ungrouped = true};
    EventCode code = {.pmu = kind == PMU_CORE ? "cpu" : "software",
                      .encoding = {.type = kind == PMU_CORE ? CORE_TYPE : SOFTWARE_TYPE, .config = {config}},
                      .scale = 1,
                      .needs_slots = config >= 0x8000};
    assert_true(LIST_APPEND(arena, wanted->event.codes, code));
    return wanted;
}

static void assert_members_read_their_codes(const Member *members, size_t count, const Encoding *slots) {
    for (size_t i = 0; i < count; i++)
        assert_true(encoding_equal(&slots[members[i].slot], &members[i].code->encoding));
}

static void slots_leads_wherever_it_was_written_and_is_opened_once(UNUSED void **state) {
    static const uint64_t orders[][4] = {
        {0x3c, 0x8000, 0x8100, SLOTS}, {0x3c, SLOTS, 0x8000, 0x8100}, {SLOTS, 0x8000, 0x3c, 0x8100}};
    CLEANUP(arena_done) Arena arena = {0};
    for (size_t order = 0; order < ELEMENTS(orders); order++) {
        Draft draft = {0};
        for (size_t i = 0; i < 4; i++)
            assert_true(draft_add(&draft, &core, new_event(&arena, PMU_CORE, orders[order][i]), SLOT_OWN));
        assert_int_equal(draft.slot_count, 4);
        assert_int_equal(draft.slots[0].config[0], SLOTS);
        assert_members_read_their_codes(draft.members, draft.member_count, draft.slots);
    }
}

static void only_a_portable_name_shares_a_counter(UNUSED void **state) {
    CLEANUP(arena_done) Arena arena = {0};
    WantedEvent *portable = new_event(&arena, PMU_CORE, 0x10d1);
    assert(portable->event.codes.items);
    portable->event.codes.items[0].entry = &(TableEvent){0};
    Draft draft = {0};
    assert_true(draft_add(&draft, &core, new_event(&arena, PMU_CORE, 0x10d1), SLOT_SHARED));
    assert_true(draft_add(&draft, &core, new_event(&arena, PMU_CORE, 0x10d1), SLOT_SHARED));
    assert_int_equal(draft.slot_count, 2);
    assert_true(draft_add(&draft, &core, portable, SLOT_SHARED));
    assert_int_equal(draft.slot_count, 2);
    assert_true(draft_add(&draft, &core, portable, SLOT_OWN));
    assert_int_equal(draft.slot_count, 3);
}

static void a_full_draft_has_room_for_its_leader(UNUSED void **state) {
    CLEANUP(arena_done) Arena arena = {0};
    Draft draft = {0};
    for (uint64_t config = 1; config < GROUP_MAX_EVENTS - 1; config++)
        assert_true(draft_add(&draft, &core, new_event(&arena, PMU_CORE, config), SLOT_OWN));
    assert_true(draft_add(&draft, &core, new_event(&arena, PMU_CORE, 0x8000), SLOT_OWN));
    assert_int_equal(draft.slot_count, GROUP_MAX_EVENTS);
    assert_false(draft_add(&draft, &core, new_event(&arena, PMU_CORE, 0x8100), SLOT_OWN));
    assert_members_read_their_codes(draft.members, draft.member_count, draft.slots);
}

static size_t below(unsigned *seed, size_t limit) {
    assert(limit > 0);
    return (size_t)rand_r(seed) % limit;
}

static void make_random_layout(Arena *arena, unsigned seed, Layout *layout) {
    for (size_t count = 1 + below(&seed, 14); count > 0; count--) {
        WantedEvent *wanted = new_event(arena, below(&seed, 5) == 0 ? PMU_SOFTWARE : PMU_CORE, count);
        wanted->named = below(&seed, 2) == 0;
        assert_true(LIST_APPEND(arena, layout->events, wanted));
    }
    for (size_t count = below(&seed, 8); count > 0; count--) {
        PlannedMetric *metric = ARENA_NEW(arena, PlannedMetric);
        Formula *formula = ARENA_NEW(arena, Formula);
        *metric = (PlannedMetric){.name = "metric", .formula = formula, .named = true};
        for (size_t draws = 1 + below(&seed, 6); draws > 0; draws--) {
            WantedEvent *wanted = layout->events.items[below(&seed, layout->events.count)];
            if (!wanted_events_contain(&metric->inputs, wanted))
                assert_true(LIST_APPEND(arena, metric->inputs, wanted) && LIST_APPEND(arena, formula->inputs, "input"));
        }
        assert_true(LIST_APPEND(arena, layout->metrics, metric));
    }
}

static void check_metric(const PlannedMetric *metric) {
    size_t needed = 0;
    LIST_EACH(wanted, metric->inputs)
        if (wanted->event.kind == PMU_CORE)
            needed++;
    bool fits = needed <= free_counters;
    assert_int_equal(metric->unavailable == NULL, fits || metric->inputs.count == 2);
    for (size_t i = 0; !metric->unavailable && i < metric->inputs.count; i++) {
        assert_ptr_equal(metric->series[i]->wanted, metric->inputs.items[i]);
        assert_int_equal(metric->series[i]->sources.count, 1);
        if (fits)
            assert_ptr_equal(metric->series[i]->sources.items[0], metric->series[0]->sources.items[0]);
    }
}

static void check_event(const Layout *layout, const WantedEvent *wanted) {
    bool has_use = wanted->named || wanted->event.kind == PMU_SOFTWARE;
    LIST_EACH(metric, layout->metrics)
        has_use |= !metric->unavailable && wanted_events_contain(&metric->inputs, wanted);
    assert_int_equal(wanted->series != NULL, has_use);

    size_t feeds = 0;
    LIST_EACH(group, layout->groups) {
        LIST_EACH(feed, group->feeds) {
            if (!wanted->series || feed.series != wanted->series->index)
                continue;
            assert_true(encoding_equal(&group->slots.items[feed.slot], &wanted->event.codes.items[0].encoding));
            feeds++;
        }
    }
    assert_int_equal(feeds, has_use ? 1 : 0);
}

static void every_group_runs_and_every_event_with_a_use_is_counted_once(UNUSED void **state) {
    for (unsigned seed = 0; seed < 3000; seed++) {
        CLEANUP(arena_done) Arena arena = {0};
        Machine machine = {.core_types.count = 1};
        Planner planner = {.resolver = &(Resolver){.arena = &arena, .machine = &machine}, .error = &(Error){""}};
        Layout layout = {0};
        WantedEvents all = {0};
        free_counters = 1 + seed % 6;
        make_random_layout(&arena, seed, &layout);
        LIST_EACH(wanted, layout.events)
            assert_true(LIST_APPEND(&arena, all, wanted));
        assert_true(LIST_APPEND(&arena, planner.domains, &core) && LIST_APPEND(&arena, planner.domains, &software));

        assert_int_equal(planner_prune(&planner, &layout), 0);
        assert_int_equal(planner_pack(&planner, &layout), 0);
        assert_int_equal(planner_connect_series(&planner, &layout), 0);

        LIST_EACH(group, layout.groups) {
            assert_in_range(counters_for(group->slots.items, group->slots.count), 0, free_counters);
            assert_int_equal(group->slots.items[0].type, group->domain == &core ? CORE_TYPE : SOFTWARE_TYPE);
            assert_members_read_their_codes(group->members.items, group->members.count, group->slots.items);
        }
        LIST_EACH(metric, layout.metrics)
            check_metric(metric);
        LIST_EACH(wanted, all)
            check_event(&layout, wanted);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slots_leads_wherever_it_was_written_and_is_opened_once),
        cmocka_unit_test(only_a_portable_name_shares_a_counter),
        cmocka_unit_test(a_full_draft_has_room_for_its_leader),
        cmocka_unit_test(every_group_runs_and_every_event_with_a_use_is_counted_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
