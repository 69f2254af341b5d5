#include "daemon/count/scaler.h"

#include "common/macros.h"

/* Values and times are not read in one instant, and clocks drift: be generous, as this is only against nonsense. */
#define SLACK_NS (10 * NS_PER_MS)

/* Unsigned subtraction also covers a counter that wraps at 2^64. Returns whether each delta is possible. */
static bool take_deltas(uint64_t *last_values, GroupReading *reading, uint64_t running_ns, const ScalerLimits *limits) {
    uint64_t largest = 0;
    for (size_t i = 0; i < reading->count; i++) {
        uint64_t value = reading->values[i];
        if (!(limits->gauges >> i & 1)) {
            reading->values[i] = value - last_values[i];
            largest = MAX(largest, reading->values[i]);
        }
        last_values[i] = value;
    }
    return (double)largest <= limits->events_per_ns * ((double)running_ns + SLACK_NS);
}

Step scaler_step(Scaler *scaler, uint64_t *last_values, GroupReading *reading, const ScalerLimits *limits) {
    Step step = {.elapsed_ns = reading->enabled_ns - scaler->enabled_ns,
                 .running_ns = reading->running_ns - scaler->running_ns};
    scaler->enabled_ns = reading->enabled_ns;
    scaler->running_ns = reading->running_ns;

    bool times_possible =
        step.elapsed_ns <= 2 * limits->wall_ns + NS_PER_SECOND && step.running_ns <= step.elapsed_ns + SLACK_NS;
    if (!times_possible)
        step.elapsed_ns = step.running_ns = limits->wall_ns;
    step.running_ns = MIN(step.running_ns, step.elapsed_ns);
    uint64_t stretch_ns = scaler->carried_ns + step.elapsed_ns;

    if (times_possible && step.running_ns == 0) {
        scaler->starved |= stretch_ns > limits->carry_ns;
        step.verdict = step.elapsed_ns == 0 ? VERDICT_IDLE : scaler->starved ? VERDICT_STARVED : VERDICT_CARRIED;
        step.lost_ns = scaler->starved ? stretch_ns : 0;
        scaler->carried_ns = stretch_ns - step.lost_ns;
        return step;
    }

    bool possible = take_deltas(last_values, reading, step.running_ns, limits) && times_possible;
    if (!possible || scaler->doubts_baseline) {
        step.verdict = VERDICT_INVALID;
        step.running_ns = 0;
    } else {
        /* Coming out of starvation, the time that it did not run is the gap's end, not multiplexing. */
        step.covered_ns = scaler->starved ? step.running_ns : stretch_ns;
        step.factor = step.covered_ns == step.running_ns ? 1 : (double)step.covered_ns / (double)step.running_ns;
    }
    step.lost_ns = stretch_ns - step.covered_ns;
    scaler->carried_ns = 0;
    scaler->starved = false;
    scaler->doubts_baseline = !possible;
    return step;
}
