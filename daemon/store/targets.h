#pragma once

/* The cgroups and processes that the store knows. A target is found by its name, so a service that restarts is the
 * same target with one more life. It stays for as long as history has anything of it. */

#include "daemon/store/retention.h"
#include "daemon/store/span.h"
#include "daemon/store/target-name.h"
#include "daemon/store/total.h"

/* How long a cgroup's totals are served after it has gone. */
#define TARGET_LINGER_NS (5 * NS_PER_MINUTE)

enum {
    TARGET_NUMBER_BITS = 24
};

/* One target's part of one series. */
typedef struct TargetCount {
    Total total;
    double gap_seconds; /* Time whose work the total lacks. */

    /* Since the last commit. The times are the target's own CPU time. */
    float count;
    float count_ahead; /* It was read with this row, but belongs to the next. */
    float enabled_ns;
    float running_ns;
    float missed_ns;
    float pending_ns;
    Span seen; /* From the first to the last instant that a read covered. */
    uint8_t gap;
} TargetCount;

/* On which of 64 lanes a cgroup has run, in this period and in the one before. */
typedef struct Whereabouts {
    uint64_t now, before;
} Whereabouts;

typedef struct Target {
    TargetName *name;
    uint32_t number; /* What history calls it. It is used again once the target is forgotten. */
    Spans lives;

    /* These two are there from the start of a life until it is committed, or has lingered if it is exported. */
    TargetCount *counts; /* By a series' `target_slot`. */
    GroupTimes *times;   /* By store_group_slot(). */
    size_t count_slots;
    size_t time_slots;
    bool is_exported;
    uint64_t exported_ns; /* When its totals began from zero. */

    Whereabouts *whereabouts; /* Of a cgroup. It is no part of history, and stands still once the cgroup has gone. */
    size_t lane_words;
    uint64_t period_began_ns;

    uint64_t next_row[TIER_COUNT];         /* One more than the last row that charged it. */
    uint64_t dropped_until_ns[TIER_COUNT]; /* The memory limit has taken its rows before this. */
    bool is_top;                           /* Scratch space for merges. */
    float significance;                    /* Scratch space for choosing what to drop. */
} Target;

/* Zero is an empty table. */
typedef struct Targets {
    Target **sorted; /* By name. */
    size_t count;
    Target **by_number; /* NULL where a number is free. */
    uint64_t *touched;  /* A bit for each number, set if the row under way has anything for it. */
    size_t capacity;
    size_t free_from; /* No number below this is free. */

    size_t count_slots; /* What each target needs room for. */
    size_t time_slots;
    size_t lane_words;
} Targets;

#define TARGETS_EACH(target, targets) \
    for (Target * target, **target##_at = (targets)->sorted; \
         target##_at && target##_at < (targets)->sorted + (targets)->count && ((target) = *target##_at); \
         target##_at++)

/* NULL when there is none. */
Target *targets_find(const Targets *targets, TargetKind kind, const char *id);
/* Finds or makes the target of this name, and takes a reference to the name if it is new. */
int targets_get(Targets *targets, TargetName *name, Target **ret);
/* Frees each target for which `is_over` holds. */
void targets_remove_if(Targets *targets, bool (*is_over)(const Target *target, const void *userdata),
                       const void *userdata);
void targets_done(Targets *targets);

/* Gives it as many counts and times as `targets` says. After a failure it has at least those that it had. */
int target_make_room(Target *target, const Targets *targets);
void target_drop_counts(Target *target);
uint64_t target_bytes(const Target *target);

static inline bool target_is_alive(const Target *target) {
    return spans_last_end(&target->lives) == TIME_NEVER;
}

/* For a source: it ran on this CPU lane for `ran_ns` of a read that covered `of_ns`. A short visit does not count. */
static inline void target_ran_on(Target *target, size_t lane, uint64_t ran_ns, uint64_t of_ns) {
    if (lane / 64 < target->lane_words && ran_ns > of_ns / 50)
        target->whereabouts[lane / 64].now |= UINT64_C(1) << lane % 64;
}

/* In the last 10 to 20 seconds, or in those of its life. */
static inline bool target_has_run_on(const Target *target, size_t lane) {
    if (lane / 64 >= target->lane_words)
        return false;
    const Whereabouts *word = &target->whereabouts[lane / 64];
    return (word->now | word->before) >> lane % 64 & 1;
}

/* For once a second. */
void target_age_whereabouts(Target *target, uint64_t now_ns);
