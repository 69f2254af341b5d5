#include "daemon/source/bpf/budget.h"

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

static void set_detail(Budget *budget, Detail detail) {
    budget->detail = detail;
    budget->credit_ns = budget->limit * (double)FRESH_CREDIT_NS;
    budget->calm_ns = 0;
}

void budget_configure(Budget *budget, Detail wanted, double limit) {
    if (wanted == budget->wanted && limit == budget->limit)
        return;
    *budget = (Budget){.wanted = wanted,
                       .limit = limit,
                       .spent_ns = budget->spent_ns,
                       .charge_ns = budget->charge_ns,
                       .patience_ns = FIRST_PATIENCE_NS};
    set_detail(budget, wanted);
}

double budget_switch_ns(const Budget *budget) {
    return ENTRY_NS + budget->charge_ns;
}

double budget_predict(const Budget *budget, Detail detail) {
    return budget->rate * (ENTRY_NS + budget->charged_share[detail] * budget->charge_ns);
}

/* Moves a mean towards a value that makes up `weight` of its `span`. */
static void blend(double *mean, double value, double weight, double span) {
    *mean += (value - *mean) * MIN(weight / span, 1);
}

static void learn_costs(Budget *budget, const TallyWork *work) {
    double switches = (double)work->switches, charges = (double)work->charges;
    if (work->charges > 0)
        blend(&budget->charge_ns, (double)work->charges_ns / charges, charges, CHARGES_IN_MEAN);
    if (work->switches == 0)
        return;
    blend(&budget->charged_share[DETAIL_CGROUPS], (double)work->cgroup_changes / switches, switches, CHARGES_IN_MEAN);
    blend(&budget->charged_share[DETAIL_PROCESSES], (double)work->process_changes / switches, switches,
          CHARGES_IN_MEAN);
}

static void fall(Budget *budget, uint64_t now_ns) {
    bool rise_failed = budget->rose_ns > 0 && now_ns - budget->rose_ns < MAX(PROBATION_NS, budget->patience_ns);
    if (rise_failed) {
        budget->patience_ns = MIN(2 * budget->patience_ns, LAST_PATIENCE_NS);
        budget->carried_rate[budget->detail] = 0;
    } else if (budget->rose_ns > 0) {
        budget->patience_ns = FIRST_PATIENCE_NS;
    }
    budget->rose_ns = 0;
    set_detail(budget, budget->detail - 1);
}

/* A prediction rests on the storm's mix of switches, which may be dearer than the usual one. So a rate that this detail
 * has carried before will do too. */
static bool would_fit(const Budget *budget, Detail detail) {
    return budget_predict(budget, detail) <= SPARE_ROOM * budget->limit ||
           budget->rate <= NEAR_USUAL * budget->carried_rate[detail];
}

static void consider_rise(Budget *budget, uint64_t elapsed_ns, uint64_t now_ns) {
    Detail best = budget->wanted;
    while (best > budget->detail && !would_fit(budget, best))
        best--;
    budget->calm_ns = best > budget->detail ? budget->calm_ns + elapsed_ns : 0;
    if (budget->calm_ns < budget->patience_ns)
        return;
    set_detail(budget, best);
    budget->rose_ns = now_ns;
}

void budget_observe(Budget *budget, const TallyWork *work, uint64_t cpus, uint64_t elapsed_ns, uint64_t now_ns) {
    if (cpus == 0 || elapsed_ns == 0)
        return;
    bool is_on = budget->detail != DETAIL_NONE;
    double elapsed = (double)elapsed_ns, rate = (double)work->switches / (double)cpus / elapsed;
    double cost_ns = is_on ? (double)work->switches * ENTRY_NS + (double)work->charges_ns : 0;
    budget->spent_ns += (uint64_t)cost_ns;
    blend(&budget->overhead, cost_ns / (double)cpus / elapsed, elapsed, RECENT_NS);
    blend(&budget->rate, rate, elapsed, RECENT_NS);

    if (is_on) {
        learn_costs(budget, work);
        double full_ns = budget->limit * (double)FULL_CREDIT_NS;
        budget->credit_ns += budget->limit * elapsed - cost_ns / (double)cpus;
        if (budget->credit_ns >= full_ns) {
            budget->credit_ns = full_ns;
            for (Detail detail = DETAIL_CGROUPS; detail <= budget->detail; detail++)
                blend(&budget->carried_rate[detail], rate, elapsed, USUAL_NS);
        }
    }
    if (budget->credit_ns < 0)
        fall(budget, now_ns);
    else
        consider_rise(budget, elapsed_ns, now_ns);
}
