#include <math.h>
#include <perfmon/pfmlib.h>

#include "common/events/event.h"
#include "tests/fuzz/fuzz.h"

static Arena lasting;
static Machine machine;
static Catalog catalog;

/* Replaces libpfm4's. Each unknown name is looked for among all of its events, which would take most of the time. */
int pfm_get_event_next(UNUSED int idx) {
    return -1;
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
