#include "tests/findings/server.h"

#include "common/base/text.h"

static const double CYCLES_OF_A_CPU = 2.4e9, DAY_SECONDS = 86400;

static void place(Workload *service, Dice *dice) {
    size_t first = dice_below(dice, SERVER_CPUS);
    for (size_t i = 0; i < service->thread_count; i++)
        service->cpus[i] = service->roams ? dice_below(dice, SERVER_CPUS) : first / 4 * 4 + (first + i) % 4;
}

static void make_service(Workload *service, Dice *dice, const char *kind, size_t number) {
    text_format(service->path, sizeof(service->path), "/system.slice/%s%zu.service", kind, number);
    for (size_t i = 0; i < ELEMENTS(service->processes); i++)
        text_format(service->process_names[i], sizeof(service->process_names[i]), "%s%zu:%zu", kind, number,
                    1000 + 2 * number + i);
    double cpus_used = dice_scale(dice, 0.1, 1.5), cycles = cpus_used * CYCLES_OF_A_CPU;
    service->thread_count = MIN(1 + (size_t)(2 * cpus_used), MOST_THREADS);
    service->roams = dice_below(dice, 2) == 0;
    place(service, dice);

    double instructions = cycles * dice_between(dice, 0.7, 2.5);
    service->rates[CYCLES] = cycles;
    service->rates[INSTRUCTIONS] = instructions;
    service->rates[L3_MISSES] = instructions * dice_scale(dice, 0.2e-3, 3e-3);
    service->rates[DTLB_WALKS] = instructions * dice_scale(dice, 0.05e-3, 1e-3);
    service->rates[PAGE_FAULTS] = cpus_used * dice_scale(dice, 200, 20000);
    service->rates[CONTEXT_SWITCHES] = cpus_used * dice_scale(dice, 500, 20000);
    service->jitter = dice_between(dice, 0.1, 0.4);
    service->load_drift = (Drift){0, dice_between(dice, 0.05, 0.25), dice_scale(dice, 20, 600)};
    service->ipc_drift = (Drift){0, dice_between(dice, 0.02, 0.06), dice_scale(dice, 10, 300)};
    service->miss_drift = (Drift){0, dice_between(dice, 0.03, 0.15), dice_scale(dice, 10, 300)};
}

static void add_rhythms(Workload *service, Dice *dice) {
    if (dice_below(dice, 2) == 0) {
        service->wave_seconds = dice_scale(dice, 10, 1200);
        service->wave_height = dice_between(dice, 0.1, 0.5);
        service->wave_phase = dice_between(dice, 0, 1);
        service->wave_is_square = dice_below(dice, 3) == 0;
    }
    if (dice_below(dice, 3) == 0) {
        service->spike_seconds = dice_scale(dice, 3, 120);
        service->spike_factor = dice_between(dice, 2, 4);
    }
}

void server_init(Server *server, uint64_t seed) {
    *server = (Server){.dice = {seed * UINT64_C(0xd1342543de82ef95)}};
    Dice *dice = &server->dice;
    stage_init(&server->stage, SERVER_CPUS);
    server->day_phase = dice_between(dice, 0, 1);
    if (dice_below(dice, 3) == 0) {
        server->stage.coverage = 0.5;
        server->scaling_error = 0.15;
    }
    for (size_t i = 0; i < SERVICE_COUNT; i++) {
        Workload *service = &server->services[i];
        bool is_steady = i < STEADY_SERVICES, is_job = !is_steady && i < STEADY_SERVICES + JOBS;
        make_service(service, dice, is_steady ? "app" : is_job ? "job" : "new", i);
        if (is_steady)
            add_rhythms(service, dice);
        service->is_wanted = is_steady;
        if (is_job) {
            service->job_period = DICE_PICK(dice, 60, 300, 900, 3600);
            service->job_seconds = dice_scale(dice, 0.3, service->job_period / 6);
            service->job_first_time = dice_between(dice, 0, service->job_period);
            service->rates[PAGE_FAULTS] *= 10;
        }
    }
}

double server_usual_rate(const Server *server, StageEvent event) {
    double rate = 0;
    for (size_t i = 0; i < STEADY_SERVICES; i++)
        rate += server->services[i].rates[event];
    return rate;
}

static double drift_on(Drift *drift, Dice *dice) {
    drift->value += -drift->value / drift->seconds + drift->deviation * sqrt(2 / drift->seconds) * dice_normal(dice);
    return exp(drift->value);
}

static void begin_second(Server *server, Workload *service, double now) {
    Dice *dice = &server->dice;
    double wave = service->wave_seconds > 0 ? sin(2 * M_PI * (now / service->wave_seconds + service->wave_phase)) : 0;
    if (service->wave_is_square)
        wave = copysign(1, wave);
    double daily = 1 + 0.4 * sin(2 * M_PI * (now / DAY_SECONDS + server->day_phase));
    service->level = daily * (1 + service->wave_height * wave) * drift_on(&service->load_drift, dice);
    service->ipc_level = drift_on(&service->ipc_drift, dice);
    service->miss_level = drift_on(&service->miss_drift, dice);
    if (service->roams)
        place(service, dice);
}

static void start_or_stop(Server *server, Workload *service, double now) {
    Stage *stage = &server->stage;
    if (service->job_period > 0)
        service->is_wanted = fmod(now + service->job_first_time, service->job_period) < service->job_seconds;
    if (service->is_wanted && !service->cgroup)
        service->cgroup = stage_begin_target(stage, service->path, NULL);
    if (!service->is_wanted && service->cgroup)
        stage_end_target(stage, TAKE(service->cgroup));
    for (size_t i = 0; i < ELEMENTS(service->processes); i++) {
        bool is_wanted = service->is_wanted && server->has_processes;
        if (is_wanted && !service->processes[i])
            service->processes[i] = stage_begin_target(stage, service->process_names[i], service->path);
        if (!is_wanted && service->processes[i])
            stage_end_target(stage, TAKE(service->processes[i]));
    }
}

/* Its usual work in one sample, and what its trouble adds. */
static void make_counts(Server *server, const Workload *service, double own[EVENT_COUNT], double extra[EVENT_COUNT]) {
    Dice *dice = &server->dice;
    const Trouble *trouble = &service->trouble;
    double load = service->level * dice_factor(dice, service->jitter) * SAMPLE_SECONDS;
    if (service->spike_seconds > 0 && dice_between(dice, 0, service->spike_seconds) < SAMPLE_SECONDS)
        load *= service->spike_factor;
    double scaling = dice_factor(dice, server->scaling_error), trouble_jitter = dice_factor(dice, service->jitter);
    for (StageEvent event = 0; event < EVENT_COUNT; event++) {
        own[event] = service->rates[event] * load;
        if (event >= L3_MISSES)
            own[event] *= service->miss_level * dice_factor(dice, event >= PAGE_FAULTS ? 0.4 : 0.15);
        extra[event] = trouble->extra[event] * trouble_jitter * SAMPLE_SECONDS;
        if (event < PAGE_FAULTS) {
            own[event] *= scaling;
            extra[event] *= scaling;
        }
    }
    /* Half of a slowdown shows as more cycles, and half as less work. */
    double speed = sqrt(1 - trouble->slowdown);
    own[CYCLES] /= speed;
    own[INSTRUCTIONS] *= speed * service->ipc_level * dice_factor(dice, 0.05);
    own[L3_MISSES] *= 1 + trouble->more_misses;
}

static void run_service(Server *server, const Workload *service, double on_cpus[SERVER_CPUS][EVENT_COUNT]) {
    Stage *stage = &server->stage;
    double own[EVENT_COUNT], extra[EVENT_COUNT], all[EVENT_COUNT];
    make_counts(server, service, own, extra);
    for (StageEvent event = 0; event < EVENT_COUNT; event++)
        all[event] = own[event] + extra[event];
    stage_count_in_target(stage, service->cgroup, all, 1);
    if (server->has_processes) {
        stage_count_in_target(stage, service->processes[0], own, 0.8);
        stage_count_in_target(stage, service->processes[1], own, 0.2);
        stage_count_in_target(stage, service->processes[1], extra, 1);
    }
    for (size_t i = 0; i < service->thread_count; i++) {
        target_ran_on(service->cgroup, service->cpus[i], SAMPLE_NS, SAMPLE_NS);
        for (StageEvent event = 0; event < EVENT_COUNT; event++)
            on_cpus[service->cpus[i]][event] += all[event] / (double)service->thread_count;
    }
}

static void run_sample(Server *server) {
    static const double of_idle_cpu[EVENT_COUNT] = {1e6, 5e5, 500, 200, 1, 10};
    Stage *stage = &server->stage;
    double on_cpus[SERVER_CPUS][EVENT_COUNT];
    for (size_t cpu = 0; cpu < SERVER_CPUS; cpu++) {
        double factor = dice_factor(&server->dice, 0.8);
        for (StageEvent event = 0; event < EVENT_COUNT; event++)
            on_cpus[cpu][event] = factor * of_idle_cpu[event];
    }
    for (Workload *service = server->services; service < server->services + SERVICE_COUNT; service++) {
        if (stage->samples % 10 == 0)
            begin_second(server, service, stage_seconds(stage));
        start_or_stop(server, service, stage_seconds(stage));
        if (service->cgroup)
            run_service(server, service, on_cpus);
    }
    for (size_t cpu = 0; cpu < SERVER_CPUS; cpu++)
        stage_count_on_cpu(stage, cpu, on_cpus[cpu]);
    stage_end_sample(stage);
    finder_advance(stage->finder);
}

void server_run_until(Server *server, double seconds) {
    while (stage_seconds(&server->stage) < seconds)
        run_sample(server);
}
