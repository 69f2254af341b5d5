#include "daemon/source/series-keys.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "common/base/array.h"
#include "common/base/text.h"

/* Nothing in it may change at boot, as the numbers of PMUs and tracepoints do. A core's raw code means something else
 * on another model. */
static void write_code(Buffer *text, const Event *event, const EventCode *code, const Machine *machine) {
    const Encoding *encoding = &code->encoding;
    if (encoding->type == PERF_TYPE_TRACEPOINT)
        buffer_printf(text, "%.*s", (int)strcspn(event->spelling, "/ "), event->spelling);
    else if (encoding->type == PERF_TYPE_HARDWARE || encoding->type == PERF_TYPE_HW_CACHE)
        buffer_printf(text, "generic%" PRIu32 ":%" PRIx64, encoding->type, encoding->config[0] & UINT32_MAX);
    else
        buffer_printf(text, "%s:%" PRIx64, event->kind == PMU_SOFTWARE ? "" : machine->model.id, encoding->config[0]);
    buffer_printf(text, ":%" PRIx64 ":%" PRIx64 ":%" PRIx32 "*%.17g%s", encoding->config[1], encoding->config[2],
                  encoding->exclusions, code->scale, event->snapshot ? ":gauge" : "");
}

/* As SeriesKey has it. Returns NULL when memory runs out. */
static const char *write_meaning(Buffer *text, const Event *event, const Machine *machine) {
    buffer_clear(text);
    LIST_EACH(code, event->codes) {
        buffer_printf(text, "%s%s=", text->length > 0 ? " " : "", code.pmu);
        if (code.missing)
            buffer_puts(text, "?");
        else
            write_code(text, event, &code, machine);
    }
    return text->failed ? NULL : buffer_text(text);
}

int held_series_take(HeldSeries *held, Store *store, const Layout *layout, const Machine *machine) {
    CLEANUP(buffer_done) Buffer text = {0};
    if (!ARRAY_GROW(held->items, 0, layout->series.count))
        return -ENOMEM;
    LIST_EACH(planned, layout->series) {
        const WantedEvent *wanted = planned->wanted;
        SeriesKey key = {wanted->event.name, planned->metric ? planned->metric : "", wanted->scope,
                         write_meaning(&text, &wanted->event, machine)};
        int r = key.meaning ? store_hold_series(store, &key, &held->items[held->count]) : -ENOMEM;
        if (r < 0)
            return r;
        held->count++;
    }
    return 0;
}

void held_series_done(HeldSeries *held) {
    for (size_t i = 0; i < held->count; i++)
        store_release_series(held->items[i]);
    free(held->items);
    *held = (HeldSeries){0};
}

static int add_event(Measures *measures, const WantedEvent *wanted, const Machine *machine) {
    CLEANUP(buffer_done) Buffer text = {0};
    const Event *event = &wanted->event;
    Measure measure = {.name = event->name,
                       .scope = wanted->scope,
                       .unit = event->unit,
                       .until_ns = wanted->series ? TIME_NEVER : 0,
                       .has_false_past = wanted->was_false,
                       .is_configured = true,
                       .meaning = write_meaning(&text, event, machine),
                       .is_gauge = event->snapshot};
    return measure.meaning ? measures_add(measures, &measure) : -ENOMEM;
}

static bool has_false_input(const PlannedMetric *metric) {
    LIST_EACH(wanted, metric->inputs)
        if (wanted->was_false)
            return true;
    return false;
}

static int add_metric(Measures *measures, const PlannedMetric *metric) {
    const char *inputs[FORMULA_MAX_INPUTS];
    for (size_t i = 0; i < metric->inputs.count; i++)
        inputs[i] = metric->inputs.items[i]->event.name;
    return measures_add(measures, &(Measure){.name = metric->name,
                                             .scope = metric->scope,
                                             .unit = metric->unit,
                                             .until_ns = metric->unavailable ? 0 : TIME_NEVER,
                                             .has_false_past = has_false_input(metric),
                                             .is_configured = true,
                                             .formula = metric->formula ? metric->formula->text : "",
                                             .inputs = {inputs, metric->inputs.count}});
}

int measures_add_layout(Measures *measures, const Layout *layout, const Machine *machine) {
    int r = 0;
    LIST_EACH(wanted, layout->events)
        if (r >= 0)
            r = add_event(measures, wanted, machine);
    LIST_EACH(metric, layout->metrics)
        if (r >= 0)
            r = add_metric(measures, metric);
    return r;
}
