#include "common/base/text.h"
#include "common/events/ini-file.h"
#include "tests/unit/refusal.h"

typedef struct Settings {
    const char *section_name;
    const char *title;
    bool is_on;
    StringList words;
} Settings;

static Arena arena;

static int begin(void *settings, const IniValue *name, void **ret_object) {
    ((Settings *)settings)->section_name = name->text;
    *ret_object = settings;
    return 0;
}

static int require_title(UNUSED void *root, void *settings, Error *error) {
    return ((Settings *)settings)->title ? 0 : error_set(error, EINVAL, "it has no title");
}

static const IniKey MAIN_KEYS[] = {
    {"title", ini_string, offsetof(Settings, title), false},
    {"is_on", ini_boolean, offsetof(Settings, is_on), false},
    {"words", ini_words, offsetof(Settings, words), true},
    {0},
};
static const IniKey PART_KEYS[] = {{"title", ini_string, offsetof(Settings, title), false}, {0}};
static const IniSection SECTIONS[] = {
    {"main", false, MAIN_KEYS, begin, NULL},
    {"part", true, PART_KEYS, begin, require_title},
    {0},
};

static int read_into(Settings *settings, const char *text, Error *error) {
    return ini_file_parse(&(IniSchema){SECTIONS, settings, &arena, NULL}, "x.conf", text, strlen(text), error);
}

static int parse(const char *text, Error *error) {
    return read_into(&(Settings){0}, text, error);
}

/* "title|is_on|word|word..." */
static const char *summary(const char *text) {
    Settings settings = {.title = ""};
    assert_accepted(read_into(&settings, text, &error));
    const char *shown = arena_printf(&arena, "%s|%d", settings.title ? settings.title : "(none)", settings.is_on);
    LIST_EACH(word, settings.words)
        shown = arena_printf(&arena, "%s|%s", shown, word);
    return shown;
}

static void quotes_and_comment_marks_inside_a_value_stay(UNUSED void **state) {
    assert_string_equal(summary("[main]\ntitle = \"a b\""), "a b|0");
    assert_string_equal(summary("[main]\ntitle = \"a\" / \"b\""), "\"a\" / \"b\"|0");
    assert_string_equal(summary("[main]\ntitle = a#b;c=d:e"), "a#b;c=d:e|0");
    assert_string_equal(summary("[main]\ntitle ="), "(none)|0");
}

static void a_list_goes_on_after_a_comma(UNUSED void **state) {
    assert_string_equal(summary("[main]\nwords = a,\n  b:u, ; why\n\n# c,\n  p/x=1/\nis_on = yes"), "|1|a|b:u|p/x=1/");
    assert_string_equal(summary("[main]\nwords = a,\ntitle = t"), "t|0|a");
    assert_string_equal(summary("[main]\nwords = a,"), "|0|a");
}

static void a_list_adds_up_in_a_section_and_starts_anew_in_the_next(UNUSED void **state) {
    assert_string_equal(summary("[main]\nwords = a\nwords = b"), "|0|a|b");
    assert_string_equal(summary("[main]\nwords = a\n[main]\nwords = b"), "|0|b");
}

static void plus_adds_to_the_list_of_an_earlier_section(UNUSED void **state) {
    assert_string_equal(summary("[main]\nwords = a\n[main]\nwords += b,\n c"), "|0|a|b|c");
    assert_string_equal(summary("[main]\nwords = a,\nwords+=b"), "|0|a|b");
    assert_string_equal(summary("[main]\ntitle: a += b"), "a += b|0");
}

static void long_lines_are_not_cut(UNUSED void **state) {
    const char *title = arena_printf(&arena, "a%*s", 100000, "z");
    assert_string_equal(summary(arena_printf(&arena, "[main]\ntitle=%s", title)), arena_printf(&arena, "%s|0", title));
}

static void a_section_has_its_name(UNUSED void **state) {
    Settings settings = {0};
    assert_accepted(read_into(&settings, "[ Part  My name ] # why\ntitle = t", &error));
    assert_string_equal(settings.section_name, "My name");
    assert_accepted(read_into(&settings, arena_printf(&arena, "[part %0200d]\ntitle = t", 1), &error));
    assert_int_equal(strlen(settings.section_name), 200);
}

static void mistakes_have_their_line_and_cause(UNUSED void **state) {
    assert_refused(parse("\n[main]\r\n\r\ntitel = x", &error), "x.conf:4: unknown key 'titel' in [main]; did you mean");
    assert_refused(parse("[mian]", &error), "x.conf:1: unknown section [mian]; did you mean 'main'?");
    assert_refused(parse("[part a]\nwords = x", &error), "x.conf:2: 'words' belongs in a [main] section");
    assert_refused(parse("colour = x", &error), "x.conf:1: 'colour' comes before any [section]");
    assert_refused(parse("[main]\ntitle = a\ntitle = b", &error), "x.conf:3: title: it is set twice");
    assert_refused(parse("[main]\nis_on = maybe", &error), "x.conf:2: is_on: 'maybe'");
    assert_refused(parse("[main]\nwords = a\n  b", &error), "x.conf:3: expected 'key = value'");
    assert_refused(parse("\n[part a]\n\n[main]", &error), "x.conf:2: it has no title");
    assert_refused(parse("[part]", &error), "[part NAME]");
    assert_refused(parse("[main", &error), "no closing ]");
    assert_refused(parse("[main] title = a", &error), "text follows the section header");
    assert_refused(parse("[main]\ntitle += a", &error), "x.conf:2: title: += adds to a list");
    assert_refused(parse("[main]\ntitle = \xfc", &error), "not UTF-8");
    assert_refused(ini_file_parse(&(IniSchema){SECTIONS, NULL, &arena, NULL}, "x.conf", "[\0m\0", 4, &error), "UTF-16");
}

#define PICK(seed, ...) ((const char *[]){__VA_ARGS__})[random_below(seed, ELEMENTS(((const char *[]){__VA_ARGS__})))]

static void any_way_of_saving_reads_the_same(UNUSED void **state) {
    for (uint64_t round = 0, seed = 8; round < 2000; round++) {
        const char *lines[] = {
            PICK(&seed, "[main]", "[MAIN]", "[ main ]"),
            PICK(&seed, "title = a b", "Title=a b", "title\u00a0=\u00a0a\u00a0b", "TITLE\t=\t'a b'"),
            PICK(&seed, "words = x,", "WORDS=x ,"),
            PICK(&seed, "y, z", "y,z,", "y z"),
            PICK(&seed, "is_on = yes", "Is-On = TRUE"),
        };
        const char *newline = PICK(&seed, "\n", "\r\n", "\r");
        CLEANUP(buffer_done) Buffer text = {0};
        buffer_puts(&text, PICK(&seed, "", "\xef\xbb\xbf"));
        for (size_t i = 0; i < ELEMENTS(lines); i++) {
            if (random_below(&seed, 3) == 0)
                buffer_printf(&text, "%s%s", PICK(&seed, "", " \t", "# [a] = b,", "  ; c"), newline);
            buffer_printf(&text, "%s%s", PICK(&seed, "", "  ", "\t", "\u00a0"), lines[i]);
            buffer_puts(&text, PICK(&seed, "", "  ", " # why", "\t; why, too,"));
            buffer_puts(&text, i + 1 < ELEMENTS(lines) || round % 2 ? newline : "");
        }
        if (!text_equal(summary(buffer_text(&text)), "a b|1|x|y|z"))
            fail_msg("this was misread:\n%s", buffer_text(&text));
        arena_done(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quotes_and_comment_marks_inside_a_value_stay),
        cmocka_unit_test(a_list_goes_on_after_a_comma),
        cmocka_unit_test(a_list_adds_up_in_a_section_and_starts_anew_in_the_next),
        cmocka_unit_test(plus_adds_to_the_list_of_an_earlier_section),
        cmocka_unit_test(long_lines_are_not_cut),
        cmocka_unit_test(a_section_has_its_name),
        cmocka_unit_test(mistakes_have_their_line_and_cause),
        cmocka_unit_test(any_way_of_saving_reads_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
