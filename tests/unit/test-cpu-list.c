#include "common/linux/cpu-list.h"
#include "tests/unit/refusal.h"

static void assert_reads_as(const char *text, const char *expected) {
    CpuList list;
    CLEANUP(buffer_done) Buffer shown = {0};
    assert_accepted(cpu_list_parse(text, &list, &error));
    cpu_list_format(&list, &shown);
    assert_string_equal(buffer_text(&shown), expected);
}

static void ranges_are_merged_and_sorted(UNUSED void **state) {
    assert_reads_as("8,0-3", "0-3,8");
    assert_reads_as(" 0 - 2 , 3 5,5,", "0-3,5");
    assert_reads_as("63-64,8191", "63-64,8191");
    assert_reads_as("010", "10");
    assert_reads_as("", "");
}

static void a_stride_starts_at_the_first_cpu(UNUSED void **state) {
    assert_reads_as("1-10:5", "1,6");
    assert_reads_as("0-4:2", "0,2,4");
}

static void mistakes_are_named(UNUSED void **state) {
    static const char *const malformed[] = {"a", "-1", "1-", "1--2", "1-2-3", "0-4:", "0-4:0", "1.5", "0x3", "1;2"};
    CpuList list;
    for (size_t i = 0; i < ELEMENTS(malformed); i++)
        assert_refused(cpu_list_parse(malformed[i], &list, &error), "is not a CPU list");
    assert_refused(cpu_list_parse("3-1", &list, &error), "3-1 runs backwards");
    assert_refused(cpu_list_parse("8192", &list, &error), "highest CPU number, 8191");
    assert_refused(cpu_list_parse("0-99999999999999999999999", &list, &error), "highest CPU number");
}

static void random_sets_survive_formatting_and_walking(UNUSED void **state) {
    for (uint64_t round = 0, seed = 3; round < 200; round++) {
        CpuList list = {0}, parsed, walked = {0};
        size_t count = 0;
        uint64_t longest_gap = 1 + random_below(&seed, round % 2 ? 3 : 300);
        for (uint64_t cpu = random_below(&seed, 70); cpu < CPU_LIMIT; cpu += 1 + random_below(&seed, longest_gap)) {
            cpu_list_add(&list, (int)cpu);
            count++;
        }
        CLEANUP(buffer_done) Buffer text = {0};
        cpu_list_format(&list, &text);
        assert_accepted(cpu_list_parse(buffer_text(&text), &parsed, &error));
        CPU_LIST_FOREACH(cpu, &parsed)
            cpu_list_add(&walked, cpu);
        assert_memory_equal(&walked, &list, sizeof(list));
        assert_int_equal(cpu_list_count(&parsed), count);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_are_merged_and_sorted),
        cmocka_unit_test(a_stride_starts_at_the_first_cpu),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(random_sets_survive_formatting_and_walking),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
