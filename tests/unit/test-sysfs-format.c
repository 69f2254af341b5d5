#include "common/base/text.h"
#include "common/events/event-sysfs.h"
#include "common/events/pmu-names.h"
#include "tests/unit/refusal.h"

static void a_value_is_spread_over_split_ranges(UNUSED void **state) {
    uint64_t config[3] = {0};
    assert_int_equal(sysfs_format_apply("config:0-7,32-35", 0x1a0, config), 0);
    assert_int_equal(sysfs_format_apply("config:8-15", 0x1e, config), 0);
    assert_int_equal(sysfs_format_apply("config1:0-63", UINT64_MAX, config), 0);
    assert_int_equal(sysfs_format_apply("config2:63", 1, config), 0);
    assert_memory_equal(config, ((uint64_t[]){0x100001ea0, UINT64_MAX, UINT64_C(1) << 63}), sizeof(config));
}

static void what_cannot_be_set_changes_nothing(UNUSED void **state) {
    static const char *const malformed[] = {"",          "config",     "config3:0-7", "conf:0",
                                            "config:64", "config:7-0", "config:x"};
    uint64_t config[3] = {5};
    for (size_t i = 0; i < ELEMENTS(malformed); i++)
        assert_int_equal(sysfs_format_apply(malformed[i], 1, config), -EINVAL);
    assert_int_equal(sysfs_format_apply("config:0-7,32-35", 0x1000, config), -ERANGE);
    assert_memory_equal(config, ((uint64_t[3]){5}), sizeof(config));
}

static void random_fields_replace_their_bits_and_no_others(UNUSED void **state) {
    for (uint64_t round = 0, seed = 9; round < 2000; round++) {
        uint64_t low = random_below(&seed, 16), low_width = 1 + random_below(&seed, 16);
        uint64_t high = 32 + random_below(&seed, 17), high_width = 1 + random_below(&seed, 16);
        uint64_t low_ones = (UINT64_C(1) << low_width) - 1, high_ones = (UINT64_C(1) << high_width) - 1;
        uint64_t value = random_below(&seed, UINT64_C(1) << (low_width + high_width));
        uint64_t before = random_below(&seed, UINT64_MAX), config[3] = {0, before};
        char format[48];
        text_format(format, sizeof(format), "config1:%d-%d,%d-%d", (int)low, (int)(low + low_width - 1), (int)high,
                    (int)(high + high_width - 1));

        assert_int_equal(sysfs_format_apply(format, value, config), 0);
        assert_int_equal(config[1], (before & ~(low_ones << low | high_ones << high)) | (value & low_ones) << low |
                                        (value >> low_width) << high);
    }
}

static void a_pmu_name_stands_for_its_instances_alone(UNUSED void **state) {
    assert_true(pmu_name_matches("uncore_imc", "uncore_imc"));
    assert_true(pmu_name_matches("uncore_imc", "uncore_imc_11"));
    assert_true(pmu_name_matches("imc", "uncore_imc_0"));
    assert_true(pmu_name_matches("armv8_pmuv3", "armv8_pmuv3_0"));
    assert_true(pmu_name_matches("hisi_sccl*_ddrc*", "hisi_sccl1_ddrc0"));
    assert_false(pmu_name_matches("uncore_imc", "uncore_imc_free_running_0"));
    assert_false(pmu_name_matches("cpu", "cpu_core"));
    assert_false(pmu_name_matches("uncore_imc_1", "uncore_imc_10"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_is_spread_over_split_ranges),
        cmocka_unit_test(what_cannot_be_set_changes_nothing),
        cmocka_unit_test(random_fields_replace_their_bits_and_no_others),
        cmocka_unit_test(a_pmu_name_stands_for_its_instances_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
