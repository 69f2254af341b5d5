#include "daemon/print-rules.h"

#include <ctype.h>
#include <math.h>

#include "common/base/text.h"

#define WINDOW "5m"

/* A piece of PromQL: a vector, or without `text` a number. */
typedef struct Term {
    const char *text;
    double number;
} Term;

typedef struct Writer {
    Arena *arena;
    const Setup *setup;
    bool failed; /* For want of memory. */
    int failure; /* Any other, with its words in `error`. */
    Error *error;
} Writer;

static const char *checked(Writer *writer, const char *text) {
    writer->failed |= !text;
    return text ? text : "";
}

#define FORMAT(writer, ...) checked(writer, arena_printf((writer)->arena, __VA_ARGS__))

static const char *quoted(Writer *writer, const char *text) {
    CLEANUP(buffer_done) Buffer escaped = {0};
    for (; *text; text++)
        buffer_printf(&escaped, "%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
    writer->failed |= escaped.failed;
    return FORMAT(writer, "\"%s\"", buffer_text(&escaped));
}

/* A portable name is judged by the tables, not by this machine, which may lack it. */
static bool is_uncore(Writer *writer, const char *name) {
    const Setup *setup = writer->setup;
    const WantedEvent *wanted = layout_event(&setup->whole_machine, name);
    if (!catalog_event(&setup->catalog, name))
        return wanted && wanted->scope == SCOPE_UNCORE;
    Resolver resolver = {writer->arena, &setup->machine, &setup->catalog, &access_direct};
    int r = event_is_uncore_anywhere(&resolver, name, writer->error);
    if (r < 0)
        writer->failure = r;
    return r > 0;
}

static bool is_gauge(const Setup *setup, const char *name) {
    const WantedEvent *wanted = layout_event(&setup->whole_machine, name);
    return wanted && wanted->event.snapshot;
}

static const char *input_text(Writer *writer, const Formula *formula, size_t input) {
    const Setup *setup = writer->setup;
    const char *name = formula->inputs.items[input], *event = quoted(writer, name);
    const char *kind = is_uncore(writer, name) ? "pmu_uncore" : "pmu";
    if (is_gauge(setup, name))
        return FORMAT(writer,
                      "avg without (cpu, socket, pmu, event) (avg_over_time(%s_event_value{event=%s}[" WINDOW "]))",
                      kind, event);

    /* On a hybrid CPU, only the cores that count every part. */
    const char *rate = FORMAT(writer, "rate(%s_events_total{event=%s}[" WINDOW "])", kind, event);
    LIST_EACH(other, formula->inputs)
        if (other != name && !is_uncore(writer, name) && !is_uncore(writer, other) && !is_gauge(setup, other))
            rate = FORMAT(writer, "%s and ignoring (event) pmu_events_total{event=%s}", rate, quoted(writer, other));
    return FORMAT(writer, "sum without (cpu, socket, pmu, event) (%s)", rate);
}

static const char *term_text(Writer *writer, Term term) {
    return term.text ? term.text : isnan(term.number) ? "NaN" : FORMAT(writer, "%.15g", term.number);
}

static Term combine(Writer *writer, FormulaOperation operation, Term left, Term right) {
    if (!left.text && !right.text)
        return (Term){NULL, formula_apply(operation, left.number, right.number)};
    const char *a = term_text(writer, left), *b = term_text(writer, right);
    bool is_max = operation == FORMULA_MAX;
    if ((is_max || operation == FORMULA_MIN) && left.text && right.text)
        return (Term){FORMAT(writer, "((%s %s %s) or (%s and %s))", a, is_max ? ">" : "<", b, b, a), 0};
    if (is_max || operation == FORMULA_MIN)
        return (Term){FORMAT(writer, "clamp_%s(%s, %s)", is_max ? "min" : "max", left.text ? a : b, left.text ? b : a),
                      0};
    /* Division by zero is to give no value, where PromQL's gives an infinity. */
    if (operation == FORMULA_DIVIDE && !right.text && right.number == 0)
        return (Term){FORMAT(writer, "(%s unless %s)", a, a), 0};
    if (operation == FORMULA_DIVIDE)
        return (Term){right.text ? FORMAT(writer, "(%s / (%s != 0))", a, b) : FORMAT(writer, "(%s / %s)", a, b), 0};
    return (Term){FORMAT(writer, "(%s %c %s)", a,
                         operation == FORMULA_ADD        ? '+'
                         : operation == FORMULA_SUBTRACT ? '-'
                                                         : '*',
                         b),
                  0};
}

static const char *expression(Writer *writer, const Formula *formula) {
    Term stack[FORMULA_MAX_STEPS] = {0};
    size_t depth = 0;
    LIST_EACH(step, formula->steps) {
        if (step.operation == FORMULA_NUMBER || step.operation == FORMULA_INPUT) {
            stack[depth++] =
                (Term){step.operation == FORMULA_INPUT ? input_text(writer, formula, step.input) : NULL, step.number};
        } else if (depth >= 2) {
            depth--;
            stack[depth - 1] = combine(writer, step.operation, stack[depth - 1], stack[depth]);
        }
    }
    return term_text(writer, stack[0]);
}

typedef LIST(const TableMetric *) Definitions;

static void write_rule(Writer *writer, Buffer *text, const Definitions *definitions, const char *name) {
    StringList written = {0};
    LIST_EACH(metric, *definitions) {
        if (strcasecmp(metric->name, name) != 0 || !metric->formula.text ||
            string_list_contains(&written, metric->formula.text))
            continue;
        if (written.count == 0) {
            buffer_puts(text, "      - record: instance:pmu_");
            for (const char *at = name; *at; at++)
                buffer_printf(text, "%c", isalnum((unsigned char)*at) ? *at : '_');
            buffer_puts(text, ":rate" WINDOW "\n        expr: |\n");
        }
        buffer_printf(
            text, "%s          %s\n          and ignoring (metric, formula) pmu_metric_info{metric=%s, formula=%s}\n",
            written.count > 0 ? "          or\n" : "", expression(writer, &metric->formula),
            quoted(writer, metric->name), quoted(writer, metric->formula.text));
        /* A total stands still through a gap, and its rate would pass for a low one. */
        LIST_EACH(input, metric->formula.inputs)
            buffer_printf(text,
                          "          unless ignoring (event) rate(pmu_event_gap_seconds_total{event=%s}[" WINDOW
                          "]) > 0.01\n",
                          quoted(writer, input));
        writer->failed |= !LIST_APPEND(writer->arena, written, metric->formula.text);
    }
}

int rules_print(Setup *setup, Error *error) {
    CLEANUP(buffer_done) Buffer text = {0};
    Writer writer = {.arena = &setup->arena, .setup = setup, .error = error};
    Definitions definitions = {0};
    LIST_EACH(metric, setup->catalog.metrics)
        writer.failed |= !LIST_APPEND(writer.arena, definitions, metric);
    LIST_EACH(metric, setup->config.metrics)
        writer.failed |= !LIST_APPEND(writer.arena, definitions, metric);

    buffer_puts(&text, "# Written by `pmud --print-rules`. Each rule is a derived metric over a whole machine.\n"
                       "groups:\n  - name: pmud-metrics\n    rules:\n");
    for (size_t i = 0; i < definitions.count; i++) {
        size_t first = 0;
        while (strcasecmp(definitions.items[first]->name, definitions.items[i]->name) != 0)
            first++;
        if (first == i)
            write_rule(&writer, &text, &definitions, definitions.items[i]->name);
    }
    if (writer.failure < 0)
        return writer.failure;
    if (writer.failed || text.failed)
        return error_no_memory(error);
    fputs(text.data, stdout);
    return 0;
}
