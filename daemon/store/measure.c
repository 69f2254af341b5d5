#include "daemon/store/measure.h"

#include <errno.h>

#include "common/base/text.h"

static bool copy_text(Arena *arena, const char **text) {
    if (!*text)
        return true;
    *text = arena_strdup(arena, *text);
    return *text != NULL;
}

static int copy_measure(Arena *arena, const Measure *measure, Measure *ret) {
    Measure copy = *measure;
    copy.inputs = (StringList){0};
    LIST_EACH(input, measure->inputs)
        if (!copy_text(arena, &input) || !LIST_APPEND(arena, copy.inputs, input))
            return -ENOMEM;
    if (!copy_text(arena, &copy.name) || !copy_text(arena, &copy.unit) || !copy_text(arena, &copy.meaning) ||
        !copy_text(arena, &copy.formula))
        return -ENOMEM;
    *ret = copy;
    return 0;
}

int measures_add(Measures *measures, const Measure *measure) {
    Measure copy;
    int r = copy_measure(&measures->arena, measure, &copy);
    if (r < 0)
        return r;
    return LIST_APPEND(&measures->arena, measures->list, copy) ? 0 : -ENOMEM;
}

static Measure *find(const Measures *measures, const char *name, bool for_cgroups) {
    Measure *metric = NULL;
    for (size_t i = 0; i < measures->list.count; i++) {
        Measure *measure = &measures->list.items[i];
        if ((measure->scope == SCOPE_CGROUP) != for_cgroups)
            continue;
        if (!measure->formula && text_equal(measure->name, name))
            return measure;
        if (measure->formula && strcasecmp(measure->name, name) == 0)
            metric = measure;
    }
    return metric;
}

const Measure *measures_find(const Measures *measures, const char *name, bool for_cgroups) {
    return find(measures, name, for_cgroups);
}

int measures_keep_past(Measures *measures, const Measures *earlier, uint64_t oldest_ns, uint64_t now_ns) {
    LIST_EACH(past, earlier->list) {
        Measure *namesake = find(measures, past.name, past.scope == SCOPE_CGROUP);
        if (past.until_ns <= oldest_ns || (namesake && (namesake->until_ns > 0 || namesake->has_false_past)))
            continue;
        past.until_ns = MIN(past.until_ns, now_ns);
        past.is_configured = namesake && namesake->is_configured;
        int r = namesake ? copy_measure(&measures->arena, &past, namesake) : measures_add(measures, &past);
        if (r < 0)
            return r;
    }
    return 0;
}

void measures_done(Measures *measures) {
    arena_done(&measures->arena);
    *measures = (Measures){0};
}
