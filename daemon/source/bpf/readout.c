#include "daemon/source/bpf/readout.h"

/* The two clocks are read a moment apart, and NTP steers only one of them. So the lag may move by this part of an
 * interval, in all, before the group is read again. That read finds any time that the group did lose, and makes up for
 * it. */
#define LEEWAY_FRACTION 1000
#define LEAST_LEEWAY_NS (25 * NS_PER_US)
#define MOST_LEEWAY_NS NS_PER_MS

enum {
    /* In case the drift of the clocks should hide a steady loss. */
    MOST_TICKS_WITHOUT_READ = 100
};

static bool has_counted_throughout(const Readout *readout, uint64_t lag_ns, uint64_t interval_ns) {
    uint64_t leeway_ns = MIN(MAX(interval_ns / LEEWAY_FRACTION, LEAST_LEEWAY_NS), MOST_LEEWAY_NS);
    /* The difference in the wrong direction wraps, and is huge. */
    uint64_t moved_ns = MIN(lag_ns - readout->lag_ns, readout->lag_ns - lag_ns);
    return readout->has_lag && moved_ns <= leeway_ns;
}

bool readout_take(Readout *readout, const Tap *tap, const BpfFlush *flush, uint64_t interval_ns, uint64_t *values) {
    if (tap->readout_slots == 0 || (flush->read_slots & tap->readout_slots) != tap->readout_slots) {
        *readout = (Readout){0};
        return false;
    }
    uint64_t lag_ns = flush->at_ns - flush->readings[tap->clock_slot];
    if (!has_counted_throughout(readout, lag_ns, interval_ns) || readout->taken == MOST_TICKS_WITHOUT_READ) {
        *readout = (Readout){.has_lag = true, .lag_ns = lag_ns};
        return false;
    }
    readout->taken++;
    for (size_t i = 0; i < tap->members.count; i++)
        values[tap->members.items[i]] = flush->readings[tap->first_slot + i];
    values[planned_group_clock(tap->group)] = flush->readings[tap->clock_slot];
    return true;
}
