#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "clients/pmctl/commands/hotspots/address-space.h"
#include "clients/pmctl/commands/hotspots/period.h"
#include "clients/pmctl/commands/hotspots/rings.h"
#include "clients/pmctl/text/function-name.h"

enum {
    ADDRESSES = 64,
    RING_BYTES = 256,
};

static uint64_t next_random(uint64_t *seed) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return *seed >> 33;
}

static void test_mappings_replace_each_other_as_in_the_kernel(UNUSED void **state) {
    AddressSpace space = {0};
    uint64_t offset_at[ADDRESSES] = {0}, seed = 1; /* 0 where nothing is mapped. */
    for (uint64_t round = 1; round < 2000; round++) {
        uint64_t start = next_random(&seed) % ADDRESSES, end = start + 1 + next_random(&seed) % (ADDRESSES - start);
        bool removes = next_random(&seed) % 4 == 0;
        Mapping mapping = {.start = start, .end = end, .offset = round * ADDRESSES};
        assert_int_equal(removes ? address_space_remove(&space, start, end) : address_space_add(&space, mapping), 0);
        for (uint64_t address = start; address < end; address++)
            offset_at[address] = removes ? 0 : mapping.offset + address - start;

        for (uint64_t address = 0; address < ADDRESSES; address++) {
            const Mapping *found = address_space_find(&space, address);
            assert_int_equal(found ? found->offset + address - found->start : 0, offset_at[address]);
        }
    }
    address_space_done(&space);
}

static void test_the_period_is_a_prime_that_gives_the_aim(UNUSED void **state) {
    assert_true(period_aim(5 * NS_PER_SECOND) == 2000);
    assert_int_equal(period_for(2e6, 2000, 1), 1009);
    assert_int_equal(period_for(0, 2000, 1), 1);
    assert_int_equal(period_for(0, 2000, 100000), 100003);
}

static void test_only_a_flood_raises_the_period(UNUSED void **state) {
    uint64_t now_ns = 0, round_ns = 10 * NS_PER_MS;
    FloodGuard guard = flood_guard_start(2000, now_ns);
    for (int i = 0; i < 1000; i++)
        assert_int_equal(flood_guard_check(&guard, 101, 70, now_ns += round_ns), 101);
    assert_int_equal(flood_guard_check(&guard, 101, 1500, now_ns += round_ns), 101);
    /* 200,000 samples a second are 100 times the aim. */
    assert_int_equal(flood_guard_check(&guard, 101, 2000, now_ns += round_ns), 10103);
    assert_int_equal(flood_guard_check(&guard, 10103, 0, now_ns + round_ns), 10103);
}

typedef struct FakeRing {
    struct perf_event_mmap_page page;
    unsigned char data[RING_BYTES];
} FakeRing;

typedef struct Taken {
    uint64_t times[16];
    size_t count;
} Taken;

static void write_sample(FakeRing *fake, uint64_t time_ns) {
    SampleRecord sample = {.header = {PERF_RECORD_SAMPLE, 0, sizeof(sample)}, .time_ns = time_ns};
    for (size_t i = 0; i < sizeof(sample); i++)
        memcpy(&fake->data[fake->page.data_head++ % RING_BYTES], (const char *)&sample + i, 1);
}

static int take(UNUSED PerfRing *ring, const RecordHeader *record, void *userdata) {
    Taken *taken = userdata;
    taken->times[taken->count++] = record_time(record);
    return 0;
}

static void test_rings_are_merged_by_time_across_their_ends(UNUSED void **state) {
    FakeRing fakes[2] = {0};
    PerfRing items[2];
    for (size_t i = 0; i < 2; i++) {
        fakes[i].page.data_offset = offsetof(FakeRing, data);
        fakes[i].page.data_head = RING_BYTES - 16;
        items[i] = (PerfRing){.page = &fakes[i].page, .size = RING_BYTES, .tail = RING_BYTES - 16};
    }
    uint64_t future_ns = record_clock_ns() + NS_PER_HOUR;
    write_sample(&fakes[0], 2);
    write_sample(&fakes[0], 3);
    write_sample(&fakes[0], future_ns);
    write_sample(&fakes[1], 1);
    write_sample(&fakes[1], 4);

    Taken drained = {0}, left = {0};
    assert_int_equal(rings_drain(&(PerfRings){items, 2}, take, &drained), 0);
    assert_int_equal(rings_peek(&(PerfRings){items, 2}, take, &left), 0);
    assert_memory_equal(&drained, (&(Taken){{1, 2, 3, 4}, 4}), sizeof(Taken));
    assert_memory_equal(&left, (&(Taken){{future_ns}, 1}), sizeof(Taken));
    assert_int_equal(fakes[1].page.data_tail, fakes[1].page.data_head);
}

static void test_the_rings_of_512_cpus_stay_small(UNUSED void **state) {
    assert_true(512 * ring_size_for(512) <= MAX(16 << 20, 512 * (size_t)sysconf(_SC_PAGESIZE)));
}

static void test_long_names_lose_their_template_arguments(UNUSED void **state) {
    static const char *const cases[][2] = {
        {"std::vector<int, std::allocator<int> >::push_back", "std::vector<int, std::allocator<int> >::push_back"},
        {"std::__detail::_Map_base<std::basic_string<char>, std::pair<int, long> >::operator<<",
         "std::__detail::_Map_base<...>::operator<<"},
        {"<alloc::collections::BTreeMap<usize, fn() -> u64> as core::ops::Drop>::drop::<u8>",
         "<alloc::collections::BTreeMap<...> as core::ops::Drop>::drop::<u8>"},
        {"a_name_that_was_cut_short<in_the_middle_of_its_arguments, and_so_on...",
         "a_name_that_was_cut_short<in_the_middle_of_its_arguments, and_so_on..."},
    };
    for (size_t i = 0; i < ELEMENTS(cases); i++)
        assert_string_equal(function_name_shorten(cases[i][0]).text, cases[i][1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_mappings_replace_each_other_as_in_the_kernel),
        cmocka_unit_test(test_the_period_is_a_prime_that_gives_the_aim),
        cmocka_unit_test(test_only_a_flood_raises_the_period),
        cmocka_unit_test(test_rings_are_merged_by_time_across_their_ends),
        cmocka_unit_test(test_the_rings_of_512_cpus_stay_small),
        cmocka_unit_test(test_long_names_lose_their_template_arguments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
