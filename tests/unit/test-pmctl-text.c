#include <locale.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include "clients/pmctl/text/number.h"
#include "clients/pmctl/text/output.h"

#include <cmocka.h>

static void numbers_have_three_digits_and_never_a_false_zero(UNUSED void **state) {
    static const struct {
        double value;
        const char *text;
    } cases[] = {{0, "0"},          {0.0004, "4e-04"}, {0.004, "0.004"}, {0.9996, "1.00"},
                 {9.996, "10.0"},   {456, "456"},      {999.6, "1.00k"}, {999600, "1.00M"},
                 {-7890, "-7.89k"}, {NAN, "-"},        {INFINITY, "-"}};
    for (size_t i = 0; i < ELEMENTS(cases); i++)
        assert_string_equal(format_number(cases[i].value).text, cases[i].text);
    assert_string_equal(format_count(1234567.4).text, "1,234,567");
    assert_string_equal(format_share(0.00001).text, "<.01%");
}

static void coverage_never_rounds_to_all_or_nothing(UNUSED void **state) {
    assert_string_equal(format_coverage(1).text, "100%");
    assert_string_equal(format_coverage(0.996).text, "99%");
    assert_string_equal(format_coverage(0.001).text, "1%");
    assert_string_equal(format_coverage(0).text, "0%");
}

static void check_display(const char *locale, const char *text, const char *shown, int columns) {
    CLEANUP(buffer_done) Buffer buffer = {0};
    assert_non_null(setlocale(LC_CTYPE, locale));
    assert_int_equal(display_append(&buffer, text), columns);
    assert_string_equal(buffer_text(&buffer), shown);
}

static void a_terminal_gets_no_control_characters(UNUSED void **state) {
    check_display("C.UTF-8", "a\033[2Jb", "a\\x1b[2Jb", 9);
    check_display("C.UTF-8", "\xc2\x9b", "\\xc2\\x9b", 8);
    check_display("C.UTF-8", "\xe2\x80\xae", "\\xe2\\x80\\xae", 12); /* NOLINT(misc-misleading-bidirectional) */
    check_display("C.UTF-8", "\xff\xe6\x97", "\\xff\\xe6\\x97", 12);
    check_display("C.UTF-8", "日本", "日本", 4);
    check_display("C", "é", "\\xc3\\xa9", 8);
}

static void csv_text_is_quoted_and_never_a_formula(UNUSED void **state) {
    static const char *const cases[][2] = {
        {"plain", "plain"}, {"a,b", "\"a,b\""}, {"a\"b", "\"a\"\"b\""}, {"=1+1", "'=1+1"},   {" @x", "' @x"},
        {"+1", "'+1"},      {"-1", "'-1"},      {"a;=1", "\"a;=1\""},   {"\t=1", "\\x09=1"}, {"a\nb", "a\\x0ab"},
    };
    for (size_t i = 0; i < ELEMENTS(cases); i++) {
        char written[32] = "";
        FILE *stream = fmemopen(written, sizeof(written), "w");
        print_csv_text(stream, cases[i][0]);
        fclose(stream);
        assert_string_equal(written, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_have_three_digits_and_never_a_false_zero),
        cmocka_unit_test(coverage_never_rounds_to_all_or_nothing),
        cmocka_unit_test(a_terminal_gets_no_control_characters),
        cmocka_unit_test(csv_text_is_quoted_and_never_a_formula),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
