#include "daemon/incidents/subjects.h"

#include "common/base/text.h"

static bool is_work(const char *event) {
    static const char *const names[] = {"cycles", "instructions", "ref-cycles", "cpu-clock", "task-clock", "slots"};
    for (size_t i = 0; i < ELEMENTS(names); i++)
        if (text_equal(event, names[i]))
            return true;
    return false;
}

/* A metric that is no ratio, such as a sum of rates, steps when its events do. */
static Recipe recipe_of(const Store *store, const Measure *measure) {
    Recipe recipe = {0};
    if (!measure->formula) {
        recipe.inputs[0] = measure->is_gauge ? NULL : store_fed_series(store, measure->name, measure->scope);
        recipe.input_count = recipe.inputs[0] ? 1 : 0;
        return recipe;
    }
    for (size_t i = 0; i < store->ratios.list.count; i++) {
        const Ratio *ratio = &store->ratios.list.items[i];
        if (ratio->scope != measure->scope || !text_equal(ratio->name, measure->name))
            continue;
        recipe = (Recipe){.formula = &ratio->formula, .range = ratio->range, .input_count = ratio->input_count};
        memcpy(recipe.inputs, ratio->inputs, sizeof(recipe.inputs));
    }
    return recipe;
}

static Subject *find_named(const Subjects *subjects, const char *name) {
    LIST_EACH(subject, subjects->list)
        if (text_equal(subject->name, name))
            return subject;
    return NULL;
}

const Subject *subjects_named(const Subjects *subjects, const char *name) {
    return find_named(subjects, name);
}

static Subject *add_subject(Subjects *subjects, const Measure *measure) {
    Arena *arena = &subjects->arena;
    Subject *subject = ARENA_NEW(arena, Subject);
    if (!subject)
        return NULL;
    *subject = (Subject){
        .index = subjects->list.count,
        .name = arena_strdup(arena, measure->name),
        .unit = arena_strdup(arena, measure->unit),
        .is_rate = !measure->formula,
        .is_work = !measure->formula && is_work(measure->name),
        .is_speed = measure->formula && (text_equal(measure->name, "ipc") || strstr(measure->name, "retiring")),
    };
    return subject->name && subject->unit && LIST_APPEND(arena, subjects->list, subject) ? subject : NULL;
}

static int add_measure(Subjects *subjects, const Store *store, const Measure *measure) {
    Recipe recipe = recipe_of(store, measure);
    if (recipe.input_count == 0)
        return 0;
    Subject *subject = find_named(subjects, measure->name);
    if (subject && subject->is_rate != !measure->formula)
        return 0;
    if (!subject)
        subject = add_subject(subjects, measure);
    if (!subject)
        return -ENOMEM;

    if (measure->scope != SCOPE_CGROUP) {
        subject->of_machine = recipe;
        return 0;
    }
    subject->of_cgroups = recipe;
    if (text_equal(subject->name, "instructions"))
        subjects->instructions = subject;
    if (subject->is_speed && (!subjects->speed || text_equal(subject->name, "ipc")))
        subjects->speed = subject;
    return 0;
}

int subjects_find(const Store *store, Subjects *ret) {
    Subjects subjects = {0};
    LIST_EACH(measure, store->measures.list) {
        int r = measure_is_counted(&measure) ? add_measure(&subjects, store, &measure) : 0;
        if (r < 0) {
            subjects_done(&subjects);
            return r;
        }
    }
    *ret = subjects;
    return 0;
}

void subjects_done(Subjects *subjects) {
    arena_done(&subjects->arena);
    *subjects = (Subjects){0};
}
