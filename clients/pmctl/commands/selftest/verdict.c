#include "clients/pmctl/commands/selftest/verdict.h"

#include <math.h>

#include "clients/pmctl/text/number.h"

/* A run lasts only a few of the kernel's rotations, so an estimate is rough. */
static const double ESTIMATE_SLACK = 1.5;
/* With less time on a counter than this, an estimate can miss the whole of what it is about. */
static const double SHORTEST_TELLING_NS = 10e6;

const char *verdict_name(CheckVerdict verdict) {
    static const char *const names[VERDICT_KINDS] = {"unavailable", "pass", "fail"};
    return names[verdict];
}

Judgement judge_unavailable(const char *reason) {
    return (Judgement){VERDICT_UNAVAILABLE, NAN, NAN, reason};
}

static Judgement judge(Range expected, WitnessCount before, WitnessCount after, bool is_scaled) {
    const char *absent = before.absent ? before.absent : after.absent;
    double running = after.running_ns - before.running_ns;
    if (!absent && running <= 0)
        absent = "it got no counter during the run; 'pmctl doctor' lists rival users";
    if (absent)
        return judge_unavailable(absent);

    double coverage = running / MAX(after.enabled_ns - before.enabled_ns, running);
    double count = (after.count - before.count) / (is_scaled ? 1 : coverage);
    if (is_estimate(coverage))
        expected = (Range){expected.low / ESTIMATE_SLACK, expected.high * ESTIMATE_SLACK};
    if (count >= expected.low && count <= expected.high)
        return (Judgement){VERDICT_PASS, count, coverage, NULL};
    if (is_estimate(coverage) && running < SHORTEST_TELLING_NS)
        return judge_unavailable("it had a counter for too little of this short run; 'pmctl doctor' lists rival users");
    return (Judgement){VERDICT_FAIL, count, coverage,
                       count == 0 ? "the counter runs but stays at zero: the CPU or the hypervisor lacks this event"
                       : count < expected.low ? "it counts too few: it may be another event than its name says"
                                              : "it counts too many: it may be another event than its name says, or "
                                                "other work disturbed the run"};
}

Judgement judge_own(Range expected, WitnessCount before, WitnessCount after) {
    return judge(expected, before, after, false);
}

Judgement excuse_eviction(Judgement warm, Range expected, const double step_ns[static RUN_KINDS]) {
    if (warm.verdict != VERDICT_FAIL || warm.count <= expected.high || step_ns[RUN_WARM] < step_ns[RUN_COLD] / 4)
        return warm;
    return judge_unavailable("the warm run was slow too, so other work evicted its memory; try again on a quieter CPU");
}

Judgement judge_daemon(Range expected, WitnessCount before, WitnessCount after) {
    return judge((Range){expected.low, INFINITY}, before, after, true);
}

Judgement judge_charged(Range expected, ChargedCount charged) {
    if (charged.count >= expected.low && charged.count <= expected.high)
        return (Judgement){VERDICT_PASS, charged.count, charged.coverage, NULL};
    if (charged.has_gap || is_estimate(charged.coverage))
        return judge_unavailable("the daemon did not count all of this short run; 'pmctl status' says why");
    if (charged.count < expected.low && charged.count + charged.unnamed >= expected.low)
        return judge_unavailable("the daemon keeps only the top processes, and others did more; try a quieter moment");
    return (Judgement){VERDICT_FAIL, charged.count, charged.coverage,
                       charged.count < expected.low ? "the daemon charged too little to the process that did the work"
                                                    : "the daemon charged others' work to this process"};
}
