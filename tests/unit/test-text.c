#include <jansson.h>

#include "common/base/arena.h"
#include "common/base/suggest.h"
#include "common/base/text.h"
#include "common/protocol/varlink.h"
#include "tests/unit/refusal.h"

static Arena arena;

static void assert_shown_as(const char *text, const char *expected) {
    CLEANUP(buffer_done) Buffer shown = {0};
    text_append_printable(&shown, text);
    assert_string_equal(buffer_text(&shown), expected);
    assert_int_equal(text_is_printable(text), text_equal(text, expected));
}

static void printable_text_is_left_alone(UNUSED void **state) {
    assert_shown_as("", "");
    assert_shown_as("a\\b \xc3\xbc \xe2\x82\xac \xf0\x9f\x98\x80", "a\\b \xc3\xbc \xe2\x82\xac \xf0\x9f\x98\x80");
}

static void control_characters_are_escaped(UNUSED void **state) {
    assert_shown_as("\x1b[2J\n\x7f", "\\x1b[2J\\x0a\\x7f");
    assert_shown_as("\xc2\x9b", "\\xc2\\x9b");
}

static void invalid_utf8_is_escaped(UNUSED void **state) {
    assert_shown_as("\xfc", "\\xfc");
    assert_shown_as("\xe2\x82", "\\xe2\\x82");
    assert_shown_as("\xc0\xaf", "\\xc0\\xaf");
    assert_shown_as("\xed\xa0\x80", "\\xed\\xa0\\x80");
    assert_shown_as("\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80");
}

static void any_bytes_become_text_that_jansson_takes(UNUSED void **state) {
    static const char bytes[] = "a\x1b\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xdf\xe0\xed\xef\xf0\xf4\xf5";
    for (uint64_t round = 0, seed = 5; round < 20000; round++) {
        char text[7] = "";
        for (size_t i = 0; i < sizeof(text) - 1; i++)
            text[i] = bytes[random_below(&seed, sizeof(bytes) - 1)];
        CLEANUP(buffer_done) Buffer shown = {0};
        text_append_printable(&shown, text);
        CLEANUP(json_decref) json_t *string = json_string(buffer_text(&shown));
        assert_non_null(string);
        assert_null(strpbrk(buffer_text(&shown), "\x1b\x7f"));
    }
}

static const char *suggested(const char *typed) {
    static const char *const candidates[] = {"interval", "cycles", "l3-misses", "l2-misses", "cs"};
    Suggestion suggestion = {.typed = typed};
    for (size_t i = 0; i < ELEMENTS(candidates); i++)
        suggestion_offer(&suggestion, candidates[i]);
    return arena_strdup(&arena, suggestion_phrase(&suggestion));
}

static void the_nearest_word_is_suggested(UNUSED void **state) {
    assert_string_equal(suggested("intervall"), "; did you mean 'interval'?");
    assert_string_equal(suggested("CYCELS"), "; did you mean 'cycles'?");
    assert_string_equal(suggested("l2_miss"), "; did you mean 'l2-misses'?");
    assert_string_equal(suggested("banana"), "");
    assert_string_equal(suggested(arena_printf(&arena, "%500s", "cycles")), "");
}

static void formatting_says_when_it_cut(UNUSED void **state) {
    char small[4];
    assert_true(text_format(small, sizeof(small), "%d", 123));
    assert_false(text_format(small, sizeof(small), "%d", 1234));
    assert_string_equal(small, "123");
}

static void a_buffer_holds_what_was_written_whatever_the_sizes(UNUSED void **state) {
    static char expected[1 << 17];
    CLEANUP(buffer_done) Buffer buffer = {0};
    size_t length = 0;
    for (uint64_t round = 0, seed = 6; round < 400; round++) {
        int width = 1 + (int)random_below(&seed, 300);
        buffer_printf(&buffer, "%*d", width, (int)(round % 10));
        length += (size_t)snprintf(expected + length, sizeof(expected) - length, "%*d", width, (int)(round % 10));
        size_t dropped = random_below(&seed, length / 8);
        buffer_drop_front(&buffer, dropped);
        length -= dropped;
        memmove(expected, expected + dropped, length + 1);
        assert_string_equal(buffer_text(&buffer), expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(printable_text_is_left_alone),
        cmocka_unit_test(control_characters_are_escaped),
        cmocka_unit_test(invalid_utf8_is_escaped),
        cmocka_unit_test(any_bytes_become_text_that_jansson_takes),
        cmocka_unit_test(the_nearest_word_is_suggested),
        cmocka_unit_test(formatting_says_when_it_cut),
        cmocka_unit_test(a_buffer_holds_what_was_written_whatever_the_sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
