#include "common/events/vendor-list-write.h"

#include "common/base/text.h"

/* The cores' events come first. */
static int compare_events(const void *left, const void *right) {
    const VendorEvent *a = left, *b = right;
    int order = !text_after(a->pmu, VENDOR_CORE_PMU) - !text_after(b->pmu, VENDOR_CORE_PMU);
    if (order == 0)
        order = strcmp(a->pmu, b->pmu);
    return order != 0 ? order : strcasecmp(a->name, b->name);
}

static bool has_scale(const VendorEvent *event) {
    return event->scale != 1 || event->unit[0];
}

/* Whether the two agree in their PMU, in their name up to the first dot, and in their first term. */
static bool share_stem(const VendorEvent *a, const VendorEvent *b) {
    size_t name = strcspn(a->name, "."), term = strcspn(a->terms, ",");
    return text_equal(a->pmu, b->pmu) && a->name[name] && strncmp(a->name, b->name, name + 1) == 0 &&
           term == strcspn(b->terms, ",") && strncmp(a->terms, b->terms, term) == 0 && !has_scale(a) && !has_scale(b);
}

/* `previous` and `next` are its neighbours, or NULL. */
static void write_event(Buffer *text, const VendorEvent *event, const VendorEvent *previous, const VendorEvent *next) {
    int stem = (int)strcspn(event->name, "."), term = (int)strcspn(event->terms, ",");
    bool continues = previous && share_stem(event, previous), begins = !continues && next && share_stem(event, next);
    if (!previous || !text_equal(event->pmu, previous->pmu))
        buffer_printf(text, "\n[pmu %s]\n", event->pmu);
    if (begins)
        buffer_printf(text, "%.*s.* %.*s\n", stem, event->name, term, event->terms);

    if (!begins && !continues)
        buffer_printf(text, "%s %s", event->name, event->terms);
    else if (event->terms[term])
        buffer_printf(text, "%s %s", event->name + stem, event->terms + term + 1);
    else
        buffer_puts(text, event->name + stem);
    if (has_scale(event))
        buffer_printf(text, " %.17g%s", event->scale, event->unit);
    buffer_puts(text, "\n");
}

int vendor_list_write(Buffer *text, const char *models, const char *source, VendorEvents *events, Error *error) {
    if (!text_is_printable(models) || !text_is_printable(source))
        return error_set(error, EINVAL, "the models or the source have control characters, or are not UTF-8");
    if (events->count > 0)
        qsort(events->items, events->count, sizeof(*events->items), compare_events);

    buffer_printf(text,
                  "# Written by `pmctl import-events`: the names and codes of a vendor's list.\n"
                  "[vendor-list]\nformat = 1\nmodels = %s\nsource = %s\n",
                  models, source);
    for (size_t i = 0; i < events->count; i++)
        write_event(text, &events->items[i], i > 0 ? &events->items[i - 1] : NULL,
                    i + 1 < events->count ? &events->items[i + 1] : NULL);
    if (text->failed)
        return error_no_memory(error);
    VendorReader reader;
    return vendor_list_check(&reader, "the result", text->data, text->length, error);
}
