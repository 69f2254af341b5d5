#include "clients/pmctl/cli/commands.h"
#include "clients/pmctl/commands/events/explanation.h"
#include "clients/pmctl/commands/events/inventory.h"
#include "clients/pmctl/text/footnotes.h"
#include "clients/pmctl/text/table.h"
#include "common/base/text.h"
#include "common/protocol/varlink.h"

static const char *const HEADINGS[ITEM_KINDS] = {
    [ITEM_PORTABLE] = "Portable events, resolved for each CPU model",
    [ITEM_HARDWARE] = "perf's hardware events",
    [ITEM_SOFTWARE] = "Software events",
    [ITEM_CACHE] = "perf's cache events",
    [ITEM_PMU] = "Events of this machine's PMUs",
    [ITEM_VENDOR] = "The vendor's events for this CPU",
    [ITEM_LIBPFM] = "libpfm4's events",
    [ITEM_TRACEPOINT] = "Tracepoints",
    [ITEM_METRIC] = "Metrics",
    [ITEM_PROFILE] = "Profiles",
};

static void add_row(Arena *arena, Table *table, const Item *item, StringList *footnotes) {
    char mark[FOOTNOTE_MARK_SIZE];
    table->failed |= footnote_mark(arena, footnotes, item->trial.reason, mark) < 0;
    table_text(table, item->name);
    table_cell(table, "%s%s%s", item->kind == ITEM_PROFILE ? "" : support_name(item->trial.support),
               item->fallback ? ", fallback" : "", mark);
    table_text(table, item->summary);
}

/* Returns 1 when there were items of this kind. */
static int print_kind(Arena *arena, const ItemList *items, ItemKind kind, bool is_first, StringList *footnotes,
                      Error *error) {
    CLEANUP(table_done) Table table = {.indent = 2};
    bool any = false;
    for (int column = 0; column < 3; column++)
        table_column(&table, "", ALIGN_LEFT);
    LIST_EACH(item, *items) {
        if (item.kind == kind) {
            add_row(arena, &table, &item, footnotes);
            any = true;
        }
    }
    if (!any)
        return 0;
    printf("%s%s\n", is_first ? "" : "\n", HEADINGS[kind]);
    int r = table_print(&table, stdout, error);
    return r < 0 ? r : 1;
}

static int print_as_text(Arena *arena, const ItemList *items, const char *pattern, Error *error) {
    StringList footnotes = {0};
    bool is_first = true;
    for (ItemKind kind = 0; kind < ITEM_KINDS; kind++) {
        int r = print_kind(arena, items, kind, is_first, &footnotes, error);
        if (r < 0)
            return r;
        is_first &= r == 0;
    }
    footnotes_print(&footnotes);
    if (!pattern)
        puts("\nMore: 'pmctl list vendor', 'pmctl list tracepoint', 'pmctl explain NAME'.");
    return 0;
}

/* Where nothing can be tried, a vendor's name comes with its codes, as from `explain`. */
static json_t *codes_json(const Host *host, const Item *item) {
    CLEANUP(json_decref) json_t *explanation = NULL;
    Error unused;
    if (!host->machine.is_elsewhere || item->kind != ITEM_VENDOR)
        return json_object();
    if (explanation_build(host, item->name, &explanation, &unused) < 0)
        return NULL;
    return json_pack("{s:O?}", "codes", json_object_get(explanation, "codes"));
}

static json_t *item_json(const Host *host, const Item *item) {
    CLEANUP(json_decref)
    json_t *result =
        json_pack("{s:o, s:s, s:s?, s:o, s:b, s:o}", "name", json_text(item->name), "kind", item_kind_name(item->kind),
                  "state", item->kind == ITEM_PROFILE ? NULL : support_name(item->trial.support), "reason",
                  json_text(item->trial.reason), "fallback", item->fallback, "summary", json_text(item->summary));
    return json_object_update_new(result, codes_json(host, item)) < 0 ? NULL : TAKE(result);
}

static json_t *items_json(const Host *host, const ItemList *items) {
    CLEANUP(json_decref) json_t *array = json_array();
    for (ItemKind kind = 0; kind < ITEM_KINDS; kind++)
        LIST_EACH(item, *items)
            if (item.kind == kind && json_array_append_new(array, item_json(host, &item)) < 0)
                return NULL;
    return json_pack("{s:o, s:O}", "cpu_model", json_text(host->machine.model.id), "items", array);
}

static int run_list(const Invocation *call, Error *error) {
    const char *pattern = call->operands.count > 0 ? call->operands.items[0] : NULL;
    Host host;
    ItemList items = {0};
    int r = host_load(call, &host, error);
    if (r >= 0)
        r = inventory_take(&host, pattern, &items, error);
    if (r < 0)
        return r;
    if (pattern && items.count == 0) {
        bool wants_tracepoint = strchr(pattern, ':') || text_equal(pattern, item_kind_name(ITEM_TRACEPOINT));
        return error_set(error, ENOENT, "nothing matches '%s'%s", pattern,
                         wants_tracepoint ? "; tracepoints are listed only for root, with tracefs mounted" : "");
    }
    if (option_given(call, "json"))
        return print_json(stdout, items_json(&host, &items), error);
    return print_as_text(call->arena, &items, pattern, error);
}

const Command command_list = {
    .name = "list",
    .summary = "Events, metrics and profiles, and whether each works here",
    .usage = "[PATTERN] [--cpu-model ID] [--json]",
    .description = "Tries each event on a whole CPU, with your own privilege: it works, is\n"
                   "unsupported, or is denied. PATTERN is a part of a name, a glob, or a kind:\n"
                   "portable, hardware, software, cache, pmu, vendor, libpfm, tracepoint, metric,\n"
                   "profile. The vendor's and libpfm4's names and the tracepoints are shown only\n"
                   "with a PATTERN. Needs no daemon.",
    .options = (const Option[]){OPTION_CPU_MODEL, OPTION_TABLES, OPTION_JSON, {0}},
    .max_operands = 1,
    .run = run_list,
};
