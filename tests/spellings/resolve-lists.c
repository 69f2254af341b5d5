/* Resolves each line of its input as a list of events, on the simulated machine. For each it prints a line of JSON: the
 * reason why the list is refused, or its groups. */

#include "common/base/json.h"
#include "common/events/event.h"
#include "common/protocol/varlink.h"
#include "tests/sim/kernel/require.h"

static int add_event(const Resolver *resolver, const char *spelling, json_t *events, Error *error) {
    Event event;
    int r = event_resolve(resolver, spelling, &event, error);
    if (r < 0)
        return r;
    json_t *codes = json_array();
    json_array_append_new(events, json_pack("{s:s, s:s, s:o}", "name", event.name, "unit", event.unit, "codes", codes));
    LIST_EACH(code, event.codes) {
        if (code.missing)
            return error_set(error, ENODEV, "%s", code.missing);
        json_array_append_new(codes, json_string(encoding_format(&code.encoding).text));
    }
    return 0;
}

static int add_groups(const Resolver *resolver, const char *text, json_t *groups, Error *error) {
    EventList list = {0};
    int r = event_list_parse(resolver->arena, text, "-e", &list, error);
    LIST_EACH(item, list) {
        json_t *events = json_array();
        json_array_append_new(
            groups, json_pack("{s:b, s:b, s:o}", "pinned", item.pinned, "exclusive", item.exclusive, "events", events));
        for (size_t i = 0; r >= 0 && i < item.spellings.count; i++)
            r = add_event(resolver, item.spellings.items[i], events, error);
    }
    return r;
}

int main(void) {
    CLEANUP(arena_done) Arena arena = {0};
    Machine machine;
    Catalog catalog;
    Error error;
    REQUIRE(machine_read(&arena, &machine, &error) >= 0 &&
                catalog_load(&arena, &access_direct, NULL, &catalog, &error) >= 0,
            "%s", error.message);

    for (char line[1024]; fgets(line, sizeof(line), stdin);) {
        line[strcspn(line, "\n")] = '\0';
        CLEANUP(json_decref) json_t *groups = json_array();
        int r = add_groups(&(Resolver){&arena, &machine, &catalog, &access_direct}, line, groups, &error);
        CLEANUP(json_decref) json_t *reason = json_text(r < 0 ? error.message : NULL);
        json_dumpf(r < 0 ? reason : groups, stdout, JSON_ENCODE_ANY);
        putchar('\n');
    }
    return 0;
}
