#include "daemon/store/targets.h"

#include <errno.h>
#include <string.h>

#include "common/base/array.h"

/* Where the name is, or would be. */
static size_t position_of(const Targets *targets, TargetKind kind, const char *id) {
    size_t low = 0, high = targets->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (target_name_compare(targets->sorted[middle]->name, kind, id) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Target *targets_find(const Targets *targets, TargetKind kind, const char *id) {
    size_t at = position_of(targets, kind, id);
    if (at == targets->count || target_name_compare(targets->sorted[at]->name, kind, id) != 0)
        return NULL;
    return targets->sorted[at];
}

static int grow(Targets *targets) {
    size_t old = targets->capacity, capacity = old > 0 ? 2 * old : 64;
    if (capacity > (size_t)1 << TARGET_NUMBER_BITS || !ARRAY_GROW(targets->sorted, old, capacity) ||
        !ARRAY_GROW(targets->by_number, old, capacity) || !ARRAY_GROW(targets->touched, old / 64, capacity / 64))
        return -ENOMEM;
    targets->capacity = capacity;
    return 0;
}

int targets_get(Targets *targets, TargetName *name, Target **ret) {
    Target *target = targets_find(targets, name->kind, name->id);
    if (target) {
        *ret = target;
        return 0;
    }
    if (targets->count == targets->capacity && grow(targets) < 0)
        return -ENOMEM;
    target = malloc(sizeof(*target));
    if (!target)
        return -ENOMEM;

    while (targets->by_number[targets->free_from])
        targets->free_from++;
    *target = (Target){.name = target_name_ref(name), .number = (uint32_t)targets->free_from};
    targets->by_number[target->number] = target;
    size_t at = position_of(targets, name->kind, name->id);
    memmove(targets->sorted + at + 1, targets->sorted + at, (targets->count - at) * sizeof(Target *));
    targets->sorted[at] = target;
    targets->count++;
    *ret = target;
    return 0;
}

static void target_free(Target *target) {
    target_name_unref(target->name);
    spans_done(&target->lives);
    free(target->whereabouts);
    target_drop_counts(target);
    free(target);
}

void targets_remove_if(Targets *targets, bool (*is_over)(const Target *target, const void *userdata),
                       const void *userdata) {
    size_t kept = 0;
    for (size_t i = 0; i < targets->count; i++) {
        Target *target = targets->sorted[i];
        if (!is_over(target, userdata)) {
            targets->sorted[kept++] = target;
            continue;
        }
        targets->by_number[target->number] = NULL;
        targets->touched[target->number / 64] &= ~(UINT64_C(1) << target->number % 64);
        targets->free_from = MIN(targets->free_from, target->number);
        target_free(target);
    }
    targets->count = kept;
}

void targets_done(Targets *targets) {
    for (size_t i = 0; i < targets->count; i++)
        target_free(targets->sorted[i]);
    free(targets->sorted);
    free(targets->by_number);
    free(targets->touched);
    *targets = (Targets){0};
}

int target_make_room(Target *target, const Targets *targets) {
    if (!ARRAY_GROW(target->counts, target->count_slots, targets->count_slots))
        return -ENOMEM;
    target->count_slots = targets->count_slots;
    if (!ARRAY_GROW(target->times, target->time_slots, targets->time_slots))
        return -ENOMEM;
    target->time_slots = targets->time_slots;
    size_t lane_words = target->name->kind == TARGET_KIND_CGROUP ? targets->lane_words : 0;
    if (!ARRAY_GROW(target->whereabouts, target->lane_words, lane_words))
        return -ENOMEM;
    target->lane_words = lane_words;
    return 0;
}

void target_age_whereabouts(Target *target, uint64_t now_ns) {
    if (now_ns - target->period_began_ns < 10 * NS_PER_SECOND || !target_is_alive(target))
        return;
    /* One that has been idle is taken to be where it was last. */
    bool has_run = false;
    for (size_t i = 0; i < target->lane_words; i++)
        has_run |= target->whereabouts[i].now != 0;
    for (size_t i = 0; has_run && i < target->lane_words; i++)
        target->whereabouts[i] = (Whereabouts){.before = target->whereabouts[i].now};
    target->period_began_ns = now_ns;
}

void target_drop_counts(Target *target) {
    free(TAKE(target->counts));
    free(TAKE(target->times));
    target->count_slots = target->time_slots = 0;
}

uint64_t target_bytes(const Target *target) {
    return sizeof(*target) + target->name->bytes + target->lives.capacity * sizeof(Span) +
           target->count_slots * sizeof(TargetCount) + target->time_slots * sizeof(GroupTimes) +
           target->lane_words * sizeof(Whereabouts);
}
