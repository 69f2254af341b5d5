#include "common/base/quantity.h"
#include "tests/unit/refusal.h"

static uint64_t duration(const char *text) {
    uint64_t ns = 0;
    assert_accepted(parse_duration(text, &ns, &error));
    return ns;
}

static uint64_t size(const char *text) {
    uint64_t bytes = 0;
    assert_accepted(parse_size(text, &bytes, &error));
    return bytes;
}

static void durations_take_units_fractions_and_sums(UNUSED void **state) {
    assert_int_equal(duration("100ms"), 100 * NS_PER_MS);
    assert_int_equal(duration("0.29 s"), 290 * NS_PER_MS);
    assert_int_equal(duration("1h30m"), 90 * NS_PER_MINUTE);
    assert_int_equal(duration("2 Days 5 MIN"), 48 * NS_PER_HOUR + 5 * NS_PER_MINUTE);
    assert_int_equal(duration("0"), 0);
}

static void a_duration_is_never_guessed(UNUSED void **state) {
    static const char *const malformed[] = {"",       "100",   "ms",       "-1s",  "1,5s",
                                            "1.2.3s", "1e3ms", "5 months", "1m30", ".s"};
    uint64_t ns;
    for (size_t i = 0; i < ELEMENTS(malformed); i++)
        assert_refused(parse_duration(malformed[i], &ns, &error), "is not a duration");
    assert_refused(parse_duration("99999999999d", &ns, &error), "too long");
}

static void sizes_are_powers_of_1024(UNUSED void **state) {
    uint64_t bytes;
    assert_int_equal(size("4096"), 4096);
    assert_int_equal(size("32768K"), 32 << 20);
    assert_int_equal(size("1.5 GiB"), 3 << 29);
    assert_int_equal(size("64mb"), 64 << 20);
    assert_refused(parse_size("64X", &bytes, &error), "'64X' is not a size");
    assert_refused(parse_size("1 000", &bytes, &error), "is not a size");
    assert_refused(parse_size("99999999999G", &bytes, &error), "is not a size");
}

static void a_percentage_needs_its_sign(UNUSED void **state) {
    double share = 0;
    assert_accepted(parse_percent("0.5 %", &share, &error));
    assert_near(share, 0.005, 1e-12);
    assert_refused(parse_percent("0.5", &share, &error), "is not a percentage");
    assert_refused(parse_percent("0%", &share, &error), "above 0%");
    assert_refused(parse_percent("101%", &share, &error), "up to 100%");
}

static void booleans_take_the_usual_words(UNUSED void **state) {
    static const char *const words[] = {"No", "YES", "false", "True", "off", "on", "0", "1"};
    bool value = true;
    for (size_t i = 0; i < ELEMENTS(words); i++) {
        assert_accepted(parse_boolean(words[i], &value, &error));
        assert_int_equal(value, i % 2);
    }
    assert_refused(parse_boolean("maybe", &value, &error), "neither yes nor no");
}

static void whole_numbers_neither_wrap_nor_turn_octal(UNUSED void **state) {
    static const char *const malformed[] = {"", "-1", "+1", " 1", "1 ", "0x", "1f", "18446744073709551616"};
    uint64_t value = 0;
    for (size_t i = 0; i < ELEMENTS(malformed); i++)
        assert_int_equal(parse_u64(malformed[i], &value), -EINVAL);
    assert_true(parse_u64("010", &value) == 0 && value == 10);
    assert_true(parse_u64("0XFFFFFFFFffffffff", &value) == 0 && value == UINT64_MAX);
    assert_accepted(parse_count("64", 1, 64, &value, &error));
    assert_refused(parse_count("65", 1, 64, &value, &error), "from 1 to 64");
}

static void amounts_are_shown_in_their_largest_unit(UNUSED void **state) {
    assert_string_equal(format_duration(100 * NS_PER_MS).text, "100ms");
    assert_string_equal(format_duration(90 * NS_PER_SECOND).text, "1.5m");
    assert_string_equal(format_duration(24 * NS_PER_HOUR).text, "24h");
    assert_string_equal(format_size(1023).text, "1023 B");
    assert_string_equal(format_size(64 << 20).text, "64 MiB");
}

static void what_is_shown_can_be_typed_back(UNUSED void **state) {
    for (uint64_t round = 0, seed = 4; round < 2000; round++) {
        uint64_t amount = NS_PER_US + random_below(&seed, UINT64_C(1) << random_below(&seed, 56));
        assert_near(duration(format_duration(amount).text), amount, 0.05);
        assert_near(size(format_size(amount).text), amount, 0.05);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_take_units_fractions_and_sums),
        cmocka_unit_test(a_duration_is_never_guessed),
        cmocka_unit_test(sizes_are_powers_of_1024),
        cmocka_unit_test(a_percentage_needs_its_sign),
        cmocka_unit_test(booleans_take_the_usual_words),
        cmocka_unit_test(whole_numbers_neither_wrap_nor_turn_octal),
        cmocka_unit_test(amounts_are_shown_in_their_largest_unit),
        cmocka_unit_test(what_is_shown_can_be_typed_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
