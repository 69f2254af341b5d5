#include "clients/pmctl/symbols/jit-map.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const uint64_t addresses[] = {0, 1, 0xfff, 0x1000, 0x1010, 0x7f0000001000, UINT64_MAX};
    CLEANUP(lookup_done) Lookup all = {0}, half = {0};
    REQUIRE(lookup_init(&all, addresses, ELEMENTS(addresses)) == 0, "out of memory");
    REQUIRE(lookup_init(&half, addresses, ELEMENTS(addresses)) == 0, "out of memory");
    REQUIRE(jit_map_find_functions(data, size, size, &all) == 0, "a map was refused");
    REQUIRE(jit_map_find_functions(data, size, size / 2, &half) == 0, "a map was refused");

    for (size_t i = 0; i < ELEMENTS(addresses); i++) {
        const char *name = lookup_text(&all, all.shared->answers[i].name);
        const char *cautious = lookup_text(&half, half.shared->answers[i].name);
        REQUIRE(!name || (strlen(name) <= FUNCTION_NAME_MAX && !strchr(name, '\n')), "a name beyond its line");
        REQUIRE(!cautious || (name && text_equal(name, cautious)), "doubt gave another name: %s", cautious);
    }
    return 0;
}
