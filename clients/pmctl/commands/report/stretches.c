#include "clients/pmctl/commands/report/stretches.h"

#include <errno.h>
#include <stdlib.h>

#include "clients/pmctl/text/timestamp.h"

enum {
    /* Around a focus are windows, each with steps this many times as long as those of the one inside it. */
    COARSENING = 10,
    /* With fewer steps than this, a focus shows nothing. */
    FEWEST_FOCUS_STEPS = 32,
};

static bool add_window(Arena *arena, StretchList *windows, int64_t start_us, int64_t end_us, int64_t step_us) {
    return LIST_APPEND(arena, *windows, (Stretch){floor_to(start_us, step_us), ceil_to(end_us, step_us), step_us});
}

/* One window around all of the focus where the steps suffice, and else one around each end. */
static bool add_windows(Arena *arena, StretchList *windows, Stretch focus, int64_t step_us, int64_t steps) {
    int64_t room_us = steps * step_us, length_us = focus.end_us - focus.start_us;
    if (length_us < room_us * 3 / 4) {
        int64_t margin_us = (room_us - length_us) / 2;
        return add_window(arena, windows, focus.start_us - margin_us, focus.end_us + margin_us, step_us);
    }
    return add_window(arena, windows, focus.start_us - room_us / 4, focus.start_us + room_us / 4, step_us) &&
           add_window(arena, windows, focus.end_us - room_us / 4, focus.end_us + room_us / 4, step_us);
}

/* The finest window gets half of the steps, and the others share the rest. */
static bool add_focus(Arena *arena, StretchList *windows, Stretch focus, int64_t coarsest_us, int64_t steps) {
    int64_t others = 0;
    for (int64_t step_us = focus.step_us * COARSENING; step_us < coarsest_us; step_us *= COARSENING)
        others++;
    bool ok = add_windows(arena, windows, focus, focus.step_us, others > 0 ? steps / 2 : steps);
    for (int64_t i = 0, step_us = focus.step_us; ok && i < others; i++) {
        step_us *= COARSENING;
        ok = add_windows(arena, windows, focus, round_step(step_us), steps / 2 / others);
    }
    return ok;
}

/* From that time to the next edge of a window, in the finest steps of the windows that hold it. */
static Stretch stretch_from(const StretchList *windows, int64_t time_us) {
    Stretch next = {time_us, INT64_MAX, INT64_MAX};
    LIST_EACH(window, *windows) {
        if (window.start_us > time_us) {
            next.end_us = MIN(next.end_us, window.start_us);
        } else if (window.end_us > time_us) {
            next.end_us = MIN(next.end_us, window.end_us);
            next.step_us = MIN(next.step_us, window.step_us);
        }
    }
    return next;
}

int stretches_plan(Stretch range, const StretchList *foci, size_t most_steps, Arena *arena, StretchList *ret) {
    int64_t length_us = range.end_us - range.start_us, spare = (int64_t)most_steps;
    if (length_us / range.step_us > spare)
        range.step_us = round_step(length_us / (spare / 2));
    spare -= MIN(length_us / range.step_us, spare);

    StretchList windows = {0}, plan = {0};
    bool ok = LIST_APPEND(arena, windows, range);
    int64_t count = MIN((int64_t)foci->count, MAX(spare / FEWEST_FOCUS_STEPS, 1));
    for (int64_t i = 0; ok && i < MIN(count, (int64_t)foci->count); i++)
        ok = add_focus(arena, &windows, foci->items[i], range.step_us, spare / count);

    for (int64_t time_us = range.start_us; ok && time_us < range.end_us;) {
        Stretch next = stretch_from(&windows, time_us);
        if (plan.count > 0 && plan.items[plan.count - 1].step_us == next.step_us)
            plan.items[plan.count - 1].end_us = next.end_us;
        else
            ok = LIST_APPEND(arena, plan, next);
        time_us = next.end_us;
    }
    *ret = plan;
    return ok ? 0 : -ENOMEM;
}
