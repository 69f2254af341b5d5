#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <cmocka.h>

#include "clients/pmctl/symbols/demangle.h"
#include "clients/pmctl/symbols/jit-map.h"
#include "clients/pmctl/symbols/kernel-symbols.h"
#include "clients/pmctl/symbols/sandbox.h"
#include "common/base/text.h"

static const char *name_at(const Lookup *lookup, size_t index) {
    return lookup_text(lookup, lookup->shared->answers[index].name) ?: "-";
}

static void expect_names(const Lookup *lookup, const char *expected) {
    CLEANUP(buffer_done) Buffer names = {0};
    for (size_t i = 0; i < lookup->count; i++)
        buffer_printf(&names, "%s%s", i > 0 ? "," : "", name_at(lookup, i));
    assert_string_equal(buffer_text(&names), expected);
}

static void expect_from_jit_map(const char *settled, const char *later, const char *expected) {
    static const uint64_t addresses[] = {0xfff, 0x1000, 0x100f, 0x1010, 0x2000};
    char map[256];
    text_format(map, sizeof(map), "%s%s", settled, later);
    CLEANUP(lookup_done) Lookup lookup = {0};
    assert_int_equal(lookup_init(&lookup, addresses, ELEMENTS(addresses)), 0);
    assert_int_equal(jit_map_find_functions(map, strlen(map), strlen(settled), &lookup), 0);
    expect_names(&lookup, expected);
}

static void test_a_jit_map_names_only_what_lies_in_a_line(UNUSED void **state) {
    expect_from_jit_map("1000 10 JS:*f a.js:1\n", "", "-,JS:*f a.js:1,JS:*f a.js:1,-,-");
    expect_from_jit_map("0x0000000000001000 0x1 java\r\n", "", "-,java,-,-,-");
    expect_from_jit_map("junk\n1000 10\n1000\n\n10000000000001000 1 wraps\n2000 1 good\n1000 10 half a li", "",
                        "-,-,-,-,good");
    expect_from_jit_map("ffffffffffffffff ffffffffffffffff wraps\n", "", "-,-,-,-,-");
}

static void test_an_address_that_a_jit_reused_during_the_run_has_no_name(UNUSED void **state) {
    expect_from_jit_map("1000 20 old\n1000 10 new\n", "2000 1 late\n", "-,new,new,old,late");
    expect_from_jit_map("1000 20 old\n", "1000 10 new\n", "-,-,-,old,-");
    expect_from_jit_map("1000 10 same\n", "1000 10 same\n", "-,same,same,-,-");
}

static const char KALLSYMS[] = "0000000000000000 A fixed_percpu_data\n"
                               "ffff000000001000 T _stext\n"
                               "ffff000000001000 t __first\n"
                               "ffff000000001100 T __sched_text_start\n"
                               "ffff000000001100 t __schedule\n"
                               "ffff000000001200 T __memcpy\n"
                               "ffff000000001200 W memcpy\n"
                               "ffff000000001300 T _etext\n"
                               "ffff000000002000 D data\n"
                               "ffff000000009100 t xfs_last\t[xfs]\n"
                               "ffff000000009000 t xfs_first\t[xfs]\n"
                               "ffff00000000a000 t bpf_prog_1\t[bpf]\n"
                               "ffff00000000b000 t bpf_prog_2\t[bpf]\n";

static int find_in_kernel(const char *list, Lookup *lookup, const uint64_t *addresses, size_t count) {
    CLEANUP(fclose) FILE *symbols = fmemopen((char *)list, strlen(list), "r");
    assert_int_equal(lookup_init(lookup, addresses, count), 0);
    return kernel_find_functions(symbols, lookup);
}

static void test_the_kernel_is_named_only_between_symbols_of_one_module(UNUSED void **state) {
    static const uint64_t addresses[] = {0xffff000000000010, 0xffff000000001000, 0xffff000000001100, 0xffff000000001101,
                                         0xffff0000000012ff, 0xffff000000001300, 0xffff000000002001, 0xffff000000009001,
                                         0xffff000000009101, 0xffff00000000a001, 0xffff00000000b001};
    CLEANUP(lookup_done) Lookup lookup = {0};
    assert_int_equal(find_in_kernel(KALLSYMS, &lookup, addresses, ELEMENTS(addresses)), 0);
    expect_names(&lookup, "-,__first,__schedule,__schedule,memcpy,-,-,xfs_first,-,-,-");
    assert_string_equal(lookup_text(&lookup, lookup.shared->answers[7].module), "[xfs]");
    assert_string_equal(lookup_text(&lookup, lookup.shared->answers[9].module), "[bpf]");

    CLEANUP(lookup_done) Lookup alone = {0};
    assert_int_equal(find_in_kernel(KALLSYMS, &alone, addresses + 4, 1), 0);
    expect_names(&alone, "memcpy");
}

static void test_hidden_kernel_addresses_are_a_denial(UNUSED void **state) {
    CLEANUP(lookup_done) Lookup lookup = {0};
    assert_int_equal(find_in_kernel("0000000000000000 T _stext\n", &lookup, &(uint64_t){0x1000}, 1), -EPERM);
}

static void test_symbols_read_as_in_their_source(UNUSED void **state) {
    static const char *const cases[][2] = {
        {"malloc", "malloc"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector<int, std::allocator<int> >::push_back"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_RNvNtCs1234_4shop4cart5total", "shop::cart::total"},
        {"_Znot_mangled", "_Znot_mangled"},
        {"main.(*Server).handle", "main.(*Server).handle"},
    };
    CLEANUP(lookup_done) Lookup lookup = {0};
    assert_int_equal(lookup_init(&lookup, NULL, 1), 0);
    for (size_t i = 0; i < ELEMENTS(cases); i++)
        assert_string_equal(lookup_text(&lookup, lookup_add_symbol(&lookup, cases[i][0])), cases[i][1]);
}

static void test_a_symbol_that_stands_for_gigabytes_is_cut_short(UNUSED void **state) {
    CLEANUP(buffer_done) Buffer symbol = {0};
    buffer_puts(&symbol, "_Z1fI1PIiiE");
    /* Each further argument is a pair of the one before. */
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
        buffer_printf(&symbol, "S0_IS%c_S%c_E", *digit, *digit);
    buffer_puts(&symbol, "Evv");
    CLEANUP(lookup_done) Lookup lookup = {0};
    assert_int_equal(lookup_init(&lookup, NULL, 1), 0);
    const char *name = lookup_text(&lookup, lookup_add_symbol(&lookup, symbol.data));
    assert_true(text_after(name, "f<P<int, int>, P<P<") && text_ends_with(name, "..."));
    assert_int_equal(strlen(name), FUNCTION_NAME_MAX);
}

static void test_what_a_parser_leaves_cannot_lead_astray(UNUSED void **state) {
    CLEANUP(lookup_done) Lookup lookup = {0};
    assert_int_equal(lookup_init(&lookup, NULL, 1), 0);
    memset(lookup.texts, 'x', lookup.texts_size);
    lookup.shared->identity = (DebugIdentity){.build_id = "abcd/../..", .link = "../../etc/shadow"};
    lookup_seal(&lookup);
    assert_string_equal(lookup.shared->identity.build_id, "");
    assert_string_equal(lookup.shared->identity.link, "");
    assert_int_equal(strlen(lookup_text(&lookup, 1)), lookup.texts_size - 2);
    assert_null(lookup_text(&lookup, UINT32_MAX));
}

static int parse_in_sandbox(SandboxLimits limits, FileParser parse) {
    CLEANUP(close) int fd = memfd_create("input", MFD_CLOEXEC);
    assert_int_equal(write(fd, "input", 5), 5);
    return sandbox_parse(fd, limits, parse, NULL);
}

static int check_input(const void *bytes, size_t size, UNUSED void *userdata) {
    return size == 5 && memcmp(bytes, "input", 5) == 0 ? 0 : -EINVAL;
}

static int try_system_calls(UNUSED const void *bytes, UNUSED size_t size, UNUSED void *userdata) {
    bool all_fail = open("/dev/null", O_RDONLY | O_CLOEXEC) < 0 && socket(AF_UNIX, SOCK_STREAM, 0) < 0 &&
                    write(STDOUT_FILENO, "", 0) < 0 && kill(getppid(), 0) < 0;
    return all_fail ? 0 : -EINVAL;
}

static int never_end(UNUSED const void *bytes, UNUSED size_t size, UNUSED void *userdata) {
    for (volatile bool going = true; going;)
        continue;
    return 0;
}

static int take_much_memory(UNUSED const void *bytes, UNUSED size_t size, UNUSED void *userdata) {
    void *memory = mmap(NULL, 2 * SANDBOX_MEMORY_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? -ENOMEM : 0;
}

static int crash(const void *bytes, UNUSED size_t size, UNUSED void *userdata) {
    *(volatile char *)bytes = 0;
    return 0;
}

static void test_the_sandbox_holds_a_parser_to_its_limits(UNUSED void **state) {
    SandboxLimits limits = {.file_bytes = 5, .time_ns = NS_PER_MINUTE};
    assert_int_equal(parse_in_sandbox(limits, check_input), 0);
    assert_int_equal(parse_in_sandbox(limits, try_system_calls), 0);
    assert_int_equal(parse_in_sandbox(limits, take_much_memory), -ENOMEM);
    assert_int_equal(parse_in_sandbox(limits, crash), -EFAULT);
    assert_int_equal(parse_in_sandbox((SandboxLimits){4, NS_PER_MINUTE}, check_input), -EFBIG);
    assert_int_equal(parse_in_sandbox((SandboxLimits){5, 50 * NS_PER_MS}, never_end), -ETIME);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_jit_map_names_only_what_lies_in_a_line),
        cmocka_unit_test(test_an_address_that_a_jit_reused_during_the_run_has_no_name),
        cmocka_unit_test(test_the_kernel_is_named_only_between_symbols_of_one_module),
        cmocka_unit_test(test_hidden_kernel_addresses_are_a_denial),
        cmocka_unit_test(test_symbols_read_as_in_their_source),
        cmocka_unit_test(test_a_symbol_that_stands_for_gigabytes_is_cut_short),
        cmocka_unit_test(test_what_a_parser_leaves_cannot_lead_astray),
        cmocka_unit_test(test_the_sandbox_holds_a_parser_to_its_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
