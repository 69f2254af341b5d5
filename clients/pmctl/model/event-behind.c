#include "clients/pmctl/model/event-behind.h"

#include "common/base/text.h"
#include "common/events/formula.h"

const char *event_behind(const SeriesInfo *series, Arena *arena) {
    Formula formula;
    if (!series->formula || formula_parse(arena, series->formula, &formula, &(Error){0}) < 0)
        return arena_strdup(arena, series->name);
    LIST_EACH(input, formula.inputs)
        if (!text_equal(input, "instructions"))
            return input;
    return "instructions";
}
