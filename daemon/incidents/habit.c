#include "daemon/incidents/habit.h"

#include <string.h>

#include "common/base/macros.h"
#include "common/base/statistics.h"

static const double RECENT_SECONDS = 10, USUAL_SECONDS = 300;

/* A plain mean until `memory` seconds have been seen, and then one that forgets. */
static float blend(float mean, double value, double seconds, double seen_seconds, double memory) {
    double blended = mean + (value - mean) * seconds / (seconds + MIN(seen_seconds, memory));
    /* Or it would decay into denormal numbers, which are slow. */
    return blended > -1e-12 && blended < 1e-12 ? 0 : (float)blended;
}

void habit_learn_mean(Habit *habit, double mean, double seconds) {
    habit->recent_mean = blend(habit->recent_mean, mean, seconds, habit->seconds, RECENT_SECONDS);
    habit->usual_mean = blend(habit->usual_mean, mean, seconds, habit->seconds, USUAL_SECONDS);
    habit->seconds = (float)MIN(habit->seconds + seconds, USUAL_SECONDS);
}

static void close_window(Habit *habit) {
    memmove(habit->peaks + 1, habit->peaks, (HABIT_WINDOWS - 1) * sizeof(habit->peaks[0]));
    habit->peaks[0] = habit->window_peak;
    if (habit->peak_count < HABIT_WINDOWS)
        habit->peak_count++;
    habit->window_seconds = habit->window_peak = 0;

    /* Of an even number, the lower of the middle two: the other may be a burst. */
    double peaks[HABIT_WINDOWS + 1] = {0};
    for (size_t i = 0; i < habit->peak_count; i++)
        peaks[i] = habit->peaks[i];
    habit->usual_peak = (float)median(peaks, habit->peak_count | 1U);
}

void habit_learn_peak(Habit *habit, double peak, double seconds) {
    habit->window_peak = MAX(habit->window_peak, (float)peak);
    habit->window_seconds += (float)seconds;
    /* The first window is short, so that a burst soon after the start does not set the bar. */
    int needed_seconds = habit->peak_count == 0 ? HABIT_LEARNING_SECONDS : HABIT_WINDOW_SECONDS;
    if (habit->window_seconds >= (float)needed_seconds)
        close_window(habit);
}

void habit_forget_peak(Habit *habit) {
    *habit = (Habit){.seconds = habit->seconds, .recent_mean = habit->recent_mean, .usual_mean = habit->usual_mean};
}

double habit_highest_peak(const Habit *habit) {
    float highest = habit->window_peak;
    for (size_t i = 0; i < habit->peak_count; i++)
        highest = MAX(highest, habit->peaks[i]);
    return highest;
}

void habit_accept_peak(Habit *habit) {
    if (habit->peak_count == 0)
        return;
    habit->usual_peak = habit->peaks[0] = MAX(habit->peaks[0], habit->window_peak);
    for (size_t i = 1; i < habit->peak_count; i++)
        habit->peaks[i] = habit->usual_peak;
}
