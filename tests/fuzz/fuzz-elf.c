#include "clients/pmctl/symbols/elf-symbols.h"
#include "tests/fuzz/fuzz.h"

enum {
    OFFSET_STEP = 16,
    OFFSET_COUNT = 256,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint64_t offsets[OFFSET_COUNT];
    for (size_t i = 0; i < OFFSET_COUNT; i++)
        offsets[i] = i * OFFSET_STEP;
    CLEANUP(lookup_done) Lookup lookup = {0};
    REQUIRE(lookup_init(&lookup, offsets, OFFSET_COUNT) == 0, "out of memory");
    if (elf_find_functions(data, size, &lookup) < 0)
        return 0;
    lookup_seal(&lookup);

    for (size_t i = 0; i < OFFSET_COUNT; i++) {
        Answer *answer = &lookup.shared->answers[i];
        const char *name = lookup_text(&lookup, answer->name);
        REQUIRE(!name || answer->has_address, "a name for an offset that is in no segment");
        REQUIRE(!name || answer->function_start <= answer->address, "%s begins after its sample", name);
        REQUIRE(!name || strlen(name) <= FUNCTION_NAME_MAX, "a name of %zu bytes", strlen(name));
        answer->name = 0;
    }
    /* As its own debug file. */
    int r = elf_find_debug_functions(data, size, &lookup);
    REQUIRE(r == 0 || !lookup.shared->identity.build_id[0], "a file that does not match itself");
    return 0;
}
