/* The two readers of a vendor's events: of the list that users store, and of perf's JSON. */

#include "common/events/perf-json.h"
#include "tests/fuzz/fuzz.h"

static bool same_event(const VendorEvent *a, const VendorEvent *b) {
    return text_equal(a->name, b->name) && text_equal(a->pmu, b->pmu) && text_equal(a->terms, b->terms) &&
           text_equal(a->unit, b->unit) && a->scale == b->scale;
}

/* A search passes over most lines, and must still find what reading them all finds. */
static void require_found(const char *text, const VendorEvent *wanted) {
    VendorReader reader;
    VendorEvent event;
    Error error;
    REQUIRE(vendor_reader_open(&reader, "list", text, &error) >= 0, "%s", error.message);
    do
        REQUIRE(vendor_reader_next(&reader, wanted->name, &event, &error) > 0, "%s is not found", wanted->name);
    while (!same_event(&event, wanted));
}

static void read_as_list(const char *text) {
    VendorReader reader;
    VendorEvent event;
    Error error = {""};
    if (vendor_list_check(&reader, "list", text, strlen(text), &error) < 0) {
        check_refusal(&error);
        /* A file can change between its check and a search. */
        if (vendor_reader_open(&reader, "list", text, &error) >= 0)
            vendor_reader_next(&reader, "A.B", &event, &error);
        return;
    }
    vendor_reader_open(&reader, "list", text, &error);
    while (vendor_reader_next(&reader, NULL, &event, &error) > 0)
        require_found(text, &event);
}

static void read_as_json(const json_t *document) {
    CLEANUP(arena_done) Arena arena = {0};
    CLEANUP(buffer_done) Buffer text = {0};
    VendorEvents standard = {0}, events = {0};
    Error error = {""};
    perf_json_events(&arena, document, NULL, &standard, &error);
    if (perf_json_events(&arena, document, &standard, &events, &error) < 0) {
        check_refusal(&error);
        return;
    }
    REQUIRE(vendor_list_write(&text, "*", "fuzz", &events, &error) >= 0, "%s", error.message);
    LIST_EACH(event, events)
        require_found(text.data, &event);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(free) char *text = input_as_text(data, size);
    json_t *document = json_loads(text, 0, NULL);
    if (document)
        read_as_json(document);
    else
        read_as_list(text);
    json_decref(document);
    return 0;
}
