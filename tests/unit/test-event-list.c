#include "common/events/event-list.h"
#include "tests/unit/refusal.h"

static Arena arena;

/* Each spelling between < and >, and each group between braces with its own modifiers after it. */
static const char *parsed(const char *text) {
    EventList list = {0};
    CLEANUP(buffer_done) Buffer shown = {0};
    assert_accepted(event_list_parse(&arena, text, "-e", &list, &error));
    LIST_EACH(item, list) {
        buffer_puts(&shown, item.braced ? "{" : "");
        LIST_EACH(spelling, item.spellings)
            buffer_printf(&shown, "<%s>", spelling);
        buffer_printf(&shown, "%s%s%s", item.braced ? "}" : "", item.pinned ? "D" : "", item.exclusive ? "e" : "");
    }
    return arena_strdup(&arena, buffer_text(&shown));
}

static int parse(const char *text, Error *error) {
    return event_list_parse(&arena, text, "-e", &(EventList){0}, error);
}

static void commas_and_spaces_part_events(UNUSED void **state) {
    assert_string_equal(parsed("cycles,instructions:u"), "<cycles><instructions:u>");
    assert_string_equal(parsed(" a ,, b\tc, "), "<a><b><c>");
    assert_string_equal(parsed(" , "), "");
}

static void terms_keep_their_commas(UNUSED void **state) {
    assert_string_equal(parsed("cpu/event=0xd1, umask=0x20/u,msr/tsc/"), "<cpu/event=0xd1, umask=0x20/u><msr/tsc/>");
    assert_string_equal(parsed("{cpu/a=1,b=2/,c}"), "{<cpu/a=1,b=2/><c>}");
}

static void braces_make_one_group(UNUSED void **state) {
    assert_string_equal(parsed("a,{b, c},{ d },e"), "<a>{<b><c>}{<d>}<e>");
}

static void group_modifiers_go_to_the_group_or_its_members(UNUSED void **state) {
    assert_string_equal(parsed("{a,b}:D,c"), "{<a><b>}D<c>");
    assert_string_equal(parsed("{a,b:k}:ueuuuuuuuuuG"), "{<a:uG><b:k:uG>}e");
    assert_string_equal(parsed("mine{a,b}:pS"), "{<a><b>}");
    assert_string_equal(parsed("{a,b}:Wu"), "<a:u><b:u>");
}

static void an_events_own_modifier_pins_its_group(UNUSED void **state) {
    assert_string_equal(parsed("a:D,cpu/b/ue,{c:D,d}"), "{<a:D>}D{<cpu/b/ue>}e{<c:D><d>}D");
    assert_string_equal(parsed("UOPS_ISSUED:ANY:c=1:e"), "<UOPS_ISSUED:ANY:c=1:e>");
}

static void mistakes_are_named(UNUSED void **state) {
    assert_refused(parse("{a,b", &error), "no closing }");
    assert_refused(parse("a}", &error), "unexpected '}'");
    assert_refused(parse("{a,{b}}", &error), "do not nest");
    assert_refused(parse("{ }", &error), "empty");
    assert_refused(parse("{a}:x", &error), "unknown group modifier 'x'");
    assert_refused(parse("cycles,msr/tsc", &error), "'msr/tsc' has no closing /");
}

static void random_lists_come_back_as_written(UNUSED void **state) {
    static const char *const spellings[] = {"cycles", "r20d1:u", "sched:sched_switch", "cpu/a=1,b=2/k", "p::E:M"};
    static const char *const separators[] = {",", ", ", " ,\t", " "};
    for (uint64_t round = 0, seed = 2; round < 1000; round++) {
        CLEANUP(buffer_done) Buffer text = {0};
        CLEANUP(buffer_done) Buffer expected = {0};
        for (uint64_t items = random_below(&seed, 5); items > 0; items--) {
            uint64_t members = random_below(&seed, 4);
            const char *open = members > 0 ? "{" : "", *close = members > 0 ? "}" : "";
            buffer_puts(&text, open);
            buffer_puts(&expected, open);
            for (uint64_t i = 0; i < MAX(members, 1); i++) {
                const char *spelling = spellings[random_below(&seed, ELEMENTS(spellings))];
                buffer_printf(&text, "%s%s", spelling, separators[random_below(&seed, ELEMENTS(separators))]);
                buffer_printf(&expected, "<%s>", spelling);
            }
            buffer_printf(&text, "%s,", close);
            buffer_puts(&expected, close);
        }
        assert_string_equal(parsed(buffer_text(&text)), buffer_text(&expected));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commas_and_spaces_part_events),
        cmocka_unit_test(terms_keep_their_commas),
        cmocka_unit_test(braces_make_one_group),
        cmocka_unit_test(group_modifiers_go_to_the_group_or_its_members),
        cmocka_unit_test(an_events_own_modifier_pins_its_group),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(random_lists_come_back_as_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
