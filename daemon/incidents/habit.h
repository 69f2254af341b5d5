#pragma once

/* What is usual for one series in one place, learned from a row of history at a time. */

#include <stdbool.h>
#include <stdint.h>

enum {
    HABIT_WINDOW_SECONDS = 15,
    HABIT_WINDOWS = 7,
    /* Before this, nothing is known to be unusual. */
    HABIT_LEARNING_SECONDS = 5,
};

/* Zero has learned nothing. */
typedef struct Habit {
    float seconds; /* How much it has seen. It stops growing once that no longer matters. */
    float recent_mean, usual_mean;

    /* The median of the last windows' peaks. So what happens in most windows is usual, and a single burst is not. */
    float usual_peak;
    float window_seconds, window_peak;
    float peaks[HABIT_WINDOWS];
    uint8_t peak_count;
} Habit;

void habit_learn_mean(Habit *habit, double mean, double seconds);
void habit_learn_peak(Habit *habit, double peak, double seconds);
/* Takes the recent peak as the usual one, as after a step. */
void habit_accept_peak(Habit *habit);
void habit_forget_peak(Habit *habit);
/* The highest peak of the last minute or two. */
double habit_highest_peak(const Habit *habit);

static inline bool habit_knows_peak(const Habit *habit) {
    return habit->peak_count > 0;
}

/* Whether the recent mean is far enough from the usual one for a step to be worth looking for. */
static inline bool habit_has_shifted(const Habit *habit, double step_factor) {
    double factor = (1 + step_factor) / 2;
    return habit->recent_mean > factor * habit->usual_mean || habit->usual_mean > factor * habit->recent_mean;
}
