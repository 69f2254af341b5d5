/* Which groups are on the counters, and what they count meanwhile.
 * The occupants of a CPU take their shares of every stretch of time, however short, each under its own schedule. */

#include "tests/sim/kernel/schedule.h"

#include "common/base/macros.h"
#include "tests/sim/kernel/clock.h"
#include "tests/sim/kernel/pmu.h"
#include "tests/sim/kernel/require.h"

#define ROTATION_NS (4 * NS_PER_MS)
#define FIXED_COUNTERS (~UINT64_C(0) << 32)

enum {
    MAX_COUNTERS = 64
};

/* perf_assign_events(): the most constrained event chooses first, prefers a fixed counter, and never reconsiders. */
bool counters_suffice(const uint64_t *constraints, size_t count) {
    uint64_t used = 0;
    for (int weight = 0; count > 0 && weight <= MAX_COUNTERS;) {
        int next_weight = MAX_COUNTERS + 1;
        for (size_t i = 0; i < count; i++) {
            int choices = __builtin_popcountll(constraints[i]);
            if (choices > weight)
                next_weight = MIN(next_weight, choices);
            if (choices != weight)
                continue;
            uint64_t available = constraints[i] & ~used;
            if (!available)
                return false;
            if (available & FIXED_COUNTERS)
                available &= FIXED_COUNTERS;
            used |= available & -available;
        }
        weight = next_weight;
    }
    return true;
}

/* __intel_shared_reg_get_constraints() */
bool responses_add(Responses *responses, const Event *event) {
    if (event->response == 0)
        return true;
    for (size_t i = 0; i < ELEMENTS(responses->values); i++) {
        if (responses->values[i] == 0 || responses->values[i] == event->response) {
            responses->values[i] = event->response;
            return true;
        }
    }
    return false;
}

static bool is_uncore(const Context *context) {
    return context->pmu && context->pmu->kind == PMU_UNCORE;
}

static size_t occupant_count(const Context *context) {
    return is_uncore(context) ? 1 : context->cpu->occupant_count;
}

static bool wants_to_run(const Event *leader, const Occupant *occupant) {
    return leader->state == EVENT_ON && (!leader->cgroup || files_is_within(occupant->cgroup, leader->cgroup));
}

typedef struct Counters {
    uint64_t constraints[MAX_COUNTERS];
    size_t count;
    Responses responses;
    bool exclusive;
} Counters;

static bool counters_add_group(Counters *counters, const Event *leader) {
    size_t count = counters->count;
    Responses responses = counters->responses;
    bool exclusive = leader->exclusive;
    for (const Event *event = leader; event; event = event->next_member) {
        if (event->state != EVENT_ON || event->pmu->kind == PMU_SOFTWARE)
            continue;
        if (count == MAX_COUNTERS || !responses_add(&responses, event))
            return false;
        counters->constraints[count++] = event->counters;
    }
    if (!counters_suffice(counters->constraints, count))
        return false;
    counters->count = count;
    counters->responses = responses;
    counters->exclusive = exclusive;
    return true;
}

/* merge_sched_in() and group_can_go_on(), over the pinned or the flexible groups. */
static void schedule_class(Context *context, size_t occupant, bool pinned, Counters *counters) {
    bool blocked = false;
    bool any_on = false;
    for (Event *leader = context->groups; leader; leader = leader->next_group) {
        if (leader->pinned != pinned || !wants_to_run(leader, context->cpu->occupants[occupant]))
            continue;
        blocked = context->pmu && (blocked || counters->exclusive || (leader->exclusive && any_on) ||
                                   !counters_add_group(counters, leader));
        if (!blocked) {
            leader->active |= UINT64_C(1) << occupant;
            any_on = true;
        } else if (pinned)
            leader->state = EVENT_ERROR;
        else
            context->crowded |= UINT64_C(1) << occupant;
    }
}

void context_schedule(Context *context) {
    context->crowded = 0;
    for (Event *leader = context->groups; leader; leader = leader->next_group)
        leader->active = 0;
    for (size_t occupant = 0; occupant < occupant_count(context); occupant++) {
        Counters counters;
        counters.count = 0;
        counters.responses = (Responses){0};
        counters.exclusive = false;
        schedule_class(context, occupant, true, &counters);
        schedule_class(context, occupant, false, &counters);
    }
}

void context_append(Context *context, Event *leader) {
    Event **link = &context->groups;
    while (*link)
        link = &(*link)->next_group;
    *link = leader;
    leader->next_group = NULL;
    leader->context = context;
}

void context_remove(Context *context, Event *leader) {
    Event **link = &context->groups;
    for (; *link != leader; link = &(*link)->next_group)
        REQUIRE(*link, "a group is not in its context");
    *link = leader->next_group;
    leader->context = NULL;
}

/* ctx_event_to_rotate(): the first flexible group that is on, or else the first at all, even a disabled one. */
static Event *group_to_rotate(const Context *context) {
    Event *first = NULL;
    for (Event *leader = context->groups; leader; leader = leader->next_group) {
        if (leader->pinned)
            continue;
        if (leader->active >> context->turn & 1)
            return leader;
        if (!first || (first->cgroup && !leader->cgroup))
            first = leader;
    }
    return first;
}

static void rotate(Context *context) {
    uint64_t later = context->crowded & (~UINT64_C(1) << context->turn);
    context->turn = (unsigned)__builtin_ctzll(later ? later : context->crowded);
    Event *leader = group_to_rotate(context);
    if (leader) {
        context_remove(context, leader);
        context_append(context, leader);
    }
    context_schedule(context);
}

static void run_occupant(const Context *context, size_t index, uint64_t duration_ns) {
    Occupant *occupant = context->cpu->occupants[index];
    if (!context->pmu) {
        occupant->unreplayed_ns += duration_ns;
        for (Node *cgroup = occupant->cgroup; cgroup; cgroup = cgroup->parent)
            cgroup->usage_ns += duration_ns;
    }
    for (Event *leader = context->groups; leader; leader = leader->next_group) {
        if (!wants_to_run(leader, occupant))
            continue;
        leader->enabled_ns += duration_ns;
        if (!(leader->active >> index & 1))
            continue;
        leader->running_ns += duration_ns;
        for (Event *event = leader; event; event = event->next_member) {
            if (event->state != EVENT_ON)
                continue;
            unsigned __int128 count = (unsigned __int128)occupant->rates[event->signal] * duration_ns;
            event->count += count;
            if (event->by_occupant)
                event->by_occupant[index].count += count;
        }
    }
}

static void run(const Context *context, uint64_t duration_ns) {
    uint64_t left_ns = duration_ns;
    for (size_t i = 1; i < occupant_count(context); i++) {
        uint64_t slice_ns = MIN(left_ns, (uint64_t)(context->cpu->occupants[i]->share * (double)duration_ns));
        run_occupant(context, i, slice_ns);
        left_ns -= slice_ns;
    }
    run_occupant(context, 0, left_ns);
}

static uint64_t order_hash(const Context *context) {
    uint64_t hash = context->turn;
    for (const Event *leader = context->groups; leader; leader = leader->next_group)
        hash = (hash ^ hash >> 29 ^ (uintptr_t)leader) * UINT64_C(0x9e3779b97f4a7c15);
    return hash;
}

/* The order comes round every `period` rotations, so many rounds count the same as one slow one. */
static void run_whole_rounds(Context *context, uint64_t period, uint64_t now_ns) {
    uint64_t rounds = (now_ns - context->synced_ns) / (period * ROTATION_NS);
    for (uint64_t i = 0; rounds > 0 && i < period; i++) {
        run(context, rounds * ROTATION_NS);
        rotate(context);
    }
    context->synced_ns += rounds * period * ROTATION_NS;
}

static uint64_t next_rotation_ns(const Context *context) {
    uint64_t phase_ns = (uint64_t)(context->cpu->id + 1) * 1237 * NS_PER_US;
    return context->synced_ns + ROTATION_NS - (context->synced_ns + phase_ns) % ROTATION_NS;
}

void context_sync(Context *context) {
    uint64_t now_ns = clock_kernel_ns();
    /* Brent's search for a cycle. */
    uint64_t mark = 0;
    uint64_t steps = 0;
    uint64_t patience = 1;
    while (context->crowded && next_rotation_ns(context) <= now_ns) {
        uint64_t rotation_ns = next_rotation_ns(context);
        run(context, rotation_ns - context->synced_ns);
        context->synced_ns = rotation_ns;
        rotate(context);

        steps++;
        bool came_round = context->crowded && order_hash(context) == mark;
        if (came_round)
            run_whole_rounds(context, steps, now_ns);
        if (came_round || steps == patience) {
            mark = order_hash(context);
            steps = 0;
            patience *= 4;
        }
    }
    if (now_ns > context->synced_ns)
        run(context, now_ns - context->synced_ns);
    context->synced_ns = now_ns;
}
