#pragma once

/* Every cgroup, by the id under which the BPF program knows it. A walk gives those that were there before, and the
 * program's news those that come and go. An idle cgroup costs its node, and nothing in the store. */

#include "daemon/bpf/shared.h"
#include "daemon/cgroup/watcher.h"
#include "daemon/source/places.h"
#include "daemon/store/targets.h"

typedef struct CgroupNode {
    uint64_t id;
    struct CgroupNode *parent; /* NULL for the root. */
    size_t children;
    uint64_t known_ns;   /* From here on, no charge means that it did nothing. */
    uint64_t removed_ns; /* 0 while it is there. */
    bool is_listed;

    /* These are cgroup-charges.c's. */
    bool is_judged;
    bool is_whole;     /* A container or a guest: what runs in the plain cgroups below it is charged to it alone. */
    bool is_plain;     /* It has no name but its path, and [cgroups] does not ask for it. */
    bool is_matched;   /* By [cgroups]. */
    bool awaits_name;  /* A pod's log may yet change that. */
    Place place;       /* Among those that are exported. */
    uint64_t ran_ns;   /* In this second, with all below it. */
    bool is_succeeded; /* A newer cgroup at its path has its target too. */
    Target *target;
    struct CgroupAccount *account;

    char name[];
} CgroupNode;

/* Zero is an empty one. */
typedef struct CgroupTree {
    CgroupNode **nodes; /* By id. So a parent comes before its children. */
    size_t count;
    size_t capacity;
    size_t removed; /* Of those. */
    bool has_new;   /* Set when a node is added. */
} CgroupTree;

#define CGROUP_NODES_EACH(node, tree) \
    for (CgroupNode * node, **node##_at = (tree)->nodes; \
         node##_at && node##_at < (tree)->nodes + (tree)->count && ((node) = *node##_at); node##_at++)

/* NULL when it is not known, as one outside our cgroup namespace is not. */
CgroupNode *cgroup_tree_find(const CgroupTree *tree, uint64_t id);
/* Returns false when the path does not fit. */
bool cgroup_node_path(const CgroupNode *node, char *path, size_t size);

int cgroup_tree_take_news(CgroupTree *tree, const CgroupNews *news, uint64_t now_ns);
/* `listing` is of all cgroups under `root`. It may be older than the news. */
int cgroup_tree_take_listing(CgroupTree *tree, const char *root, const CgroupListing *listing, uint64_t now_ns);

/* Frees the nodes that were removed before `time_ns`, each after a call of `end`. */
void cgroup_tree_forget(CgroupTree *tree, uint64_t time_ns, void (*end)(CgroupNode *node, void *userdata),
                        void *userdata);
void cgroup_tree_done(CgroupTree *tree);
