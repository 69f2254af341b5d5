#include "daemon/source/perf/cgroup-places.h"

#include "common/base/array.h"
#include "common/linux/os.h"

static int compare_inodes(const void *left, const void *right) {
    const Applicant *a = left, *b = right;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

Applicant *cgroup_places_find(const CgroupPlaces *places, uint64_t inode) {
    const Applicant sought = {.inode = inode};
    return places->count > 0 ? bsearch(&sought, places->items, places->count, sizeof(sought), compare_inodes) : NULL;
}

static int match(Applicant *applicant, const char *path, Namer *namer, const StringList *patterns) {
    CLEANUP(arena_done) Arena arena = {0};
    CgroupNames names;
    int r = namer_name(namer, &arena, path, &names);
    if (r < 0)
        return r;
    applicant->is_matched = cgroup_is_matched(patterns, path, &names);
    applicant->awaits_name = cgroup_names_await_pod(&names);
    return 0;
}

static void note_usage(Applicant *applicant, uint64_t usage_ns, uint64_t elapsed_ns) {
    /* All that it has ever used only breaks ties, until there is a second reading. */
    if (applicant->usage_ns == 0 || usage_ns < applicant->usage_ns)
        place_note_load(&applicant->place, MIN(usage_ns, NS_PER_HOUR), 1000 * NS_PER_HOUR);
    else
        place_note_load(&applicant->place, usage_ns - applicant->usage_ns, elapsed_ns);
    applicant->usage_ns = usage_ns;
}

/* The busiest first, and of equals the oldest. */
static int compare_claims(const void *left, const void *right) {
    const Applicant *a = left, *b = right;
    if (a->place.is_held != b->place.is_held)
        return a->place.is_held ? -1 : 1;
    if (a->place.load != b->place.load)
        return a->place.load > b->place.load ? -1 : 1;
    return compare_inodes(a, b);
}

static bool may_hold(const Applicant *applicant) {
    return applicant->is_matched && !applicant->is_refused;
}

static void swap_places(Applicant *items, size_t count) {
    for (size_t swaps = 0; swaps < PLACES_SWAPPED_AT_ONCE; swaps++) {
        Place *idlest = NULL, *busiest = NULL;
        for (Applicant *each = items; each < items + count; each++) {
            if (place_is_idler(&each->place, idlest))
                idlest = &each->place;
            if (may_hold(each) && place_is_busier(&each->place, busiest))
                busiest = &each->place;
        }
        if (!idlest || !busiest || !place_should_pass(idlest, busiest))
            return;
        idlest->is_held = false;
        busiest->is_held = true;
    }
}

static void give_places(Applicant *items, size_t count, uint64_t max) {
    qsort(items, count, sizeof(*items), compare_claims);
    uint64_t held = 0;
    for (Applicant *each = items; each < items + count; each++) {
        each->place.is_held = may_hold(each) && held < max;
        if (each->place.is_held)
            held++;
    }
    swap_places(items, count);
    qsort(items, count, sizeof(*items), compare_inodes);
}

int cgroup_places_assign(CgroupPlaces *places, const CgroupListing *listing, Namer *namer, const StringList *patterns,
                         uint64_t max) {
    uint64_t now_ns = os_now_ns();
    size_t count = 0;
    ListedCgroup listed;
    for (size_t offset = 0; cgroup_listing_next(listing, &offset, &listed);)
        count++;
    /* The usual listing is like the last, and a steady second allocates nothing. */
    if (count > places->spare_capacity) {
        if (!ARRAY_GROW(places->spare, places->spare_capacity, count))
            return -ENOMEM;
        places->spare_capacity = count;
    }

    Applicant *next = places->spare;
    for (size_t offset = 0; cgroup_listing_next(listing, &offset, &listed); next++) {
        const Applicant *known = cgroup_places_find(places, listed.inode);
        *next = known ? *known : (Applicant){.inode = listed.inode, .awaits_name = true};
        int r = next->awaits_name ? match(next, listed.path, namer, patterns) : 0;
        if (r < 0)
            return r;
        note_usage(next, listed.usage_ns, now_ns - places->listed_ns);
    }
    if (count > 0)
        give_places(places->spare, count, max);
    *places = (CgroupPlaces){places->spare, count, places->spare_capacity, places->items, places->capacity, now_ns};
    return 0;
}

void cgroup_places_forget_matches(CgroupPlaces *places) {
    for (size_t i = 0; i < places->count; i++) {
        places->items[i].awaits_name = true;
        places->items[i].is_refused = false;
    }
}

void cgroup_places_done(CgroupPlaces *places) {
    free(places->items);
    free(places->spare);
    *places = (CgroupPlaces){0};
}
