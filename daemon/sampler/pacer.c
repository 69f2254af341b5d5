#include "daemon/sampler/pacer.h"

static const uint64_t AUTO_INTERVALS_NS[] = {100 * NS_PER_MS, 250 * NS_PER_MS, 500 * NS_PER_MS, NS_PER_SECOND};

/* Against flapping, a shorter interval must have had room to spare for a while; and for longer after each retreat. */
#define SPARE_ROOM 0.8
#define FIRST_PATIENCE_NS (15 * NS_PER_SECOND)
#define LAST_PATIENCE_NS (16 * NS_PER_MINUTE)

void pacer_configure(Pacer *pacer, const Config *config) {
    bool was_automatic = pacer->shortest_ns < pacer->longest_ns;
    pacer->shortest_ns = config->interval_ns ? config->interval_ns : AUTO_INTERVALS_NS[0];
    pacer->longest_ns = config->interval_ns ? config->interval_ns : AUTO_INTERVALS_NS[ELEMENTS(AUTO_INTERVALS_NS) - 1];
    pacer->max_overhead = config->max_overhead;
    pacer->patience_ns = FIRST_PATIENCE_NS;
    if (config->interval_ns || !was_automatic)
        pacer->interval_ns = pacer->shortest_ns;
}

uint64_t pacer_usual_sweep_ns(const Pacer *pacer) {
    size_t count = MIN(pacer->sweep_count, PACER_WINDOW);
    for (size_t i = 0; i < count; i++) {
        size_t below = 0, same = 0;
        for (size_t k = 0; k < count; k++) {
            if (pacer->sweeps_ns[k] < pacer->sweeps_ns[i])
                below++;
            else if (pacer->sweeps_ns[k] == pacer->sweeps_ns[i])
                same++;
        }
        if (below <= count / 2 && count / 2 < below + same)
            return pacer->sweeps_ns[i];
    }
    return 0;
}

static uint64_t shortest_within(uint64_t sweep_ns, double overhead) {
    size_t i = 0;
    while (i < ELEMENTS(AUTO_INTERVALS_NS) - 1 && (double)sweep_ns > overhead * (double)AUTO_INTERVALS_NS[i])
        i++;
    return AUTO_INTERVALS_NS[i];
}

void pacer_observe(Pacer *pacer, uint64_t sweep_ns, double other_overhead, uint64_t now_ns) {
    pacer->sweeps_ns[pacer->sweep_count++ % PACER_WINDOW] = sweep_ns;
    if (pacer->shortest_ns == pacer->longest_ns || pacer->sweep_count < PACER_WINDOW)
        return;

    double allowed = pacer->max_overhead - other_overhead;
    uint64_t usual_ns = pacer_usual_sweep_ns(pacer), needed_ns = shortest_within(usual_ns, allowed);
    uint64_t roomy_ns = shortest_within(usual_ns, SPARE_ROOM * allowed);
    if (needed_ns > pacer->interval_ns) {
        pacer->interval_ns = needed_ns;
        pacer->patience_ns = MIN(2 * pacer->patience_ns, LAST_PATIENCE_NS);
    }
    if (roomy_ns >= pacer->interval_ns)
        pacer->cheap_since_ns = 0;
    else if (pacer->cheap_since_ns == 0)
        pacer->cheap_since_ns = now_ns;
    else if (now_ns - pacer->cheap_since_ns >= pacer->patience_ns)
        pacer->interval_ns = roomy_ns;
}
