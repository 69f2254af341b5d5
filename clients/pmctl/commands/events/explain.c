#include "clients/pmctl/cli/commands.h"
#include "clients/pmctl/commands/events/explanation.h"
#include "common/base/text.h"
#include "common/protocol/varlink.h"

enum {
    INDENT = 13
};

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static void print_if_set(const char *label, const json_t *object, const char *key) {
    const char *text = text_of(object, key);
    if (text && text[0])
        print_field(stdout, INDENT, label, "%s", text);
}

static void print_names(const char *label, const json_t *names) {
    CLEANUP(buffer_done) Buffer line = {0};
    for (size_t i = 0; i < json_array_size(names); i++)
        buffer_printf(&line, "%s%s", i > 0 ? ", " : "", json_string_value(json_array_get(names, i)));
    if (line.length > 0)
        print_field(stdout, INDENT, label, "%s", buffer_text(&line));
}

static void print_code(const json_t *code) {
    const json_t *scale = json_object_get(code, "scale"), *verified = json_object_get(code, "verified");
    const char *state = text_of(code, "state"), *reason = text_of(code, "reason");
    putchar('\n');
    print_if_set("CPU", code, "cpu");
    print_if_set("PMU", code, "pmu");
    if (text_of(code, "unavailable")) {
        print_if_set("Unavailable", code, "unavailable");
        return;
    }
    print_if_set("Encoding", code, "encoding");
    print_if_set("Counted as", code, "spelling");
    if (scale && json_number_value(scale) != 1)
        print_field(stdout, INDENT, "Scale", "%.10g", json_number_value(scale));
    if (json_is_true(json_object_get(code, "fallback")))
        print_field(stdout, INDENT, "Fallback", "no table covers this model, so the kernel's own event stands in");
    print_if_set("Vendor name", code, "vendor_name");
    print_if_set("Counts", code, "counts");
    print_if_set("Leaves out", code, "omits");
    print_if_set("Caveat", code, "caveat");
    print_if_set("Source", code, "source");
    if (verified)
        print_field(stdout, INDENT, "Verified", "%s",
                    json_is_true(verified) ? "yes, on hardware" : "no: never run on hardware; try 'pmctl selftest'");
    print_if_set("Table", code, "table");
    if (state)
        print_field(stdout, INDENT, "Here", "%s%s%s", state, reason ? ": " : "", reason ? reason : "");
}

/* The instances of an uncore PMU differ in their name and type alone. */
static bool is_instance_like(const json_t *code, const json_t *first) {
    static const char *const keys[] = {"config", "config1", "config2", "state", "spelling"};
    bool alike = json_is_null(json_object_get(code, "cpu")) && !text_after(text_of(code, "pmu"), "cpu");
    for (size_t i = 0; alike && i < ELEMENTS(keys); i++) {
        const char *a = text_of(code, keys[i]), *b = text_of(first, keys[i]);
        alike = a && b ? text_equal(a, b) : a == b;
    }
    return alike;
}

static void print_codes(const json_t *codes) {
    CLEANUP(buffer_done) Buffer instances = {0};
    for (size_t i = 0; i < json_array_size(codes); i++) {
        const json_t *code = json_array_get(codes, i);
        if (i > 0 && is_instance_like(code, json_array_get(codes, 0)))
            buffer_printf(&instances, "%s%s", instances.length > 0 ? ", " : "", text_of(code, "pmu"));
        else
            print_code(code);
    }
    if (instances.length > 0)
        print_field(stdout, INDENT, "Also on", "%s", buffer_text(&instances));
}

static void print_explanation(const json_t *explanation) {
    const char *kind = text_of(explanation, "kind");
    print_if_set(text_equal(kind, "event")    ? "Event"
                 : text_equal(kind, "metric") ? "Metric"
                                              : "Profile",
                 explanation, "name");
    print_if_set("Meaning", explanation, "summary");
    print_if_set("Unit", explanation, "unit");
    print_if_set("How to read", explanation, "reading");
    print_if_set("CPU model", explanation, "cpu_model");
    print_if_set("Formula", explanation, "formula");
    print_if_set("Unavailable", explanation, "unavailable");
    print_names("Events", json_object_get(explanation, "events"));
    print_names("Metrics", json_object_get(explanation, "metrics"));
    print_if_set("Table", explanation, "table");
    print_codes(json_object_get(explanation, "codes"));
}

static int run_explain(const Invocation *call, Error *error) {
    Host host;
    CLEANUP(json_decref) json_t *explanation = NULL;
    int r = host_load(call, &host, error);
    if (r >= 0)
        r = explanation_build(&host, call->operands.items[0], &explanation, error);
    if (r < 0)
        return r;
    if (option_given(call, "json"))
        return print_json(stdout, TAKE(explanation), error);
    print_explanation(explanation);
    return 0;
}

const Command command_explain = {
    .name = "explain",
    .summary = "What an event counts, and its encoding",
    .usage = "EVENT [--cpu-model ID] [--json]",
    .description = "Shows what an event counts and leaves out on this CPU, how it is encoded, and\n"
                   "whether it works here. For a metric it shows the formula, and for a profile its\n"
                   "contents. Needs no daemon.",
    .options =
        (const Option[]){
            OPTION_CPU_MODEL,
            OPTION_TABLES,
            OPTION_JSON,
            {0},
        },
    .min_operands = 1,
    .max_operands = 1,
    .run = run_explain,
};
