#pragma once

/* The events and ratios that are watched, with the series that give their values. Those series are being fed, so the
 * pointers hold until the store's measures change. */

#include "daemon/store/store.h"

/* An event is taken as a formula with one input. With no inputs, it is not counted for this kind of place. */
typedef struct Recipe {
    const Formula *formula; /* NULL for an event. */
    const Series *range;    /* It is another when the formula is. */
    const Series *inputs[FORMULA_MAX_INPUTS];
    size_t input_count;
} Recipe;

typedef struct Subject {
    size_t index;
    const char *name, *unit;
    bool is_rate;  /* Otherwise it is a ratio. */
    bool is_work;  /* A rate that any work raises, such as cycles. It says the least about a cause. */
    bool is_speed; /* A ratio that is better when it is higher, such as ipc. */
    Recipe of_machine, of_cgroups;
} Subject;

/* Zero is an empty list. */
typedef struct Subjects {
    Arena arena;
    LIST(Subject *) list;
    const Subject *instructions; /* Of cgroups, or NULL. */
    const Subject *speed;        /* Of cgroups, or NULL. */
} Subjects;

/* Returns 0 or -ENOMEM. */
int subjects_find(const Store *store, Subjects *ret);
/* NULL when it is not watched. */
const Subject *subjects_named(const Subjects *subjects, const char *name);
void subjects_done(Subjects *subjects);

static inline bool subject_is_by_cpu(const Subject *subject) {
    return subject->of_machine.input_count > 0 && subject->of_machine.inputs[0]->key.scope == SCOPE_CPU;
}
