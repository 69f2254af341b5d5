#include "common/events/vendor-names.h"

#include "common/base/text.h"
#include "common/events/pmu-names.h"

/* A walk over the events of the lists that are for `model`, or with NULL of all. */
typedef struct Walk {
    const VendorNames *names;
    const CpuModel *model;
    const char *name; /* Or NULL for all. */
    /* Returns 0 to go on. Anything else ends the walk, and is its result. */
    int (*visit)(const VendorReader *reader, const VendorEvent *event, void *userdata);
    void *userdata;
    Error *error;
} Walk;

/* Each of `models` is a glob over the CPU's ID, or the name of a [cpu] section. */
static bool is_for_model(const Catalog *catalog, const char *models, const CpuModel *model) {
    char words[VENDOR_MAX_LINE + 1], *more;
    text_format(words, sizeof(words), "%s", models);
    /* An ID from --cpu-model may lack the stepping that tells two lists apart. It then stands for the first. */
    CpuModel first_stepping = *model;
    text_format(first_stepping.id, sizeof(first_stepping.id), "%s-0", model->id);
    for (const char *word = strtok_r(words, ", \t", &more); word; word = strtok_r(NULL, ", \t", &more)) {
        if (cpu_model_matches(model, word) || cpu_model_matches(&first_stepping, word))
            return true;
        LIST_EACH(set, catalog->cpu_sets)
            for (size_t i = 0; i < set->patterns.count && strcasecmp(set->id, word) == 0; i++)
                if (cpu_model_matches(model, set->patterns.items[i]))
                    return true;
    }
    return false;
}

static int walk_text(const Walk *walk, const char *path, const char *text) {
    VendorReader reader;
    VendorEvent event;
    int r = vendor_reader_open(&reader, path, text, walk->error);
    if (r < 0 || (walk->model && !is_for_model(walk->names->catalog, reader.models, walk->model)))
        return r;
    while ((r = vendor_reader_next(&reader, walk->name, &event, walk->error)) > 0) {
        r = walk->visit(&reader, &event, walk->userdata);
        if (r != 0)
            break;
    }
    return r;
}

static int walk_imported(const Walk *walk, const ImportedList *list) {
    CLEANUP(buffer_done) Buffer text = {0};
    if (walk->model && !is_for_model(walk->names->catalog, list->models, walk->model))
        return 0;
    int r = file_read(walk->names->access, list->path, &text, walk->error);
    return r < 0 ? r : walk_text(walk, list->path, buffer_text(&text));
}

static int walk_lists(const Walk *walk) {
    const Catalog *catalog = walk->names->catalog;
    int r = 0;
    for (size_t i = catalog->imported_lists.count; r == 0 && i > 0; i--)
        r = walk_imported(walk, &catalog->imported_lists.items[i - 1]);
    for (const ShippedTable *list = shipped_vendor_lists; r == 0 && list->path; list++)
        r = walk_text(walk, list->path, list->text);
    return r;
}

static bool is_event_of(const VendorEvent *event, const Pmu *pmu) {
    if (text_equal(event->pmu, VENDOR_CORE_PMU))
        return pmu->kind == PMU_CORE;
    return pmu_name_matches(event->pmu, pmu->name);
}

typedef struct Search {
    Arena *arena;
    const Pmu *pmu;
    const ListedEvent **ret;
    Error *error;
} Search;

static int keep_if_wanted(const VendorReader *reader, const VendorEvent *event, void *userdata) {
    const Search *search = userdata;
    if (search->pmu && !is_event_of(event, search->pmu))
        return 0;
    ListedEvent *listed = ARENA_NEW(search->arena, ListedEvent);
    if (!listed || !(listed->source = arena_strdup(search->arena, reader->source[0] ? reader->source : reader->path)))
        return error_no_memory(search->error);
    listed->event = *event;
    *search->ret = listed;
    return 1;
}

int vendor_names_find(VendorNames *names, const CpuModel *model, const Pmu *pmu, const char *name,
                      const ListedEvent **ret, Error *error) {
    bool is_uncore = pmu && pmu->kind != PMU_CORE;
    if (is_uncore && names->last && strcasecmp(names->last->event.name, name) == 0 &&
        is_event_of(&names->last->event, pmu)) {
        *ret = names->last;
        return 1;
    }
    int r = walk_lists(&(Walk){names, model, name, keep_if_wanted, &(Search){names->arena, pmu, ret, error}, error});
    if (r > 0 && is_uncore)
        names->last = *ret;
    return r;
}

int vendor_names_find_anywhere(VendorNames *names, const char *name, const ListedEvent **ret, Error *error) {
    return vendor_names_find(names, NULL, NULL, name, ret, error);
}

typedef struct Forward {
    void (*visit)(const char *name, void *userdata);
    void *userdata;
} Forward;

static int forward_name(UNUSED const VendorReader *reader, const VendorEvent *event, void *userdata) {
    const Forward *forward = userdata;
    forward->visit(event->name, forward->userdata);
    return 0;
}

int vendor_names_each(const VendorNames *names, const Machine *machine, void (*visit)(const char *name, void *userdata),
                      void *userdata, Error *error) {
    int r = 0;
    for (size_t i = 0; r >= 0 && i < machine->core_types.count; i++) {
        const CoreType *type = &machine->core_types.items[i];
        if (i == 0 || !text_equal(type->model.id, type[-1].model.id))
            r = walk_lists(&(Walk){names, &type->model, NULL, forward_name, &(Forward){visit, userdata}, error});
    }
    return r;
}
