/* Stages incidents and quiet days on made-up servers, and prints what `pmctl why` would answer beside the truth, as a
 * line of JSON for each seed. accuracy.py adds them up.
 *
 *     trials incidents|quiet FIRST_SEED COUNT [DAYS] */

#include "clients/pmctl/model/findings.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "tests/findings/server.h"
#include "tests/sim/kernel/require.h"

typedef enum Manner {
    MORE_WORK,   /* A service does more. */
    OTHER_PHASE, /* It does other work in the same time, and so gets slower itself. */
    NEW_SERVICE,
    MANNER_COUNT,
} Manner;

typedef struct Plot {
    IncidentKind kind;
    StageEvent event;
    Manner manner;
    double start, seconds;
    double size; /* The extra rate, as a multiple of the machine's usual one. */
    Workload *cause, *victims[2];
} Plot;

static bool share_an_l3(const Server *server, const Workload *one, const Workload *other) {
    return one->roams || other->roams ||
           stage_l3_of(&server->stage, one->cpus[0]) == stage_l3_of(&server->stage, other->cpus[0]);
}

static Plot make_plot(Server *server, uint64_t seed) {
    Dice *dice = &server->dice;
    bool has_victims = seed / 2 % 2 == 0;
    Plot plot = {
        .kind = seed % 2 == 0 ? INCIDENT_BURST : INCIDENT_STEP,
        .event = has_victims ? L3_MISSES : L3_MISSES + dice_below(dice, EVENT_COUNT - L3_MISSES),
        .manner = (Manner)dice_below(dice, MANNER_COUNT),
        .start = dice_between(dice, 600, 1800),
    };
    plot.seconds = plot.kind == INCIDENT_BURST ? dice_scale(dice, 0.2, 10) : dice_scale(dice, 90, 600);
    plot.size = plot.kind == INCIDENT_BURST ? DICE_PICK(dice, 2, 4, 10, 30) : DICE_PICK(dice, 0.4, 0.7, 1.5, 4);
    plot.cause = &server->services[plot.manner == NEW_SERVICE ? SERVICE_COUNT - 1 : dice_below(dice, STEADY_SERVICES)];
    for (size_t i = 0, tries = 0; has_victims && i < ELEMENTS(plot.victims) && tries < 6; tries++) {
        Workload *victim = &server->services[dice_below(dice, STEADY_SERVICES)];
        if (victim != plot.cause && victim != plot.victims[0] && share_an_l3(server, victim, plot.cause))
            plot.victims[i++] = victim;
    }
    return plot;
}

static void play(Server *server, const Plot *plot) {
    Dice *dice = &server->dice;
    server_run_until(server, plot->start - 90);
    server->has_processes = true;
    server_run_until(server, plot->start);
    Trouble *trouble = &plot->cause->trouble;
    trouble->extra[plot->event] = plot->size * server_usual_rate(server, plot->event);
    if (plot->manner == OTHER_PHASE)
        trouble->slowdown = dice_between(dice, 0.2, 0.6);
    if (plot->manner == MORE_WORK) {
        trouble->extra[CYCLES] = dice_between(dice, 1e9, 4e9);
        trouble->extra[INSTRUCTIONS] = trouble->extra[CYCLES] * dice_between(dice, 0.3, 1);
    }
    plot->cause->is_wanted = true;
    for (size_t i = 0; i < ELEMENTS(plot->victims) && plot->victims[i]; i++)
        plot->victims[i]->trouble =
            (Trouble){.slowdown = dice_between(dice, 0.3, 0.5), .more_misses = dice_between(dice, 0.3, 1.5)};

    server_run_until(server, plot->start + plot->seconds);
    for (size_t i = 0; i < SERVICE_COUNT; i++)
        server->services[i].trouble = (Trouble){0};
    server->services[SERVICE_COUNT - 1].is_wanted = false;
    server_run_until(server, plot->start + plot->seconds + 10);
    server->has_processes = false;
    server_run_until(server, plot->start + fmax(plot->seconds + 90, 300));
}

/* By the way that pmctl takes: through the reply's JSON, gathered and ordered by its own code. */
static json_t *ask_why(const Server *server, double from, double until, bool is_at) {
    CLEANUP(findings_done) Findings findings = {0};
    for (json_int_t after_id = 0; after_id >= 0;) {
        Error error;
        CLEANUP(json_decref)
        json_t *reply = incidents_json(&server->stage.incidents, stage_wall_us(from), stage_wall_us(until), after_id);
        REQUIRE(findings_take(&findings, reply, &error) >= 0, "%s", error.message);
        const json_t *more = json_object_get(reply, "more_after_id");
        after_id = json_is_integer(more) ? json_integer_value(more) : -1;
    }
    if (is_at)
        findings_favour_moment(&findings, stage_wall_us((from + until) / 2));
    REQUIRE(findings_gather(&findings, NULL, NULL) >= 0, "out of memory");
    json_t *listed = json_array();
    for (size_t i = 0; i < (is_at ? findings.list.count : findings.unusual_count); i++)
        listed = json_push(listed, finding_json(&findings.list.items[i]));
    return listed;
}

static json_t *try_incident(Server *server, uint64_t seed) {
    static const char *const manners[] = {"more work", "other phase", "new service"};
    server_init(server, seed);
    Plot plot = make_plot(server, seed);
    play(server, &plot);
    /* As in `pmctl why --at 14:05`, for something that began in that minute. */
    double minute = 60 * floor(plot.start / 60);
    return json_pack("{sI ss ss ss sf sI sf ss ss s[s*s*] so}", "seed", (json_int_t)seed, "kind",
                     INCIDENT_KIND_NAMES[plot.kind], "event", STAGE_EVENTS[plot.event], "manner", manners[plot.manner],
                     "size", plot.size, "start_us", (json_int_t)stage_wall_us(plot.start), "seconds", plot.seconds,
                     "cause", plot.cause->path, "process", plot.cause->process_names[1], "victims",
                     plot.victims[0] ? plot.victims[0]->path : NULL, plot.victims[1] ? plot.victims[1]->path : NULL,
                     "findings", ask_why(server, minute - 300, minute + 300, true));
}

static json_t *try_quiet_days(Server *server, uint64_t seed, double days) {
    server_init(server, seed);
    server_run_until(server, 3 * 3600);
    CLEANUP(json_decref) json_t *early = ask_why(server, 0, 3 * 3600, false);
    server_run_until(server, days * 86400);
    return json_pack("{sI sI sI so}", "findings_after_3_hours", (json_int_t)json_array_size(early), "seed",
                     (json_int_t)seed, "start_us", (json_int_t)stage_wall_us(0), "findings",
                     ask_why(server, 0, days * 86400, false));
}

int main(int argc, char **argv) {
    static Server server;
    REQUIRE(argc >= 4, "usage: trials incidents|quiet FIRST_SEED COUNT [DAYS]");
    uint64_t first = strtoull(argv[2], NULL, 10), count = strtoull(argv[3], NULL, 10);
    for (uint64_t seed = first; seed < first + count; seed++) {
        CLEANUP(json_decref)
        json_t *result = text_equal(argv[1], "quiet")
                             ? try_quiet_days(&server, seed, argc > 4 ? strtod(argv[4], NULL) : 1)
                             : try_incident(&server, seed);
        REQUIRE(result && json_dumpf(result, stdout, JSON_COMPACT) == 0, "cannot write the result");
        putchar('\n');
        fflush(stdout);
        stage_done(&server.stage);
    }
    return 0;
}
