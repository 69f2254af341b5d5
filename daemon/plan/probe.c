/* The first step: finds the PMU of each event, and tries the event alone there. What the kernel refuses is missing. */

#include "common/base/text.h"
#include "common/events/placement.h"
#include "common/linux/os.h"
#include "daemon/plan/draft.h"
#include "daemon/plan/membership.h"

void planner_done(Planner *planner) {
    LIST_EACH(trial, planner->held)
        trial_done(trial);
    planner->held.count = 0;
    trial_done(&planner->anchor);
}

static int read_usable_cpus(const Planner *planner, const Domain *domain, CpuList *ret) {
    int r = pmu_usable_cpus(planner->resolver->machine, domain->kind, domain->pmu, &planner->cpus->online, ret);
    return r < 0 ? error_set(planner->error, r, "cannot read the CPUs of the PMU %s: %m", domain->pmu) : 0;
}

static int find_trial_cpu(const Planner *planner, Domain *domain) {
    CpuList usable;
    int r = read_usable_cpus(planner, domain, &usable);
    if (r < 0)
        return r;
    CPU_LIST_FOREACH(cpu, &usable) {
        if (domain->kind != PMU_UNCORE && !cpu_list_has(&planner->cpus->wanted, cpu))
            continue;
        if (domain->places == 0)
            domain->trial_cpu = cpu;
        domain->places++;
    }
    return 0;
}

static int find_domain(Planner *planner, const Event *event, size_t code_index, Domain **ret) {
    const char *name = domain_name_of(event, &event->codes.items[code_index]);
    LIST_EACH(known, planner->domains) {
        if (known->kind == event->kind && text_equal(known->pmu, name)) {
            *ret = known;
            return 0;
        }
    }
    Domain *domain = ARENA_NEW(planner->resolver->arena, Domain);
    if (!domain || !LIST_APPEND(planner->resolver->arena, planner->domains, domain))
        return error_no_memory(planner->error);
    *domain = (Domain){.pmu = name,
                       .kind = event->kind,
                       .core_type = event->kind == PMU_CORE ? (int)code_index : ANY_CORE_TYPE,
                       .trial_cpu = -1};
    *ret = domain;
    return find_trial_cpu(planner, domain);
}

static int note_lacking(const Planner *planner, Domain *domain, const CpuList *cpus) {
    CPU_LIST_FOREACH(cpu, cpus) {
        CpuPlace place;
        int r = topology_read(cpu, &place);
        if (r < 0)
            return error_set(planner->error, r, "cannot read where CPU %d sits: %m", cpu);
        if (!LIST_APPEND(planner->resolver->arena, domain->lacking, place))
            return error_no_memory(planner->error);
        domain->places--;
    }
    return 0;
}

/* Older kernels give all boxes of an uncore PMU one cpumask, also a box that only some sockets have. An event that
 * opens on one of its CPUs and is refused on another shows where it is lacking. */
static int survey_sockets(const Planner *planner, Domain *domain, const Encoding *encoding) {
    CpuList usable, refusing = {0};
    int accepting = -1;
    int r = read_usable_cpus(planner, domain, &usable);
    if (r < 0)
        return r;
    CPU_LIST_FOREACH(cpu, &usable) {
        CLEANUP(trial_done) Trial trial = {0};
        r = trial_run(planner->resolver->access, &(Domain){.trial_cpu = cpu}, encoding, 1, &trial, planner->error);
        if (r < 0)
            return r;
        if (trial.outcome == OUTCOME_REFUSED && (trial.refusal == -EINVAL || trial.refusal == -ENOENT))
            cpu_list_add(&refusing, cpu);
        else if (trial.outcome != OUTCOME_REFUSED && accepting < 0)
            accepting = cpu;
    }
    if (accepting < 0)
        return 0;
    domain->is_surveyed = true;
    domain->trial_cpu = accepting;
    return note_lacking(planner, domain, &refusing);
}

/* Whether a CPU of a type that has no trial CPU could still come online and be counted. */
static bool more_cpus_may_come(const CpuCensus *cpus) {
    CPU_LIST_FOREACH(cpu, &cpus->wanted)
        if (!cpu_list_has(&cpus->online, cpu))
            return true;
    return false;
}

/* For the machine's first core event, Intel's driver allocates buffers for every CPU and flushes all TLBs for each;
 * after the last, it undoes that. Without the NMI watchdog, every trial would pay for both. So the first trial that
 * runs is switched off and kept open until the planning is over. */
static void keep_as_anchor(Planner *planner, Trial *trial) {
    if (planner->anchor.fd_count > 0 || os_perf_ioctl(trial->fds[0], PERF_EVENT_IOC_DISABLE) < 0)
        return;
    planner->anchor = *trial;
    trial->fd_count = 0;
}

static int probe_code(Planner *planner, Domain *domain, WantedEvent *wanted, EventCode *code) {
    const Resolver *resolver = planner->resolver;
    if (domain->kind == PMU_CORE && domain->trial_cpu < 0 && !more_cpus_may_come(planner->cpus)) {
        code->missing = "the cpus setting names no CPU of this type";
        return 0;
    }
    bool needs_survey = domain->kind == PMU_UNCORE && domain->places > 1 && !domain->is_surveyed;
    int r = needs_survey ? survey_sockets(planner, domain, &code->encoding) : 0;
    if (r < 0)
        return r;

    Draft draft = {0};
    CLEANUP(trial_done) Trial trial = {0};
    draft_add(&draft, domain, wanted, SLOT_OWN);
    r = trial_run(resolver->access, domain, draft.slots, draft.slot_count, &trial, planner->error);
    if (r >= 0 && trial.outcome == OUTCOME_RUNS && domain->kind == PMU_CORE)
        keep_as_anchor(planner, &trial);
    if (r < 0 || trial.outcome != OUTCOME_REFUSED)
        return r;

    Message reason = describe_open_failure(resolver->machine, planner->privilege, domain->kind,
                                           code->encoding.exclusions != 0, trial.refusal);
    code->denied = errno_is_denial(trial.refusal);
    code->missing = arena_strdup(resolver->arena, reason.text);
    return code->missing ? 0 : error_no_memory(planner->error);
}

int planner_probe(Planner *planner, Layout *layout) {
    const Machine *machine = planner->resolver->machine;
    LIST_EACH(wanted, layout->events) {
        for (size_t i = 0; i < wanted->event.codes.count; i++) {
            EventCode *code = &wanted->event.codes.items[i];
            Domain *domain = NULL;
            int r = find_domain(planner, &wanted->event, i, &domain);
            if (r >= 0 && !code->missing)
                r = probe_code(planner, domain, wanted, code);
            if (r < 0)
                return r;
            /* Whatever else is in the way, this is the cause that the user has to know. */
            if (code->missing && !code->denied && domain->kind == PMU_CORE && !machine->has_core_pmu)
                code->missing = describe_missing_pmu(machine);
        }
    }
    return 0;
}
