#include "daemon/source/bpf/cgroup-charges.h"

#include <assert.h>
#include <limits.h>

#include "common/base/text.h"
#include "common/linux/os.h"
#include "daemon/store/target-labels.h"

typedef struct SeriesAccount {
    Share share;
    /* Time in committed rows in which the group never ran for this cgroup. Its next count will cover that. */
    uint64_t pending_ns;
    uint64_t pending_row;
    uint64_t pending_since_ns;
} SeriesAccount;

struct CgroupAccount {
    bool is_open;
    CgroupNode *next_open;
    SeriesAccount series[];
};

/* The cgroup's own target, and those of the cgroups above it. */
#define TARGETS_FROM(level, node) \
    for (const CgroupNode *level = (node); level; (level) = (level)->parent) \
        if ((level)->target)

static int name_node(const CgroupCharges *charges, const CgroupNode *node, Arena *arena, char path[PATH_MAX],
                     CgroupNames *ret) {
    if (!cgroup_node_path(node, path, PATH_MAX))
        return -ENAMETOOLONG;
    if (!node->target)
        return namer_name(charges->context->namer, arena, path, ret);
    *ret = target_cgroup_names(node->target->name);
    return 0;
}

static int judge(const CgroupCharges *charges, CgroupNode *node) {
    CLEANUP(arena_done) Arena arena = {0};
    char path[PATH_MAX];
    CgroupNames names;
    int r = name_node(charges, node, &arena, path, &names);
    if (r < 0)
        return r;
    node->is_matched = cgroup_is_matched(&charges->setup->config.cgroups.patterns, path, &names);
    node->is_whole = names.kind == CGROUP_CONTAINER || names.kind == CGROUP_SANDBOX || names.kind == CGROUP_GUEST;
    node->is_plain = names.kind == CGROUP_PLAIN && !node->is_matched;
    node->awaits_name = cgroup_names_await_pod(&names);
    node->is_judged = true;
    return 0;
}

static void set_exported(CgroupCharges *charges, CgroupNode *node, bool is_exported) {
    if (node->place.is_held == is_exported)
        return;
    node->place = (Place){.load = node->place.load, .is_held = is_exported};
    charges->exported += is_exported ? 1 : -1;
    store_export_target(charges->context->store, node->target, is_exported, os_now_ns());
}

static Pending pending_of(const CgroupCharges *charges, const SeriesAccount *account) {
    uint64_t rows = charges->context->store->timeline.spans[TIER_SAMPLES].next - account->pending_row;
    return account->pending_ns > 0 ? (Pending){account->pending_ns, (uint32_t)MIN(rows, UINT32_MAX)} : (Pending){0};
}

static void abandon(const CgroupCharges *charges, const CgroupNode *node, size_t index) {
    SeriesAccount *account = &node->account->series[index];
    Store *store = charges->context->store;
    const Series *series = charges->series->items[index];
    if (account->pending_ns == 0)
        return;
    TARGETS_FROM(level, node) {
        target_abandon(store, level->target, series, pending_of(charges, account), GAP_STARVED);
        level->target->counts[series->target_slot].gap_seconds +=
            (double)account->pending_ns / NS_PER_SECOND / (double)store->cpus.count;
    }
    account->pending_ns = 0;
}

static void close_account(CgroupCharges *charges, CgroupNode *node) {
    if (!node->account)
        return;
    for (size_t i = 0; i < charges->series->count; i++)
        abandon(charges, node, i);
    CgroupNode **link = &charges->open;
    while (node->account->is_open && *link != node)
        link = &(*link)->account->next_open;
    if (node->account->is_open)
        *link = node->account->next_open;
    free(TAKE(node->account));
}

/* A service that restarts can be back before its old cgroup is forgotten. Both then feed one target, and the newer has
 * the say. */
static int share_target(const CgroupCharges *charges, CgroupNode *node, Target *target) {
    CGROUP_NODES_EACH(other, &charges->tree) {
        if (other->target != target || other->is_succeeded)
            continue;
        CgroupNode *older = other->id < node->id ? other : node, *newer = older == node ? other : node;
        /* Else both live, and their odd bytes print the same. */
        if (older->removed_ns == 0)
            break;
        node->target = target;
        older->is_succeeded = true;
        newer->place.is_held |= older->place.is_held;
        older->place.is_held = false;
        return 0;
    }
    return -EEXIST;
}

static int begin_target(CgroupCharges *charges, CgroupNode *node) {
    CLEANUP(arena_done) Arena arena = {0};
    Store *store = charges->context->store;
    char path[PATH_MAX];
    CgroupNames names;
    int r = name_node(charges, node, &arena, path, &names);
    if (r < 0)
        return r;
    CLEANUP(target_name_unref) TargetName *name = target_name_of_cgroup(&names);
    if (!name)
        return -ENOMEM;
    Target *earlier = targets_find(&store->targets, name->kind, name->id);
    if (earlier && target_is_alive(earlier))
        return share_target(charges, node, earlier);
    uint64_t begin_ns = MAX(node->known_ns, earlier ? spans_last_end(&earlier->lives) : 0);
    return store_begin_target(store, name, begin_ns, &node->target);
}

/* The cgroup itself, unless it is only a part of a container or a guest. */
static CgroupNode *choose_payer(const CgroupCharges *charges, CgroupNode *node) {
    for (CgroupNode *level = node; level; level = level->parent) {
        if (!level->is_judged && judge(charges, level) < 0)
            return NULL;
        if (!level->is_plain)
            return level->is_whole ? level : node;
    }
    return node;
}

CgroupNode *cgroup_charges_payer(CgroupCharges *charges, uint64_t id) {
    CgroupNode *node = cgroup_tree_find(&charges->tree, id);
    CgroupNode *payer = node ? choose_payer(charges, node) : NULL;
    /* The root has the kernel's threads. As a target it would hold all the others. */
    if (payer && !payer->target && payer->parent)
        begin_target(charges, payer);
    return payer;
}

static bool open_account(CgroupCharges *charges, CgroupNode *node) {
    if (!node->account)
        node->account = calloc(1, sizeof(CgroupAccount) + charges->series->count * sizeof(SeriesAccount));
    if (!node->account)
        return false;
    if (!node->account->is_open) {
        node->account->is_open = true;
        node->account->next_open = charges->open;
        charges->open = node;
    }
    return true;
}

void cgroup_charges_add(CgroupCharges *charges, CgroupNode *payer, const Share *shares, uint64_t time_ns) {
    Store *store = charges->context->store;
    assert(payer);
    for (CgroupNode *level = payer; level; level = level->parent) {
        level->ran_ns += time_ns;
        /* Should it get a target later, that has not seen this. */
        if (!level->target)
            level->known_ns = store->timeline.end_ns;
    }
    bool is_open = open_account(charges, payer);
    for (size_t i = 0; i < charges->series->count; i++) {
        if (is_open)
            share_add(&payer->account->series[i].share, &shares[i]);
        else
            TARGETS_FROM(level, payer)
                target_miss(store, level->target, charges->series->items[i], GAP_FAILED, time_ns);
    }
}

void cgroup_charges_note_lane(const CgroupNode *payer, size_t lane, uint64_t ran_ns, uint64_t of_ns) {
    TARGETS_FROM(level, payer)
        target_ran_on(level->target, lane, ran_ns, of_ns);
}

void cgroup_charges_add_times(const CgroupNode *payer, size_t group_slot, GroupTimes times) {
    TARGETS_FROM(level, payer)
        group_times_add(&level->target->times[group_slot], times.enabled_ns, times.running_ns);
}

static void defer(const CgroupCharges *charges, const CgroupNode *node, size_t index) {
    SeriesAccount *account = &node->account->series[index];
    Store *store = charges->context->store;
    if (account->pending_ns == 0) {
        account->pending_row = store->timeline.spans[TIER_SAMPLES].next;
        account->pending_since_ns = store->timeline.end_ns;
    }
    account->pending_ns += account->share.unseen_ns;
    TARGETS_FROM(level, node)
        target_miss(store, level->target, charges->series->items[index], GAP_PENDING, account->share.unseen_ns);
}

/* Returns whether something is left for later. */
static bool hand_on_series(const CgroupCharges *charges, const CgroupNode *node, size_t index, Span when,
                           bool ends_row) {
    SeriesAccount *account = &node->account->series[index];
    const Share *share = &account->share;
    Store *store = charges->context->store;
    const Series *series = charges->series->items[index];
    uint64_t waited_ns = store->timeline.end_ns - account->pending_since_ns;
    if (waited_ns > carry_limit_ns(charges->context->status->interval_ns))
        abandon(charges, node, index);

    uint64_t unseen_ns = 0;
    if (share->covered_ns > 0) {
        const Work work = share_estimate(share, pending_of(charges, account), when);
        TARGETS_FROM(level, node)
            target_add(store, level->target, series, &work);
        account->pending_ns = 0;
    } else if (share->unseen_ns > 0 && ends_row) {
        defer(charges, node, index);
    } else {
        unseen_ns = share->unseen_ns;
    }
    if (share->gap != GAP_NONE) {
        TARGETS_FROM(level, node) {
            target_miss(store, level->target, series, share->gap, share->missed_ns);
            level->target->counts[series->target_slot].gap_seconds += share->lost_seconds;
        }
    }
    account->share = (Share){.unseen_ns = unseen_ns};
    return unseen_ns > 0 || account->pending_ns > 0;
}

void cgroup_charges_hand_on(CgroupCharges *charges, Span when, bool ends_row) {
    for (CgroupNode **link = &charges->open; *link;) {
        CgroupAccount *account = (*link)->account;
        account->is_open = false;
        for (size_t i = 0; i < charges->series->count; i++)
            if (hand_on_series(charges, *link, i, when, ends_row))
                account->is_open = true;
        if (account->is_open)
            link = &account->next_open;
        else
            *link = account->next_open;
    }
}

static void end_node(CgroupNode *node, void *userdata) {
    CgroupCharges *charges = userdata;
    close_account(charges, node);
    /* It stays exported for as long as the store lets it linger. */
    if (node->place.is_held)
        charges->exported--;
    if (node->target && !node->is_succeeded)
        store_end_target(node->target, MAX(charges->context->store->timeline.end_ns, node->known_ns));
}

/* Returns whether it has a place now. */
static bool try_to_export(CgroupCharges *charges, CgroupNode *node) {
    if (charges->exported < attribution_max_cgroups(charges->setup) &&
        (node->target || begin_target(charges, node) >= 0) && !node->is_succeeded)
        set_exported(charges, node, true);
    return node->place.is_held;
}

static void follow_matches(CgroupCharges *charges) {
    charges->left_out = 0;
    charges->tree.has_new = false;
    CGROUP_NODES_EACH(node, &charges->tree) {
        if (!node->is_judged && judge(charges, node) < 0)
            charges->tree.has_new = true;
        else if (!node->is_matched || charges->exported > attribution_max_cgroups(charges->setup))
            set_exported(charges, node, false);
    }
    /* Also one that has gone already: a short job's work is to show in Prometheus. */
    CGROUP_NODES_EACH(node, &charges->tree)
        if (node->is_matched && !node->place.is_held && !try_to_export(charges, node) && node->removed_ns == 0)
            charges->left_out++;
}

void cgroup_charges_follow_tree(CgroupCharges *charges) {
    const Timeline *timeline = &charges->context->store->timeline;
    /* A task is charged for the last time after its cgroup has gone, and a count can reach into the next row. */
    const Span *last_row = timeline_span(timeline, TIER_SAMPLES, timeline->spans[TIER_SAMPLES].next - 1);
    if (last_row)
        cgroup_tree_forget(&charges->tree, last_row->start_ns, end_node, charges);
    if (charges->tree.has_new && (charges->setup->config.cgroups.patterns.count > 0 || charges->exported > 0))
        follow_matches(charges);
}

static void give_places_to_the_busiest(CgroupCharges *charges) {
    for (size_t swaps = 0; swaps < PLACES_SWAPPED_AT_ONCE; swaps++) {
        CgroupNode *idlest = NULL, *busiest = NULL;
        CGROUP_NODES_EACH(node, &charges->tree) {
            if (!node->is_matched || node->removed_ns > 0)
                continue;
            if (place_is_idler(&node->place, idlest ? &idlest->place : NULL))
                idlest = node;
            if (place_is_busier(&node->place, busiest ? &busiest->place : NULL))
                busiest = node;
        }
        if (!idlest || !busiest || !place_should_pass(&idlest->place, &busiest->place))
            return;
        set_exported(charges, idlest, false);
        try_to_export(charges, busiest);
    }
}

void cgroup_charges_each_second(CgroupCharges *charges) {
    if (charges->setup->config.cgroups.patterns.count == 0)
        return;
    CGROUP_NODES_EACH(node, &charges->tree) {
        place_note_load(&node->place, node->ran_ns, NS_PER_SECOND);
        node->ran_ns = 0;
        if (node->awaits_name)
            node->is_judged = false;
    }
    follow_matches(charges);
    if (charges->left_out > 0)
        give_places_to_the_busiest(charges);
}

void cgroup_charges_close_accounts(CgroupCharges *charges) {
    CGROUP_NODES_EACH(node, &charges->tree) {
        close_account(charges, node);
        node->is_judged = false;
    }
    charges->tree.has_new = true;
    charges->left_out = 0;
}

void cgroup_charges_done(CgroupCharges *charges) {
    cgroup_charges_close_accounts(charges);
    CGROUP_NODES_EACH(node, &charges->tree)
        if (node->target && !node->is_succeeded)
            store_end_target(node->target, os_now_ns());
    cgroup_tree_done(&charges->tree);
    charges->exported = 0;
}
