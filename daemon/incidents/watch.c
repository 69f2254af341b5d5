#include "daemon/incidents/watch.h"

#include <math.h>

#include "common/base/array.h"
#include "common/base/text.h"
#include "daemon/store/charging.h"

/* After this long without work, a cgroup's habits are those of doing nothing, and need no more updates. */
static const float DORMANT_SECONDS = 120;
/* About 1% of a CPU's cycles or instructions. A ratio of less work than that is noise, and slows nobody. */
static const double LEAST_WORK = 2e7;

void edges_add(Edges *edges, uint64_t time_ns) {
    memmove(edges->times_ns + 1, edges->times_ns, (EDGES_KEPT - 1) * sizeof(time_ns));
    edges->times_ns[0] = time_ns;
}

static void forget_cgroup(WatchedCgroup *cgroup) {
    target_name_unref(cgroup->name);
    free(cgroup->habits);
    *cgroup = (WatchedCgroup){0};
}

static void free_watched(WatchedSubject *watched, size_t count) {
    for (size_t i = 0; watched && i < count; i++)
        free(watched[i].cpus);
    free(watched);
}

void watch_done(Watch *watch) {
    for (size_t i = 0; i < watch->cgroup_count; i++)
        forget_cgroup(&watch->cgroups[i]);
    free(watch->cgroups);
    free_watched(watch->watched, watch->subjects.list.count);
    free(watch->reader.scratch);
    subjects_done(&watch->subjects);
    *watch = (Watch){.reader.store = watch->reader.store};
}

/* The old series may be gone, so the addresses are only compared. A series that takes the address of another cannot
 * pass for it, as that one was held while the new one was made. */
static bool recipes_equal(const Recipe *a, const Recipe *b) {
    return a->range == b->range && a->input_count == b->input_count &&
           memcmp(a->inputs, b->inputs, a->input_count * sizeof(a->inputs[0])) == 0;
}

/* The subject as it was before a reload, if it is still counted in the same way. */
static const Subject *unchanged(const Watch *watch, const Subject *subject, bool of_cgroups) {
    const Subject *old = subjects_named(&watch->subjects, subject->name);
    if (!old || old->is_rate != subject->is_rate)
        return NULL;
    bool is_same = of_cgroups ? recipes_equal(&old->of_cgroups, &subject->of_cgroups)
                              : recipes_equal(&old->of_machine, &subject->of_machine);
    return is_same ? old : NULL;
}

static void carry_cgroups_over(Watch *watch, const Subjects *subjects) {
    for (WatchedCgroup *cgroup = watch->cgroups; cgroup && cgroup < watch->cgroups + watch->cgroup_count; cgroup++) {
        Habit *habits = cgroup->name ? calloc(subjects->list.count + 1, sizeof(Habit)) : NULL;
        if (!habits) {
            forget_cgroup(cgroup);
            continue;
        }
        LIST_EACH(subject, subjects->list) {
            const Subject *old = unchanged(watch, subject, true);
            if (old)
                habits[subject->index] = cgroup->habits[old->index];
        }
        free(cgroup->habits);
        cgroup->habits = habits;
        cgroup->idle_seconds = 0;
    }
}

static int follow_subjects(Watch *watch) {
    const Store *store = watch->reader.store;
    Subjects subjects;
    int r = subjects_find(store, &subjects);
    if (r < 0)
        return r;
    WatchedSubject *watched = calloc(subjects.list.count + 1, sizeof(*watched));
    bool has_room = watched != NULL;
    LIST_EACH(subject, subjects.list)
        if (has_room && subject->is_rate && subject_is_by_cpu(subject))
            has_room = ARRAY_GROW(watched[subject->index].cpus, 0, store->cpus.count);
    if (!has_room) {
        free_watched(watched, subjects.list.count);
        subjects_done(&subjects);
        return -ENOMEM;
    }

    LIST_EACH(subject, subjects.list) {
        const Subject *old = unchanged(watch, subject, false);
        if (!old)
            continue;
        WatchedSubject *from = &watch->watched[old->index], *to = &watched[subject->index];
        to->machine = from->machine;
        to->hottest = from->hottest;
        to->lanes = from->lanes;
        if (from->cpus && to->cpus)
            memcpy(to->cpus, from->cpus, watch->lane_count * sizeof(Habit));
    }
    carry_cgroups_over(watch, &subjects);
    free_watched(watch->watched, watch->subjects.list.count);
    subjects_done(&watch->subjects);
    watch->subjects = subjects;
    watch->watched = watched;
    watch->lane_count = store->cpus.count;
    watch->measures_generation = store->measures_generation;
    return 0;
}

/* One that finds no memory goes unwatched until the next second. */
static void follow_cgroup(const Watch *watch, WatchedCgroup *cgroup, const Target *target) {
    TargetName *name = target && target->name->kind == TARGET_KIND_CGROUP ? target->name : NULL;
    if (cgroup->name == name)
        return;
    if (cgroup->name && (!name || !text_equal(cgroup->name->id, name->id)))
        forget_cgroup(cgroup);
    /* The rest of the machine has an id that is no path. */
    if (!name || name->id[0] != '/')
        return;
    if (!cgroup->habits)
        cgroup->habits = calloc(watch->subjects.list.count + 1, sizeof(Habit));
    target_name_unref(cgroup->name);
    cgroup->name = cgroup->habits ? target_name_ref(name) : NULL;
}

static void follow_hotplug(Watch *watch) {
    const Store *store = watch->reader.store;
    size_t working = 0;
    for (size_t lane = 0; lane < store->cpus.count; lane++)
        working += store->cpus.items[lane].online && store->cpus.items[lane].wanted;
    if (watch->working_cpus > 0 && working != watch->working_cpus)
        edges_add(&watch->hotplug_edges, store->timeline.end_ns);
    watch->working_cpus = working;
}

int watch_follow(Watch *watch) {
    const Store *store = watch->reader.store;
    size_t width = row_width(MAX(store->cpus.count, store->uncore.count));
    if (!ARRAY_GROW(watch->reader.scratch, watch->scratch_width, width))
        return -ENOMEM;
    watch->scratch_width = width;
    if (!watch->watched || watch->measures_generation != store->measures_generation ||
        watch->lane_count != store->cpus.count) {
        int r = follow_subjects(watch);
        if (r < 0)
            return r;
    }

    if (!ARRAY_GROW(watch->cgroups, watch->cgroup_count, store->targets.capacity))
        return -ENOMEM;
    watch->cgroup_count = MAX(watch->cgroup_count, store->targets.capacity);
    for (size_t number = 0; number < store->targets.capacity; number++)
        follow_cgroup(watch, &watch->cgroups[number], store->targets.by_number[number]);
    follow_hotplug(watch);
    return 0;
}

WatchedCgroup *watch_cgroup(const Watch *watch, const Target *target) {
    bool is_watched = target->number < watch->cgroup_count && watch->cgroups[target->number].name == target->name;
    return is_watched ? &watch->cgroups[target->number] : NULL;
}

Habit *watch_habit(const Watch *watch, const Subject *subject, Place place) {
    WatchedSubject *watched = &watch->watched[subject->index];
    if (place.target)
        return &watch->cgroups[place.target->number].habits[subject->index];
    return place.is_cpu ? &watched->cpus[place.lane] : &watched->machine;
}

static double level_of(const Habit *habit) {
    return MAX(habit->recent_mean, habit->usual_mean);
}

static bool rate_matters(const Watch *watch, const Subject *subject, const Target *target) {
    double level = level_of(watch_habit(watch, subject, place_of_target(target)));
    if (level <= 0 || (!subject->unit[0] && level < INCIDENT_FEWEST_EVENTS))
        return false;
    /* 2% of the machine, or on a large one half of a CPU's part. */
    double least_share = MIN(0.02, 0.5 / (double)MAX(watch->working_cpus, 1));
    return level >= least_share * level_of(&watch->watched[subject->index].machine);
}

bool watch_matters(const Watch *watch, const Subject *subject, const Target *target) {
    const Recipe *recipe = target ? &subject->of_cgroups : &subject->of_machine;
    if (recipe->input_count == 0)
        return false;
    if (subject->is_rate)
        return rate_matters(watch, subject, target);

    bool has_enough_of_each = true, has_enough_work = false, counts_work = false;
    for (size_t i = 0; i < recipe->input_count; i++) {
        const Subject *input = subjects_named(&watch->subjects, recipe->inputs[i]->key.event);
        if (!input)
            continue;
        double level = level_of(watch_habit(watch, input, place_of_target(target)));
        has_enough_of_each &= level >= INCIDENT_FEWEST_EVENTS || recipe->input_count > 2;
        counts_work |= input->is_work;
        has_enough_work |= input->is_work && level >= LEAST_WORK;
    }
    if (!counts_work) {
        const Subject *first = subjects_named(&watch->subjects, recipe->inputs[0]->key.event);
        has_enough_work = first && rate_matters(watch, first, target);
    }
    return has_enough_of_each && has_enough_work;
}

void watch_accept_levels(Watch *watch, const Subject *subject) {
    WatchedSubject *watched = &watch->watched[subject->index];
    habit_accept_peak(&watched->machine);
    habit_accept_peak(&watched->hottest);
    for (size_t lane = 0; watched->cpus && lane < watch->lane_count; lane++)
        habit_accept_peak(&watched->cpus[lane]);
    for (size_t i = 0; i < watch->cgroup_count; i++)
        if (watch->cgroups[i].name)
            habit_accept_peak(&watch->cgroups[i].habits[subject->index]);
}

/* Keeps it as the row's spike if it is one, and the highest. */
static void offer_spike(Spike *highest, const Habit *habit, Place place, double peak, double least_rise) {
    if (!habit_knows_peak(habit) || peak <= BURST_FACTOR * habit->usual_peak)
        return;
    double rise = peak - habit->usual_peak;
    if (rise > highest->rise && rise >= least_rise)
        *highest = (Spike){place, habit->usual_peak, rise};
}

static void learn_cpus(WatchedSubject *watched, const Series *series, uint64_t row, double seconds,
                       double machine_rise) {
    const Summary *cells = ring_row(&series->machine.rows[TIER_SECONDS], row);
    /* Beside the busiest CPU, a small rise on an idle one is noise. */
    double least_rise = 0.25 * watched->hottest.usual_peak, hottest = -1;
    Spike spike = {0};
    for (size_t lane = 0; cells && lane < series->machine.lane_count; lane++) {
        const Summary *cell = &cells[1 + lane];
        /* The sliver of a sample beside a gap can have any rate. */
        if (sample_gap_reason(cell->mean) != GAP_NONE)
            continue;
        offer_spike(&spike, &watched->cpus[lane], place_of_cpu(lane), cell->peak, least_rise);
        habit_learn_peak(&watched->cpus[lane], cell->peak, seconds);
        hottest = MAX(hottest, cell->peak);
    }
    /* Work that has only moved to another CPU is no burst. A large machine's noise can hide one CPU's rise, though. */
    if (machine_rise >= spike.rise / 2 || spike.usual_peak + spike.rise > BURST_FACTOR * watched->hottest.usual_peak)
        watched->spike = spike;
    if (hottest >= 0)
        habit_learn_peak(&watched->hottest, hottest, seconds);
}

static void forget_peaks(Watch *watch, const Subject *subject) {
    habit_forget_peak(&watch->watched[subject->index].machine);
    for (size_t i = 0; i < watch->cgroup_count; i++)
        if (watch->cgroups[i].name)
            habit_forget_peak(&watch->cgroups[i].habits[subject->index]);
}

static void learn_machine(Watch *watch, const Subject *subject, uint64_t row, double seconds) {
    WatchedSubject *watched = &watch->watched[subject->index];
    Habit *habit = &watched->machine;
    watched->spike = (Spike){0};
    Reading reading = read_rows(&watch->reader, subject, PLACE_MACHINE, (RowRun){TIER_SECONDS, row, 1});
    if (isnan(reading.value))
        return;
    if (subject->is_rate) {
        if (watched->cpus)
            learn_cpus(watched, subject->of_machine.inputs[0], row, seconds, reading.peak - habit->usual_peak);
        /* CPUs that come back bring their work with them. */
        if (reading.lanes > watched->lanes + watched->lanes / 4)
            forget_peaks(watch, subject);
        watched->lanes = reading.lanes;
        if (watched->spike.rise <= 0)
            offer_spike(&watched->spike, habit, PLACE_MACHINE, reading.peak, 0);
        habit_learn_peak(habit, reading.peak, seconds);
    }
    habit_learn_mean(habit, reading.value, seconds);
}

/* One cgroup's part of a row. */
typedef struct CgroupRow {
    const Target *target;
    ChargeRow charges;
    Span span;
    bool is_settled; /* It has been there for a while. All that a cgroup does as it starts is new for it. */
} CgroupRow;

static const Charge *charge_of(const CgroupRow *row, const Series *series) {
    static const Charge nothing = {0};
    for (size_t i = 0; i < row->charges.count; i++)
        if (row->charges.items[i].slot == series->target_slot)
            return &row->charges.items[i];
    return &nothing;
}

static void learn_cgroup(Watch *watch, const Subject *subject, const CgroupRow *row) {
    const Recipe *recipe = &subject->of_cgroups;
    double seconds = span_seconds(row->span), rates[FORMULA_MAX_INPUTS];
    const Charge *charge = NULL;
    for (size_t i = 0; i < recipe->input_count; i++) {
        charge = charge_of(row, recipe->inputs[i]);
        const Spans *fed = &recipe->inputs[i]->lives;
        if (charge->blind == FULL_BLINDNESS || fed->items[fed->count - 1].start_ns > row->span.start_ns)
            return;
        rates[i] = charge->count / seconds;
    }
    double mean = recipe->formula ? formula_evaluate(recipe->formula, rates) : charge ? rates[0] : NAN;
    if (isnan(mean))
        return;

    Habit *habit = watch_habit(watch, subject, place_of_target(row->target));
    habit_learn_mean(habit, mean, seconds);
    if (!subject->is_rate || !charge)
        return;
    WatchedSubject *watched = &watch->watched[subject->index];
    double least_rise = MIN(0.1 * watched->machine.usual_peak, watched->hottest.usual_peak);
    bool is_seen_on_machine = watched->spike.rise > 0 && !watched->spike.place.target;
    if (row->is_settled && !is_seen_on_machine)
        offer_spike(&watched->spike, habit, place_of_target(row->target), charge->peak, least_rise);
    habit_learn_peak(habit, charge->peak, seconds);
}

static bool has_outage(const Store *store, Span span) {
    for (Gap gap = 0; gap < GAP_COUNT; gap++)
        if (spans_overlap_ns(&store->outages[gap], span) > 0)
            return true;
    return false;
}

/* Returns false while there is nothing to learn. */
static bool note_activity(const Watch *watch, WatchedCgroup *cgroup, const CgroupRow *row) {
    if (row->charges.count > 0) {
        cgroup->idle_seconds = 0;
        return true;
    }
    if (cgroup->idle_seconds >= DORMANT_SECONDS)
        return false;
    cgroup->idle_seconds += (float)span_seconds(row->span);
    for (size_t i = 0; cgroup->idle_seconds >= DORMANT_SECONDS && i < watch->subjects.list.count; i++)
        cgroup->habits[i].recent_mean = cgroup->habits[i].usual_mean = 0;
    return spans_overlap_ns(&row->target->lives, row->span) > 0;
}

static void learn_cgroups(Watch *watch, uint64_t number, Span span) {
    const Store *store = watch->reader.store;
    const Span lately = {span.start_ns - HABIT_LEARNING_SECONDS * NS_PER_SECOND, span.start_ns};
    ChargeRow rest = charges_row(&store->charges[TIER_SECONDS], number);
    for (size_t i = 0; i < store->targets.capacity; i++) {
        CgroupRow row = {store->targets.by_number[i], {rest.items, 0}, span, false};
        for (; rest.count > 0 && rest.items->target == i; rest.items++, rest.count--)
            row.charges.count++;
        if (!watch->cgroups[i].name || !note_activity(watch, &watch->cgroups[i], &row))
            continue;
        row.is_settled = spans_overlap_ns(&row.target->lives, lately) == span_ns(lately);
        LIST_EACH(subject, watch->subjects.list)
            learn_cgroup(watch, subject, &row);
    }
}

void watch_learn(Watch *watch, uint64_t row) {
    Span span = timeline_kept_span(&watch->reader.store->timeline, TIER_SECONDS, row);
    LIST_EACH(subject, watch->subjects.list)
        learn_machine(watch, subject, row, span_seconds(span));
    if (!has_outage(watch->reader.store, span))
        learn_cgroups(watch, row, span);
}
