#include <math.h>

#include "common/events/event.h"
#include "common/events/libpfm.h"
#include "tests/fuzz/fuzz.h"

static Arena lasting;
static Machine machine;
static Catalog catalog;

/* An unknown name is looked for in every list and in all of libpfm4, which would take most of the time. So these take
 * their places: one small list, and a library that reads a name as a raw code. */
const ShippedTable shipped_vendor_lists[] = {
    {"small", "[vendor-list]\nformat = 1\nmodels = *\n[pmu cpu_core]\nA.* event=1\n.B umask=2\n.C ldlat=3\n"
              "[pmu uncore_imc]\nD event=4 64Bytes\n[pmu amd_l3]\nE event=5\n"},
    {0},
};

void shipped_vendor_lists_release(void) {
}

int libpfm_encode(const char *name, Encoding *ret, UNUSED Error *error) {
    *ret = (Encoding){.type = name[0] == 'D' ? 20 : 4, .config = {strlen(name)}};
    return name[0] >= 'A' && name[0] <= 'D' ? 0 : -ENOENT;
}

int libpfm_explain_refusal(UNUSED const char *name, UNUSED Error *error) {
    return -ENOENT;
}

int libpfm_load(UNUSED Error *error) {
    return 0;
}

void libpfm_each(UNUSED void (*visit)(const char *name, const char *description, void *userdata),
                 UNUSED void *userdata) {
}

void libpfm_unload(void) {
}

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv) {
    Error error;
    REQUIRE(machine_read(&lasting, &machine, &error) >= 0 &&
                catalog_load(&lasting, &access_direct, NULL, &catalog, &error) >= 0,
            "%s", error.message);
    return 0;
}

static int resolve(Arena *arena, const char *spelling, Error *error) {
    Event event;
    int r = event_resolve(&(Resolver){arena, &machine, &catalog, &access_direct}, spelling, &event, error);
    if (r < 0)
        return r;
    REQUIRE(event.name[0] && text_is_printable(event.name), "a name that cannot be a label");
    REQUIRE(event.kind == PMU_CORE ? event.codes.count == machine.core_types.count : event.codes.count > 0, "%zu codes",
            event.codes.count);
    LIST_EACH(code, event.codes)
        REQUIRE(code.pmu && (code.missing ? code.missing[0] != '\0' : isfinite(code.scale) && code.scale > 0),
                "a code with neither a scale nor a reason");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(free) char *text = input_as_text(data, size);
    CLEANUP(arena_done) Arena arena = {0};
    EventList list = {0};
    Error error = {""};
    int r = event_list_parse(&arena, text, "-e", &list, &error);
    LIST_EACH(item, list)
        for (size_t i = 0; r >= 0 && i < item.spellings.count; i++)
            r = resolve(&arena, item.spellings.items[i], &error);
    if (r < 0)
        check_refusal(&error);
    return 0;
}
