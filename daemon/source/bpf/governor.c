#include "daemon/source/bpf/governor.h"

#include "common/base/macros.h"

/* The program cannot time the kernel's way into it and out again. An empty one added this much to a switch on an x86
 * virtual machine. */
#define ENTRY_NS 140.0

/* Credit, as the time that it takes to earn. A burst of switches may overspend by this much. */
#define FULL_CREDIT_NS (4 * NS_PER_SECOND)
#define FRESH_CREDIT_NS NS_PER_SECOND

#define RECENT_NS NS_PER_SECOND
#define USUAL_NS (30 * NS_PER_SECOND)
/* The cost of a charge is a mean over about so many. */
#define CHARGES_IN_MEAN 1000.0

#define SPARE_ROOM 0.8
#define NEAR_USUAL 1.25
#define FIRST_PATIENCE_NS (10 * NS_PER_SECOND)
#define LAST_PATIENCE_NS (16 * NS_PER_MINUTE)
/* A rise has lasted once it has held for this long, and for as long as it was waited for. */
#define PROBATION_NS (2 * NS_PER_MINUTE)

static void set_detail(Governor *governor, Detail detail) {
    governor->detail = detail;
    governor->credit_ns = governor->limit * (double)FRESH_CREDIT_NS;
    governor->calm_ns = 0;
}

void governor_configure(Governor *governor, Detail wanted, double limit) {
    if (wanted == governor->wanted && limit == governor->limit)
        return;
    *governor = (Governor){.wanted = wanted,
                           .limit = limit,
                           .spent_ns = governor->spent_ns,
                           .charge_ns = governor->charge_ns,
                           .patience_ns = FIRST_PATIENCE_NS};
    set_detail(governor, wanted);
}

double governor_switch_ns(const Governor *governor) {
    return ENTRY_NS + governor->charge_ns;
}

double governor_predict(const Governor *governor, Detail detail) {
    return governor->rate * (ENTRY_NS + governor->charged_share[detail] * governor->charge_ns);
}

/* Moves a mean towards a value that makes up `weight` of its `span`. */
static void blend(double *mean, double value, double weight, double span) {
    *mean += (value - *mean) * MIN(weight / span, 1);
}

static void learn_costs(Governor *governor, const BpfWork *work) {
    double switches = (double)work->switches, charges = (double)work->charges;
    if (work->charges > 0)
        blend(&governor->charge_ns, (double)work->charges_ns / charges, charges, CHARGES_IN_MEAN);
    if (work->switches == 0)
        return;
    blend(&governor->charged_share[DETAIL_CGROUPS], (double)work->cgroup_changes / switches, switches, CHARGES_IN_MEAN);
    blend(&governor->charged_share[DETAIL_PROCESSES], (double)work->process_changes / switches, switches,
          CHARGES_IN_MEAN);
}

static void fall(Governor *governor, uint64_t now_ns) {
    bool rise_failed = governor->rose_ns > 0 && now_ns - governor->rose_ns < MAX(PROBATION_NS, governor->patience_ns);
    if (rise_failed) {
        governor->patience_ns = MIN(2 * governor->patience_ns, LAST_PATIENCE_NS);
        governor->carried_rate[governor->detail] = 0;
    } else if (governor->rose_ns > 0) {
        governor->patience_ns = FIRST_PATIENCE_NS;
    }
    governor->rose_ns = 0;
    set_detail(governor, governor->detail - 1);
}

/* A prediction rests on the storm's mix of switches, which may be dearer than the usual one. So a rate that this detail
 * has carried before will do too. */
static bool would_fit(const Governor *governor, Detail detail) {
    return governor_predict(governor, detail) <= SPARE_ROOM * governor->limit ||
           governor->rate <= NEAR_USUAL * governor->carried_rate[detail];
}

static void consider_rise(Governor *governor, uint64_t elapsed_ns, uint64_t now_ns) {
    Detail best = governor->wanted;
    while (best > governor->detail && !would_fit(governor, best))
        best--;
    governor->calm_ns = best > governor->detail ? governor->calm_ns + elapsed_ns : 0;
    if (governor->calm_ns < governor->patience_ns)
        return;
    set_detail(governor, best);
    governor->rose_ns = now_ns;
}

void governor_observe(Governor *governor, const BpfWork *work, uint64_t cpus, uint64_t elapsed_ns, uint64_t now_ns) {
    if (cpus == 0 || elapsed_ns == 0)
        return;
    bool is_on = governor->detail != DETAIL_NONE;
    double elapsed = (double)elapsed_ns, rate = (double)work->switches / (double)cpus / elapsed;
    double cost_ns = is_on ? (double)work->switches * ENTRY_NS + (double)work->charges_ns : 0;
    governor->spent_ns += (uint64_t)cost_ns;
    blend(&governor->overhead, cost_ns / (double)cpus / elapsed, elapsed, RECENT_NS);
    blend(&governor->rate, rate, elapsed, RECENT_NS);

    if (is_on) {
        learn_costs(governor, work);
        double full_ns = governor->limit * (double)FULL_CREDIT_NS;
        governor->credit_ns += governor->limit * elapsed - cost_ns / (double)cpus;
        if (governor->credit_ns >= full_ns) {
            governor->credit_ns = full_ns;
            for (Detail detail = DETAIL_CGROUPS; detail <= governor->detail; detail++)
                blend(&governor->carried_rate[detail], rate, elapsed, USUAL_NS);
        }
    }
    if (governor->credit_ns < 0)
        fall(governor, now_ns);
    else
        consider_rise(governor, elapsed_ns, now_ns);
}
