/* The bytes of a block, past its checksum. One that is taken must survive each kind of query, and be written anew as
 * one that is taken again. */

#include "daemon/archive/block.h"
#include "daemon/control/slice-json.h"
#include "tests/fuzz/fuzz.h"

enum {
    MAX_PIECES = 12
};

/* An input begins with its tier and its length in nanoseconds. */
typedef struct Prefix {
    uint64_t tier, length_ns;
} Prefix;

static void name_series(Store *excerpt) {
    SERIES_EACH(series, excerpt) {
        const Measure event = {series->key.event, series->key.scope, "", TIME_NEVER, .meaning = series->key.meaning};
        REQUIRE(series_is_range(series) || measures_add(&excerpt->measures, &event) >= 0, "out of memory");
    }
    const char *inputs[] = {"instructions", "cycles"};
    for (Scope scope = SCOPE_CPU; scope <= SCOPE_CGROUP; scope++)
        REQUIRE(measures_add(&excerpt->measures,
                             &(Measure){"ipc", scope, "", TIME_NEVER, .meaning = "", .formula = "instructions / cycles",
                                        .inputs = {inputs, 2}}) >= 0,
                "out of memory");
}

static void ask(const Store *excerpt, Rollup rollup, uint64_t step_ns) {
    CLEANUP(query_done)
    Query query = {.request = {.with_metrics = true,
                               .with_ranges = true,
                               .rollup = rollup,
                               .range = {0, TIME_NEVER},
                               .step_ns = step_ns,
                               .top = step_ns > 0 ? 2 : 0}};
    int r = QUERY_WORKING;
    for (size_t piece = 0, work = 0; piece < MAX_PIECES && r != QUERY_RAN_DRY; piece++) {
        Error error;
        r = query_advance(&query, excerpt, QUERY_NO_HORIZON, &work, &error);
        REQUIRE(r >= 0, "%s", error.message);
        for (size_t item = 0; r == QUERY_HAS_SLICE && item < query.inputs.items.count; item++) {
            json_decref(columns_json(&query));
            json_decref(slice_json(&query, item, true, 0, 0));
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Prefix prefix;
    if (size < sizeof(prefix))
        return 0;
    memcpy(&prefix, data, sizeof(prefix));
    const Tier tier = (Tier)(prefix.tier % TIER_COUNT);
    const Span span = {UINT64_C(1) << 62,
                       (UINT64_C(1) << 62) + prefix.length_ns % (UINT64_C(1) << 60) + !prefix.length_ns};
    CLEANUP(store_done) Store excerpt = {0};
    CLEANUP(store_done) Store again = {0};
    CLEANUP(buffer_done) Buffer raw = {0};
    Error error = {""};
    if (block_decode(data + sizeof(prefix), size - sizeof(prefix), tier, span, true, &excerpt, &error) < 0) {
        check_refusal(&error);
        return 0;
    }
    name_series(&excerpt);
    for (Rollup rollup = 0; rollup < ROLLUP_ANY; rollup++)
        ask(&excerpt, rollup, size % 2 * NS_PER_HOUR);
    REQUIRE(block_encode(&excerpt, (RowRun){tier, 0, ring_count(&excerpt.timeline.spans[tier])}, &raw) >= 0,
            "no memory");
    REQUIRE(block_decode(raw.data, raw.length, tier, span, true, &again, &error) >= 0, "%s", error.message);
    return 0;
}
